"""NFC, decoding, casing and keyboards."""
