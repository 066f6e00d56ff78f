package ondevice.android;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** A corrector's outputs for one stretch of a text, a row for each word. */
final class Window {
  private final int offset;
  private final ByteBuffer spans;
  private final ByteBuffer candidates;
  private final ByteBuffer probabilities;
  private final ByteBuffer change;

  /** The dimensions follow from the sizes, because TFLite's Java API reports stale shapes. */
  final int rows;

  final int alternatives;
  private final int width;

  Window(int offset, ByteBuffer[] outputs) {
    this.offset = offset;
    spans = outputs[0];
    candidates = outputs[1];
    probabilities = outputs[2];
    change = outputs[3];
    rows = change.remaining();
    alternatives = probabilities.remaining() / Float.BYTES / rows;
    width = candidates.remaining() / rows / alternatives;
  }

  /** In bytes from the start of the whole text. */
  int start(int row) {
    return offset + spans.getInt(2 * row * Integer.BYTES);
  }

  int end(int row) {
    return offset + spans.getInt((2 * row + 1) * Integer.BYTES);
  }

  boolean changes(int row) {
    return change.get(row) != 0;
  }

  float probability(int row, int rank) {
    return probabilities.getFloat((row * alternatives + rank) * Float.BYTES);
  }

  byte[] candidate(int row, int rank) {
    byte[] padded = new byte[width];
    candidates.position((row * alternatives + rank) * width);
    candidates.get(padded);
    int length = width;
    while (length > 0 && padded[length - 1] == 0) {
      length--;
    }
    return Arrays.copyOf(padded, length);
  }

  /** The row's word as typed, cut as it is among its own candidates. */
  byte[] typed(int row, ComposedText text) {
    return text.bytes(start(row), Math.min(end(row), start(row) + width));
  }
}
