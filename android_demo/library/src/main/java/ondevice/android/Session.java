package ondevice.android;

import java.lang.reflect.InvocationTargetException;
import java.nio.ByteBuffer;

/** A checked file in its runtime. Runs take turns, and closing waits for the one under way. */
final class Session {
  static final String OPS_LIBRARY = "ondevice_ops";

  private final String name;
  private final int sizeInBytes;
  private final Metadata metadata;
  private final Engine engine;
  private volatile boolean closed;
  private boolean released;

  /** A file that has passed its checks, and that no runtime has seen yet. */
  static final class Checked {
    final Metadata metadata;
    private final Source source;
    private final boolean tflite;

    Checked(Source source, String kind) {
      Container container = new Container(source.content, source.name);
      this.source = source;
      tflite = container.isTflite();
      metadata = new Metadata(container, source.name);
      String found = metadata.text("kind");
      if (!found.equals(kind)) {
        String remedy =
            found.equals("classifier")
                ? "Open it with Classifier."
                : found.equals("corrector")
                    ? "Open it with Corrector."
                    : "Upgrade the ondevice library in your app.";
        throw new OndeviceException(
            source.name + " holds a " + found + ", not a " + kind + ". " + remedy);
      }
    }
  }

  Session(Checked file) {
    name = file.source.name;
    metadata = file.metadata;
    sizeInBytes = file.source.content.capacity();
    boolean customOps = metadata.text("ops").equals("custom");
    if (customOps) {
      loadOps();
    }
    try {
      // By name, because an app has only the runtime that it uses.
      engine =
          Class.forName("ondevice.android." + (file.tflite ? "TfliteEngine" : "OnnxEngine"))
              .asSubclass(Engine.class)
              .getDeclaredConstructor(ByteBuffer.class, boolean.class)
              .newInstance(file.source.content, customOps);
    } catch (InvocationTargetException wrapper) {
      Throwable error = wrapper.getCause();
      throw error instanceof LinkageError ? noRuntime(file, error) : refused(error);
    } catch (ReflectiveOperationException | LinkageError error) {
      throw noRuntime(file, error);
    }
  }

  static void loadOps() {
    try {
      System.loadLibrary(OPS_LIBRARY);
    } catch (UnsatisfiedLinkError error) {
      throw new OndeviceException(
          "A file with custom ops needs ondevice-ops.aar, which is for arm64-v8a and x86_64."
              + " Add it to your app, or export the file with `--ops builtin`.",
          error);
    }
  }

  private OndeviceException noRuntime(Checked file, Throwable cause) {
    String runtime =
        file.tflite
            ? "com.google.ai.edge.litert:litert"
            : "com.microsoft.onnxruntime:onnxruntime-android";
    return new OndeviceException(
        name + " needs a runtime that this app lacks. Add the dependency " + runtime + ".", cause);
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

  /**
   * Runs the empty text, so that a file that cannot run fails as it loads, and closes if it does.
   * {@code firstBytes} is the size of the first output.
   */
  void tryOut(int outputs, int firstBytes, String otherwise) {
    try {
      ByteBuffer[] found = run(new byte[0]);
      if (found.length != outputs || found[0].remaining() != firstBytes) {
        throw metadata.damaged(otherwise);
      }
    } catch (OndeviceException error) {
      close();
      throw error;
    }
  }

  int sizeInBytes() {
    return sizeInBytes;
  }

  void requireOpen() {
    if (closed) {
      throw new IllegalStateException(name + " has been closed. Load it again to use it.");
    }
  }

  synchronized ByteBuffer[] run(byte[] text) {
    requireOpen();
    try {
      return engine.run(text);
    } catch (Exception error) {
      throw new OndeviceException(
          name
              + " failed in the runtime: "
              + error.getMessage()
              + " Upgrade the runtime, or export the file again.",
          error);
    }
  }

  void close() {
    closed = true; // Before the lock, so that the calls queued for it give way.
    synchronized (this) {
      if (released) {
        return;
      }
      released = true;
      try {
        engine.close();
      } catch (Exception error) {
        throw new OndeviceException(name + " cannot be closed: " + error.getMessage(), error);
      }
    }
  }
}
