package ondevice.android;

import java.text.Normalizer;
import java.util.Arrays;

/** A string as a model reads it, in Unicode NFC and UTF-8, with the way back to its indices. */
final class ComposedText {
  /** Normalizing is quadratic in a run of accents, so a longer run is composed in pieces. */
  private static final int LONGEST_CLUSTER = 2048;

  private static final int[] LEAD_BITS = {0, 0xC0, 0xE0, 0xF0};

  private final boolean keepSurrogates;
  private final StringBuilder composed = new StringBuilder();
  private byte[] bytes = new byte[64];
  private int[] typedIndices = new int[bytes.length];
  private int[] composedIndices = new int[bytes.length];
  private int length;

  /**
   * Half a surrogate pair is dropped, or with {@code keepSurrogates} becomes three bytes that a
   * model skips. {@code String.getBytes} would make it a question mark, which a model reads.
   */
  ComposedText(String typed, boolean keepSurrogates) {
    this.keepSurrogates = keepSurrogates;
    for (int start = 0, end; start < typed.length(); start = end) {
      end = clusterEnd(typed, start);
      if (end == start + 1 && typed.charAt(start) < 0x80) {
        append(typed.charAt(start), start);
      } else {
        String cluster = typed.substring(start, end);
        appendCluster(Normalizer.normalize(cluster, Normalizer.Form.NFC), cluster, start);
      }
    }
    mark(typed.length());
  }

  /** Composing never leaves less than a byte for two characters, each of at most two chars. */
  static String enoughFor(String typed, int bytes) {
    return typed.substring(0, (int) Math.min(typed.length(), 4L * bytes));
  }

  /** What a classifier reads of a text. */
  static byte[] firstBytes(String typed, int limit) {
    ComposedText composed = new ComposedText(enoughFor(typed, limit), false);
    return composed.bytes(0, Math.min(composed.length, limit));
  }

  /** A place within the part that composing has changed stands for that part's end. */
  private void appendCluster(String normal, String typed, int start) {
    int shorter = Math.min(normal.length(), typed.length());
    int prefix = 0;
    while (prefix < shorter && normal.charAt(prefix) == typed.charAt(prefix)) {
      prefix++;
    }
    int suffix = 0;
    while (suffix < shorter - prefix
        && normal.codePointBefore(normal.length() - suffix)
            == typed.codePointBefore(typed.length() - suffix)) {
      suffix += Character.charCount(normal.codePointBefore(normal.length() - suffix));
    }
    for (int i = 0; i < normal.length(); i = normal.offsetByCodePoints(i, 1)) {
      int place = i <= prefix ? i : typed.length() - Math.min(normal.length() - i, suffix);
      append(normal.codePointAt(i), start + place);
    }
  }

  private static int clusterEnd(String text, int start) {
    int end = text.offsetByCodePoints(start, 1);
    while (end < text.length() && end - start < LONGEST_CLUSTER && joins(text.codePointAt(end))) {
      end = text.offsetByCodePoints(end, 1);
    }
    return end;
  }

  /** Only marks, and Hangul's vowels and final consonants, compose with what comes before them. */
  private static boolean joins(int code) {
    int type = Character.getType(code);
    return type == Character.NON_SPACING_MARK
        || type == Character.COMBINING_SPACING_MARK
        || type == Character.ENCLOSING_MARK
        || (code >= 0x1160 && code <= 0x11FF);
  }

  private void append(int code, int typedIndex) {
    if (keepSurrogates || Character.getType(code) != Character.SURROGATE) {
      mark(typedIndex);
      int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
      bytes[length++] = (byte) (LEAD_BITS[more] | code >> 6 * more);
      while (more-- > 0) {
        bytes[length++] = (byte) (0x80 | (code >> 6 * more & 0x3F));
      }
    }
    composed.appendCodePoint(code);
  }

  /** Makes room for one more character, and notes where it comes from. */
  private void mark(int typedIndex) {
    if (length + 4 > bytes.length) {
      bytes = Arrays.copyOf(bytes, 2 * bytes.length);
      typedIndices = Arrays.copyOf(typedIndices, bytes.length);
      composedIndices = Arrays.copyOf(composedIndices, bytes.length);
    }
    typedIndices[length] = typedIndex;
    composedIndices[length] = composed.length();
  }

  /** In bytes, as are all the offsets below. */
  int length() {
    return length;
  }

  boolean isBlank(int offset) {
    return (bytes[offset] & 0xFF) <= ' ';
  }

  byte[] bytes() {
    return bytes(0, length);
  }

  byte[] bytes(int start, int end) {
    return Arrays.copyOfRange(bytes, start, end);
  }

  /** The composed characters between two offsets. */
  String text(int start, int end) {
    return composed.substring(composedIndices[start], composedIndices[end]);
  }

  /** The index in the caller's string of the character that starts at an offset. */
  int typedIndex(int offset) {
    return typedIndices[offset];
  }
}
