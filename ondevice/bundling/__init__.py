"""Folders to drop into an app: the engine, a model and its labels, for each platform."""
