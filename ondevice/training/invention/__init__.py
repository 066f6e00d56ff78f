"""Texts that training makes up, from the rows and from each language's wordings."""
