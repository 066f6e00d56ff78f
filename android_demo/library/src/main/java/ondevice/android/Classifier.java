package ondevice.android;

import android.content.Context;
import java.io.Closeable;
import java.io.File;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * An exported {@code .tflite} or {@code .onnx} classifier. One instance can serve many threads.
 *
 * <p>Loading throws {@link OndeviceException} for a file that is absent, damaged, of another kind
 * or too new. Once closed, {@code classify} throws {@link IllegalStateException}.
 */
public final class Classifier implements Closeable {
  private final Model model;

  /** Loads a file from the app's assets. */
  public static Classifier fromAsset(Context context, String path) {
    return fromAsset(context, path, ModelRuntime.AUTO);
  }

  public static Classifier fromAsset(Context context, String path, ModelRuntime runtime) {
    return new Classifier(Source.ofAsset(context.getAssets(), path), runtime);
  }

  /** Loads a copy of the buffer's remaining bytes, and leaves the buffer as it is. */
  public static Classifier fromBuffer(ByteBuffer buffer) {
    return fromBuffer(buffer, ModelRuntime.AUTO);
  }

  public static Classifier fromBuffer(ByteBuffer buffer, ModelRuntime runtime) {
    return new Classifier(Source.ofBuffer(buffer), runtime);
  }

  /** Loads a copy of a file, such as one that the app has downloaded. */
  public static Classifier fromFile(File file) {
    return fromFile(file, ModelRuntime.AUTO);
  }

  public static Classifier fromFile(File file, ModelRuntime runtime) {
    return new Classifier(Source.ofFile(file), runtime);
  }

  private Classifier(Source source, ModelRuntime runtime) {
    model = Model.open(source, Model.CLASSIFIER, runtime);
  }

  /** Scores a text against the file's own threshold. */
  public Classification classify(String text) {
    return new Classification(predict(text, model.threshold), model.multiLabel);
  }

  /** Scores a text, and is sure from {@code threshold} on, which is from 0 to 1. */
  public Classification classify(String text, double threshold) {
    if (!(threshold >= 0 && threshold <= 1)) {
      throw new IllegalArgumentException(
          "The threshold is " + threshold + ". Give a score from 0 to 1.");
    }
    return new Classification(predict(text, threshold), model.multiLabel);
  }

  /**
   * The top class, with the slots in the text. A model without slots finds none.
   *
   * @throws OndeviceException if the file has slots and runs in a stock runtime
   */
  public Parse parse(String text) {
    if (model.slotNames.isEmpty()) {
      return new Parse(classify(text), Collections.<Slot>emptyList());
    }
    return model.parse(text);
  }

  /**
   * Weighs each word for the top class, at the cost of a prediction a word.
   *
   * @throws OndeviceException if the file runs in a stock runtime
   */
  public Explanation explain(String text) {
    return explain(text, classify(text).getLabel());
  }

  /** Weighs each word for one of {@link #getLabels}. */
  public Explanation explain(String text, String label) {
    int index = model.labels.indexOf(label);
    if (index < 0) {
      throw new IllegalArgumentException(
          "The model has no label " + label + ". Give one of getLabels().");
    }
    return new Explanation(predict(text, model.threshold).get(index), model.weights(text, index));
  }

  /** In the order of the labels. */
  private List<Prediction> predict(String text, double sureFrom) {
    float[] scores = model.scores(text);
    List<Prediction> predictions = new ArrayList<>(scores.length);
    for (int i = 0; i < scores.length; i++) {
      predictions.add(new Prediction(model.labels.get(i), scores[i], scores[i] >= sureFrom));
    }
    return predictions;
  }

  /** Every class, in the file's order. */
  public List<String> getLabels() {
    return Collections.unmodifiableList(model.labels);
  }

  /** None, unless the model was trained with {@code --slots}. */
  public List<String> getSlotNames() {
    return Collections.unmodifiableList(model.slotNames);
  }

  /** Whether a text can have several labels, whose scores are then independent. */
  public boolean isMultiLabel() {
    return model.multiLabel;
  }

  /** The score from which the file is sure. */
  public double getThreshold() {
    return model.threshold;
  }

  /** What runs the file: {@code ENGINE} or {@code STOCK}. */
  public ModelRuntime getRuntime() {
    return model.runtime();
  }

  /** The file's size. */
  public int getSizeInBytes() {
    return model.sizeInBytes;
  }

  /** Waits for a call that is under way, then frees the model. Closing again does nothing. */
  @Override
  public void close() {
    model.close();
  }
}
