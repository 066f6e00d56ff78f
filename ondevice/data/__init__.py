"""Reading labelled text, and misspelling it."""
