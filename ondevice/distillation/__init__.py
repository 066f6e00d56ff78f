"""Fitting a corrector. `distilling.py` is the command from end to end."""
