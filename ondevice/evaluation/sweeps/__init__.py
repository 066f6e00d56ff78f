"""The sweep: a grid of trainings, measured alike and resumed from their folder."""
