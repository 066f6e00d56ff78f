"""The regression gate: figures, their tolerances, the rules and the verdict."""
