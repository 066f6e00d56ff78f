"""NFC, decoding, casing, keyboards and the corrector's guards."""
