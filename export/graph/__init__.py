"""A graph builder, with one writer for TFLite and one for ONNX."""
