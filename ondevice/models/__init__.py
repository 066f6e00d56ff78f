"""The Keras layers and networks of the classifiers."""
