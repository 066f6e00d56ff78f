package ondevice.android;

import java.io.IOException;
import java.io.StreamCorruptedException;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * An open file, in the engine or in a stock runtime. Calls take turns on its monitor, and closing
 * waits for the one under way.
 */
abstract class Model {
  static final String CLASSIFIER = "classifier";
  static final String CORRECTOR = "corrector";

  final String name;
  final int sizeInBytes;

  // Each kind's constructor sets these. A corrector needs at most the first.
  int maxBytes;
  List<String> labels;
  List<String> slotNames;
  boolean multiLabel;
  double threshold;

  private volatile boolean closed;
  private boolean released;

  Model(Source source) {
    name = source.name;
    sizeInBytes = source.content.capacity();
  }

  static Model open(Source source, String kind, ModelRuntime runtime) {
    String refusal = "";
    if (runtime != ModelRuntime.STOCK) {
      try {
        return new EngineModel(source, kind);
      } catch (StreamCorruptedException damage) {
        new Metadata(source); // It may know more.
        throw new OndeviceException(source.name + ": " + damage.getMessage());
      } catch (IOException error) {
        refusal = source.name + " cannot run in the engine. " + error.getMessage() + " ";
      }
    }
    Metadata metadata = new Metadata(source); // It throws for a damaged, foreign or newer file.
    metadata.requireKind(kind);
    if (runtime == ModelRuntime.ENGINE) {
      throw new OndeviceException(refusal + "Or load it with ModelRuntime.AUTO.");
    }
    return new StockModel(source, metadata, refusal);
  }

  abstract ModelRuntime runtime();

  // ---- A classifier's

  abstract float[] scores(String text);

  abstract Parse parse(String text);

  abstract List<WordWeight> weights(String text, int label);

  static float[] floats(ByteBuffer bytes) {
    float[] floats = new float[bytes.remaining() / Float.BYTES];
    bytes.asFloatBuffer().get(floats);
    return floats;
  }

  // ---- A corrector's

  /** Adds each word of the builder's text to it, in order. */
  abstract void correct(Correction.Builder builder, Iterable<String> keep, float caution);

  // ---- Closing

  /** Called once, with the monitor held. */
  abstract void release();

  final void requireOpen() {
    if (closed) {
      throw new IllegalStateException(name + " has been closed. Load it again to use it.");
    }
  }

  final void close() {
    closed = true; // Before the lock, so that the calls queued for it give way.
    synchronized (this) {
      if (!released) {
        released = true;
        release();
      }
    }
  }
}
