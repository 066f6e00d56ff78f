package ondevice.android;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * Corrects one text in a stock runtime, a {@link Window} at a time. The engine does this itself,
 * and ondevice/runtime/corrector.py cuts in the same places.
 */
final class Windows {
  // Windows are counted in chunks, the runs between blanks, so that none cuts a link or an address.
  private static final int CHUNKS_DECIDED = 36;
  private static final int CHUNKS_AROUND = 4;
  private static final double LEAST_PROBABILITY = 1e-6;

  private final StockModel model;
  private final int maxBytes;
  private final int maxWords;
  private final KeepList keep;
  private final float caution;
  private final Correction.Builder builder;
  private final ComposedText text;

  Windows(
      StockModel model,
      int maxBytes,
      int maxWords,
      KeepList keep,
      float caution,
      Correction.Builder builder) {
    this.model = model;
    this.maxBytes = maxBytes;
    this.maxWords = maxWords;
    this.keep = keep;
    this.caution = caution;
    this.builder = builder;
    text = builder.text;
  }

  void readAll() {
    List<int[]> chunks = chunks();
    int first = 0;
    int size = CHUNKS_DECIDED;
    int around = CHUNKS_AROUND;
    while (first < chunks.size()) {
      int last = Math.min(first + size, chunks.size()) - 1;
      int start = chunks.get(Math.max(first - around, 0))[0];
      int end = chunks.get(Math.min(last + around, chunks.size() - 1))[1];
      boolean fitted = read(start, end, chunks.get(first)[0], chunks.get(last)[1]);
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
  }

  private List<int[]> chunks() {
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
  private boolean read(int start, int end, int from, int until) {
    if (end - start > maxBytes) {
      return false;
    }
    Window window = new Window(start, model.run(text.bytes(start, end)));
    if (window.rows >= maxWords) {
      return false;
    }
    for (int row = 0; row < window.rows; row++) {
      // A window without words has one empty row, and the window before may have joined this
      // one's first word to its own last.
      int at = window.start(row);
      if (at >= Math.max(from, builder.done()) && at < until && at < window.end(row)) {
        decide(window, row);
      }
    }
    return true;
  }

  private void decide(Window window, int row) {
    int start = window.start(row);
    int end = window.end(row);
    String typed = text.text(start, end);
    if (keep.contains(typed)) {
      builder.add(start, end, false, Collections.singletonList(new Alternative(typed, 1)));
      return;
    }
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
    boolean change = window.changes(row) && window.probability(row, 0) > caution;
    builder.add(start, end, change, alternatives);
  }
}
