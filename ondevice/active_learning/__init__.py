"""Chooses the texts of an app's logs that are most worth labelling."""
