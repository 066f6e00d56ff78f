package ondevice.android;

import static java.nio.charset.StandardCharsets.UTF_8;

import android.content.Context;
import java.io.Closeable;
import java.io.File;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * An exported {@code .tflite} or {@code .onnx} spelling corrector. It loads, closes and serves
 * threads as a {@link Classifier} does.
 */
public final class Corrector implements Closeable {
  // Windows are counted in chunks, the runs between blanks, so that none cuts a link or an
  // address. ondevice/runtime/corrector.py cuts in the same places.
  private static final int CHUNKS_DECIDED = 36;
  private static final int CHUNKS_AROUND = 4;
  private static final double LEAST_PROBABILITY = 1e-6;

  private final int maxBytes;
  private final int maxWords;
  private final Session session;

  /** Loads a file from the app's assets. */
  public static Corrector fromAsset(Context context, String path) {
    return new Corrector(Source.ofAsset(context.getAssets(), path));
  }

  /** Loads a copy of the buffer's remaining bytes, and leaves the buffer as it is. */
  public static Corrector fromBuffer(ByteBuffer buffer) {
    return new Corrector(Source.ofBuffer(buffer));
  }

  /** Loads a copy of a file, such as one that the app has downloaded. */
  public static Corrector fromFile(File file) {
    return new Corrector(Source.ofFile(file));
  }

  private Corrector(Source source) {
    Session.Checked file = new Session.Checked(source, "corrector");
    maxBytes = file.metadata.count("max_bytes");
    maxWords = file.metadata.count("max_words");
    session = new Session(file);
    session.tryOut(4, 2 * Integer.BYTES, "its outputs are not those of a corrector");
  }

  /** Corrects a text of any length. */
  public Correction correct(String text) {
    return correct(text, Collections.<String>emptyList());
  }

  /** Corrects a text, but for the words in {@code keep}, in any case, and their possessives. */
  public Correction correct(String text, Iterable<String> keep) {
    session.requireOpen();
    Reading reading = new Reading(new ComposedText(text, true), new KeepList(keep));
    List<int[]> chunks = chunks(reading.text);
    int first = 0;
    int size = CHUNKS_DECIDED;
    int around = CHUNKS_AROUND;
    while (first < chunks.size()) {
      int last = Math.min(first + size, chunks.size()) - 1;
      int start = chunks.get(Math.max(first - around, 0))[0];
      int end = chunks.get(Math.min(last + around, chunks.size() - 1))[1];
      boolean fitted = read(reading, start, end, chunks.get(first)[0], chunks.get(last)[1]);
      if (fitted || (last == first && around == 0)) {
        first = last + 1;
        size = Math.min(2 * size, CHUNKS_DECIDED);
        around = CHUNKS_AROUND;
      } else {
        // Too much for the file: decide fewer chunks, and at last one without its context.
        size = Math.max((last - first + 1) / 2, 1);
        around = last > first ? around : 0;
      }
    }
    return reading.finish();
  }

  private static List<int[]> chunks(ComposedText text) {
    List<int[]> chunks = new ArrayList<>();
    for (int end = 0, start = 0; end <= text.length(); end++) {
      if (end == text.length() || text.isBlank(end)) {
        if (start < end) {
          chunks.add(new int[] {start, end});
        }
        start = end + 1;
      }
    }
    return chunks;
  }

  /** Runs start to end, if that fits the file, and takes the words that begin in from to until. */
  private boolean read(Reading reading, int start, int end, int from, int until) {
    if (end - start > maxBytes) {
      return false;
    }
    Window window = new Window(start, session.run(reading.text.bytes(start, end)));
    if (window.rows >= maxWords) {
      return false;
    }
    for (int row = 0; row < window.rows; row++) {
      // A window without words has one empty row.
      int at = window.start(row);
      if (at >= from && at < until && at < window.end(row)) {
        reading.add(window, row);
      }
    }
    return true;
  }

  /** One call's words and corrected text, as far as they have been decided. */
  private static final class Reading {
    final ComposedText text;
    private final KeepList keep;
    private final List<Word> words = new ArrayList<>();
    private final StringBuilder corrected = new StringBuilder();
    private int done;

    Reading(ComposedText text, KeepList keep) {
      this.text = text;
      this.keep = keep;
    }

    void add(Window window, int row) {
      int start = window.start(row);
      int end = window.end(row);
      String typed = text.text(start, end);
      boolean kept = keep.contains(typed);
      Word word =
          new Word(
              typed,
              text.typedIndex(start),
              text.typedIndex(end),
              !kept && window.changes(row),
              kept
                  ? Collections.singletonList(new Alternative(typed, 1))
                  : alternatives(window, row, typed));
      words.add(word);
      corrected.append(text.text(done, start)).append(word.getCorrected());
      done = end;
    }

    private List<Alternative> alternatives(Window window, int row, String typed) {
      List<Alternative> alternatives = new ArrayList<>();
      for (int rank = 0; rank < window.alternatives; rank++) {
        float probability = window.probability(row, rank);
        if (probability >= LEAST_PROBABILITY) {
          byte[] spelling = window.candidate(row, rank);
          boolean same = Arrays.equals(spelling, window.typed(row, text));
          String shown = same ? typed : Casing.restore(new String(spelling, UTF_8), typed);
          alternatives.add(new Alternative(shown, probability));
        }
      }
      return alternatives;
    }

    Correction finish() {
      return new Correction(corrected.append(text.text(done, text.length())).toString(), words);
    }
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
