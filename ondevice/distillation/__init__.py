"""Fitting a corrector. `pipeline.py` is the command from end to end."""
