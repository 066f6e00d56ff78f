package ondevice.android;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/**
 * Corrects one text in a stock runtime, a window at a time. The engine does this itself,
 * and ondevice/runtime/corrector.py cuts in the same places.
 */
final class Windows {
  // Windows are counted in chunks, the runs between blanks, so that none cuts a link or an address.
  private static final int CHUNKS_DECIDED = 36;
  private static final int CHUNKS_AROUND = 4;
  private static final double LEAST_PROBABILITY = 1e-6;

  private final StockModel model;
  private final KeepList keep;
  private final float caution;
  private final Correction.Builder builder;
  private final ComposedText text;
  private final Punctuation punctuation;

  Windows(StockModel model, KeepList keep, float caution, Correction.Builder builder) {
    this.model = model;
    this.keep = keep;
    this.caution = caution;
    this.builder = builder;
    text = builder.text;
    punctuation = new Punctuation(text.bytes());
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
    if (end - start > model.maxBytes) {
      return false;
    }
    ByteBuffer[] outputs = model.run(text.bytes(start, end));
    ByteBuffer spans = outputs[0];
    ByteBuffer change = outputs[3];
    // The dimensions follow from the sizes, because TFLite's Java API reports stale shapes.
    int rows = change.remaining();
    if (rows >= model.maxWords) {
      return false;
    }
    float[] chances = new float[outputs[2].remaining() / Float.BYTES / rows];
    byte[][] spellings = new byte[chances.length][outputs[1].remaining() / rows / chances.length];
    for (int row = 0; row < rows; row++) {
      for (int rank = 0; rank < chances.length; rank++) {
        outputs[1].get(spellings[rank]);
        chances[rank] = outputs[2].getFloat();
      }
      int first = start + spans.getInt();
      int last = start + spans.getInt();
      // A window without words has one empty row, and the window before may have joined this
      // one's first word to its own last.
      if (first >= Math.max(from, builder.done()) && first < until && first < last) {
        decide(first, last, change.get(row) != 0, spellings, chances);
      }
    }
    return true;
  }

  /** A spelling is padded with zeros, and the word as typed is cut to the same width. */
  private void decide(int start, int end, boolean change, byte[][] spellings, float[] chances) {
    String typed = text.text(start, end);
    if (keep.contains(typed)
        || punctuation.isInPlaceholder(start)
        || (builder.typing && punctuation.isUnfinished(end))) {
      builder.add(start, end, false, Collections.singletonList(new Alternative(typed, 1)));
      return;
    }
    byte[] asTyped = Arrays.copyOf(text.bytes(start, end), spellings[0].length);
    boolean gainsApostrophe = change && new String(spellings[0], UTF_8).contains("'");
    int stray = gainsApostrophe ? punctuation.strayApostrophe(start, end) : 0;
    typed = text.text(start, end + stray);
    List<Alternative> alternatives = new ArrayList<>();
    for (int rank = 0; rank < chances.length && chances[rank] >= LEAST_PROBABILITY; rank++) {
      String spelling = new String(spellings[rank], UTF_8).replace("\0", "");
      if (stray > 0 && !spelling.contains("'")) {
        spelling += "'";
      }
      if (punctuation.isCurly && !typed.contains("'")) {
        spelling = spelling.replace('\'', '’');
      }
      boolean same = Arrays.equals(spellings[rank], asTyped);
      String shown = same ? typed : Casing.restore(spelling, typed);
      alternatives.add(new Alternative(shown, chances[rank]));
    }
    builder.add(start, end + stray, change && chances[0] > caution, alternatives);
  }
}
