"""Tiny text classifiers that shrug off typos."""
