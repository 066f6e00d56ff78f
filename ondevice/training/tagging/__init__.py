"""Trains the tagger that finds slots."""
