"""The LSH projection: its constants, its plain reference and its other forms."""
