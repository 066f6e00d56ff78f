"""Fitting a classifier. `pipeline.py` is the command from end to end."""
