"""The distilled corrector: its vocabulary, search and networks."""
