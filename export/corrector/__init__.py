"""Exporting a corrector."""
