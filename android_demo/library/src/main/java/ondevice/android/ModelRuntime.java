package ondevice.android;

/** What runs a file. */
public enum ModelRuntime {
  /** The engine if it can, and otherwise the file's stock runtime. This is the default. */
  AUTO,
  /** The C engine inside this library. */
  ENGINE,
  /** LiteRT for a TFLite file, or onnxruntime for an ONNX file, which the app must depend on. */
  STOCK
}
