"""The teacher: a pretrained sentence encoder with a head on the user's rows."""
