package ondevice.android;

import android.content.Context;
import java.io.Closeable;
import java.io.File;
import java.nio.ByteBuffer;
import java.util.Collections;

/**
 * An exported {@code .tflite} or {@code .onnx} spelling corrector. It loads, closes and serves
 * threads as a {@link Classifier} does.
 */
public final class Corrector implements Closeable {
  private final Model model;

  /** Loads a file from the app's assets. */
  public static Corrector fromAsset(Context context, String path) {
    return fromAsset(context, path, ModelRuntime.AUTO);
  }

  public static Corrector fromAsset(Context context, String path, ModelRuntime runtime) {
    return new Corrector(Source.ofAsset(context.getAssets(), path), runtime);
  }

  /** Loads a copy of the buffer's remaining bytes, and leaves the buffer as it is. */
  public static Corrector fromBuffer(ByteBuffer buffer) {
    return fromBuffer(buffer, ModelRuntime.AUTO);
  }

  public static Corrector fromBuffer(ByteBuffer buffer, ModelRuntime runtime) {
    return new Corrector(Source.ofBuffer(buffer), runtime);
  }

  /** Loads a copy of a file, such as one that the app has downloaded. */
  public static Corrector fromFile(File file) {
    return fromFile(file, ModelRuntime.AUTO);
  }

  public static Corrector fromFile(File file, ModelRuntime runtime) {
    return new Corrector(Source.ofFile(file), runtime);
  }

  private Corrector(Source source, ModelRuntime runtime) {
    model = Model.open(source, Model.CORRECTOR, runtime);
  }

  /** Corrects a text of any length. */
  public Correction correct(String text) {
    return correct(text, Collections.<String>emptyList());
  }

  /** Corrects a text, but for the words in {@code keep}, in any case, and their possessives. */
  public Correction correct(String text, Iterable<String> keep) {
    return correct(text, keep, 0);
  }

  /** Replaces a word only if the replacement is likelier than {@code caution}, from 0 to 1. */
  public Correction correct(String text, Iterable<String> keep, double caution) {
    return correct(text, keep, caution, false);
  }

  /** With {@code typing}, the text is still being typed, so a word at its very end is left alone. */
  public Correction correct(String text, Iterable<String> keep, double caution, boolean typing) {
    if (!(caution >= 0 && caution <= 1)) {
      throw new IllegalArgumentException(
          "The caution is " + caution + ". Give a probability from 0 to 1, such as 0.9.");
    }
    Correction.Builder builder = new Correction.Builder(new ComposedText(text, true), typing);
    model.correct(builder, keep, (float) caution);
    return builder.build();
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
