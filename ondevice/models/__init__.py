"""The Keras classifiers and their training."""
