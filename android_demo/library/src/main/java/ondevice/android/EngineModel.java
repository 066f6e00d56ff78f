package ondevice.android;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/** A file in the C engine. library/jni.c has the native methods, and describes their results. */
final class EngineModel extends Model {
  private final long handle;

  /** The exception says why the engine cannot run the file. */
  EngineModel(Source source, String kind) throws IOException {
    super(source);
    try {
      System.loadLibrary("ondevice");
    } catch (UnsatisfiedLinkError error) {
      throw new IOException(
          "The app has no libondevice.so for this device. Keep the jni folder of ondevice.aar in"
              + " it, which is for arm64-v8a, armeabi-v7a and x86_64.",
          error);
    }
    handle = open(source.content, kind.equals(CORRECTOR));
    if (kind.equals(CLASSIFIER)) {
      maxBytes = maxBytes(handle);
      multiLabel = isMultiLabel(handle);
      threshold = threshold(handle);
      labels = strings(names(handle, false));
      slotNames = strings(names(handle, true));
    }
  }

  @Override
  ModelRuntime runtime() {
    return ModelRuntime.ENGINE;
  }

  /** Only while the monitor is held. */
  private long handle() {
    requireOpen();
    return handle;
  }

  @Override
  float[] scores(String text) {
    byte[] bytes = ComposedText.firstBytes(text, maxBytes);
    ByteBuffer found;
    synchronized (this) {
      found = unpack(scores(handle(), bytes));
    }
    return floats(found);
  }

  @Override
  Parse parse(String typed) {
    ComposedText text = new ComposedText(ComposedText.enoughFor(typed, maxBytes), false);
    ByteBuffer found;
    synchronized (this) {
      found = unpack(parse(handle(), text.bytes()));
    }
    String label = labels.get(found.getInt());
    float score = found.getFloat();
    List<Slot> slots = new ArrayList<>();
    while (found.hasRemaining()) {
      int start = text.typedIndex(found.getInt());
      int end = text.typedIndex(found.getInt());
      String name = slotNames.get(found.getInt());
      float chance = found.getFloat();
      String value = found.getInt() != 0 ? new String(nextBytes(found), UTF_8) : null;
      slots.add(new Slot(name, typed, start, end, chance, value));
    }
    return new Parse(new Prediction(label, score, score >= threshold), slots);
  }

  @Override
  List<WordWeight> weights(String typed, int label) {
    ComposedText text = new ComposedText(ComposedText.enoughFor(typed, maxBytes), true);
    ByteBuffer found;
    synchronized (this) {
      found = unpack(explain(handle(), text.bytes(), label));
    }
    List<WordWeight> words = new ArrayList<>();
    while (found.hasRemaining()) {
      int start = found.getInt();
      int end = found.getInt();
      float weight = found.getFloat();
      String word = text.text(start, end);
      words.add(new WordWeight(word, text.typedIndex(start), text.typedIndex(end), weight));
    }
    return words;
  }

  @Override
  void correct(Correction.Builder builder, Iterable<String> keep, float caution) {
    byte[] text = builder.text.bytes();
    byte[] kept = lines(keep);
    ByteBuffer found;
    synchronized (this) {
      found = unpack(correct(handle(), text, kept, caution, builder.typing));
    }
    while (found.hasRemaining()) {
      int start = found.getInt();
      int end = found.getInt();
      boolean change = found.getInt() != 0;
      List<Alternative> alternatives = new ArrayList<>();
      for (int count = found.getInt(); count > 0; count--) {
        byte[] spelling = nextBytes(found);
        String shown =
            spelling.length == 0 ? builder.text.text(start, end) : new String(spelling, UTF_8);
        alternatives.add(new Alternative(shown, found.getFloat()));
      }
      builder.add(start, end, change, alternatives);
    }
  }

  private static byte[] lines(Iterable<String> entries) {
    StringBuilder lines = new StringBuilder();
    for (String entry : entries) {
      lines.append(entry).append('\n');
    }
    return new ComposedText(lines.toString(), true).bytes();
  }

  private static List<String> strings(byte[] result) {
    List<String> strings = new ArrayList<>();
    for (ByteBuffer found = unpack(result); found.hasRemaining(); ) {
      strings.add(new String(nextBytes(found), UTF_8));
    }
    return strings;
  }

  private static ByteBuffer unpack(byte[] result) {
    return ByteBuffer.wrap(result).order(ByteOrder.nativeOrder());
  }

  private static byte[] nextBytes(ByteBuffer result) {
    byte[] bytes = new byte[result.getInt()];
    result.get(bytes);
    return bytes;
  }

  @Override
  void release() {
    free(handle);
  }

  /** For an app that forgets to close. Cleaner needs Android 13. */
  @Override
  protected void finalize() {
    close();
  }

  private static native long open(ByteBuffer file, boolean corrector) throws IOException;

  private static native void free(long handle);

  private static native byte[] names(long handle, boolean ofSlots);

  private static native boolean isMultiLabel(long handle);

  private static native double threshold(long handle);

  private static native int maxBytes(long handle);

  private static native byte[] scores(long handle, byte[] text);

  private static native byte[] parse(long handle, byte[] text);

  private static native byte[] explain(long handle, byte[] text, int label);

  private static native byte[] correct(
      long handle, byte[] text, byte[] keep, float caution, boolean typing);
}
