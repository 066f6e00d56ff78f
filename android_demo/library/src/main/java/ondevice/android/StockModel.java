package ondevice.android;

import java.lang.reflect.InvocationTargetException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** A checked file in LiteRT or onnxruntime. */
final class StockModel extends Model {
  static final String OPS_LIBRARY = "ondevice_ops";

  /** With its version, since LiteRT 2 has no {@code addDelegate} and 1.4.0 needs Android 8. */
  static final String LITERT = "com.google.ai.edge.litert:litert:1.4.2";

  private static final String ONNXRUNTIME = "com.microsoft.onnxruntime:onnxruntime-android";

  private final Metadata metadata;
  private final String refusal;
  final int maxWords;
  private final Session session;

  /** {@code refusal} says why the engine does not run the file, or is empty if nobody asked it. */
  StockModel(Source source, Metadata metadata, String refusal) {
    super(source);
    this.metadata = metadata;
    this.refusal = refusal;
    maxBytes = metadata.count("max_bytes");
    maxWords = isCorrector() ? metadata.count("max_words") : 0;
    if (!isCorrector()) {
      labels = metadata.texts("labels");
      slotNames =
          metadata.text("slots").equals("null") ? new ArrayList<String>() : metadata.texts("slots");
      multiLabel = metadata.text("multi_label").equals("true");
      threshold = metadata.number("threshold");
      if (!(threshold >= 0 && threshold <= 1) && threshold != 2) {
        throw metadata.damaged("it has no valid threshold, which is from 0 to 1, or 2 for never");
      }
    }
    session = openSession(source.content);
    try {
      tryOut();
    } catch (OndeviceException error) {
      close();
      throw error;
    }
  }

  private boolean isCorrector() {
    return metadata.text("kind").equals(CORRECTOR);
  }

  private Session openSession(ByteBuffer content) {
    boolean customOps = metadata.text("ops").equals("custom");
    try {
      // By name, because an app has at most the runtime that it uses.
      return Class.forName("ondevice.android." + (metadata.tflite ? "Tflite" : "Onnx") + "Session")
          .asSubclass(Session.class)
          .getDeclaredConstructor(ByteBuffer.class, boolean.class)
          .newInstance(content, customOps);
    } catch (InvocationTargetException wrapper) {
      Throwable error = wrapper.getCause();
      if (error instanceof OndeviceException) {
        throw new OndeviceException(refusal + error.getMessage(), error);
      }
      throw error instanceof LinkageError ? noRuntime(error) : refused(error);
    } catch (ReflectiveOperationException | LinkageError error) {
      throw noRuntime(error);
    }
  }

  static void loadOps() {
    try {
      System.loadLibrary(OPS_LIBRARY);
    } catch (UnsatisfiedLinkError error) {
      throw new OndeviceException(
          "In a stock runtime, a file with custom ops needs ondevice-ops.aar, which is for"
              + " arm64-v8a and x86_64. Add it to your app, or export the file with"
              + " `--ops builtin`.",
          error);
    }
  }

  private OndeviceException noRuntime(Throwable cause) {
    String add =
        refusal.isEmpty() ? name + " needs a runtime that this app lacks. Add" : refusal + "Or add";
    String runtime = metadata.tflite ? LITERT + ", and no later major version" : ONNXRUNTIME;
    return new OndeviceException(add + " the dependency " + runtime + ".", cause);
  }

  private OndeviceException refused(Throwable cause) {
    return new OndeviceException(
        name
            + " was refused by the runtime: "
            + cause.getMessage()
            + " The file needs "
            + metadata.text("oldest_runtime")
            + " or later. Upgrade the runtime, or export the file again.",
        cause);
  }

  /** Runs the empty text, so that a file that cannot run fails as it loads. */
  private void tryOut() {
    ByteBuffer[] outputs = run(new byte[0]);
    if (isCorrector()) {
      if (outputs.length != 4 || outputs[0].remaining() != 2 * Integer.BYTES) {
        throw metadata.damaged("its outputs are not those of a corrector");
      }
    } else if (outputs.length != (slotNames.isEmpty() ? 1 : 4)
        || outputs[0].remaining() != labels.size() * Float.BYTES) {
      throw metadata.damaged("it has not one label for each score");
    }
  }

  synchronized ByteBuffer[] run(byte[] text) {
    requireOpen();
    try {
      return session.run(text);
    } catch (Exception error) {
      throw new OndeviceException(
          name
              + " failed in the runtime: "
              + error.getMessage()
              + " Upgrade the runtime, or export the file again.",
          error);
    }
  }

  @Override
  ModelRuntime runtime() {
    return ModelRuntime.STOCK;
  }

  @Override
  float[] scores(String text) {
    return floats(run(ComposedText.firstBytes(text, maxBytes))[0]);
  }

  @Override
  Parse parse(String text) {
    throw needsEngine("Only the engine finds slots. ");
  }

  @Override
  List<WordWeight> weights(String text, int label) {
    throw needsEngine("Only the engine explains. ");
  }

  private OndeviceException needsEngine(String cause) {
    return new OndeviceException(
        cause + (refusal.isEmpty() ? "Load the file with ModelRuntime.AUTO." : refusal.trim()));
  }

  @Override
  void correct(Correction.Builder builder, Iterable<String> keep, float caution) {
    requireOpen();
    new Windows(this, new KeepList(keep), caution, builder).readAll();
  }

  @Override
  void release() {
    try {
      session.close();
    } catch (Exception error) {
      throw new OndeviceException(name + " cannot be closed: " + error.getMessage(), error);
    }
  }
}
