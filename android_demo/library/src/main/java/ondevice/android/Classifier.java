package ondevice.android;

import android.content.Context;
import java.io.Closeable;
import java.io.File;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * An exported {@code .tflite} or {@code .onnx} classifier. One instance can serve many threads.
 *
 * <p>Loading throws {@link OndeviceException} for a file that is absent, damaged, of another kind
 * or too new. Once closed, {@code classify} throws {@link IllegalStateException}.
 */
public final class Classifier implements Closeable {
  private final List<String> labels;
  private final boolean multiLabel;
  private final double threshold;
  private final int maxBytes;
  private final Session session;

  /** Loads a file from the app's assets. */
  public static Classifier fromAsset(Context context, String path) {
    return new Classifier(Source.ofAsset(context.getAssets(), path));
  }

  /** Loads a copy of the buffer's remaining bytes, and leaves the buffer as it is. */
  public static Classifier fromBuffer(ByteBuffer buffer) {
    return new Classifier(Source.ofBuffer(buffer));
  }

  /** Loads a copy of a file, such as one that the app has downloaded. */
  public static Classifier fromFile(File file) {
    return new Classifier(Source.ofFile(file));
  }

  private Classifier(Source source) {
    Session.Checked file = new Session.Checked(source, "classifier");
    labels = file.metadata.texts("labels");
    multiLabel = file.metadata.flag("multi_label");
    threshold = file.metadata.number("threshold");
    maxBytes = file.metadata.count("max_bytes");
    session = new Session(file);
    session.tryOut(1, labels.size() * Float.BYTES, "it has not one label for each score");
  }

  /** Scores a text against the file's own threshold. */
  public Classification classify(String text) {
    return judge(scores(text), threshold);
  }

  /** Scores a text, and is sure from {@code threshold} on, which is from 0 to 1. */
  public Classification classify(String text, double threshold) {
    if (!(threshold >= 0 && threshold <= 1)) {
      throw new IllegalArgumentException(
          "The threshold is " + threshold + ". Give a score from 0 to 1.");
    }
    return judge(scores(text), threshold);
  }

  private FloatBuffer scores(String text) {
    // Composing never leaves less than a byte for two characters, each of at most two chars.
    int enough = (int) Math.min(text.length(), 4L * maxBytes);
    ComposedText composed = new ComposedText(text.substring(0, enough), false);
    return session.run(composed.bytes(0, Math.min(composed.length(), maxBytes)))[0].asFloatBuffer();
  }

  private Classification judge(FloatBuffer scores, double sureFrom) {
    List<Prediction> predictions = new ArrayList<>(labels.size());
    for (String label : labels) {
      float score = scores.get();
      predictions.add(new Prediction(label, score, score >= sureFrom));
    }
    return new Classification(predictions, multiLabel);
  }

  /** Every class, in the file's order. */
  public List<String> getLabels() {
    return labels;
  }

  /** Whether a text can have several labels, whose scores are then independent. */
  public boolean isMultiLabel() {
    return multiLabel;
  }

  /** The score from which the file is sure. */
  public double getThreshold() {
    return threshold;
  }

  /** The file's size. */
  public int getSizeInBytes() {
    return session.sizeInBytes();
  }

  /** Waits for a run that is under way, then frees the runtime. Closing again does nothing. */
  @Override
  public void close() {
    session.close();
  }
}
