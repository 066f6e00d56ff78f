package ondevice.android;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.BitSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The brackets and apostrophes of a whole text, which a stock runtime sees only a window of. The
 * rules are those of ondevice/text/guards.py and casing.py, and offsets count bytes.
 */
final class Punctuation {
  private static final int LONGEST_PLACEHOLDER = 1024;
  private static final int LONGEST_QUOTATION = 1024;
  private static final Pattern[] BRACKETS = {
    Pattern.compile("(\\{)|\\}"),
    Pattern.compile("(\\[)(?=\\[)|\\](?=\\])"),
    Pattern.compile("(<)(?=[A-Za-z<])|>")
  };
  private static final String CURLY = "\u00e2\u0080\u0099";
  private static final String QUOTE = "(?:['`]|\u00e2\u0080[\u0098\u0099])";
  private static final Pattern APOSTROPHE = Pattern.compile("'|(" + CURLY + ")");
  private static final Pattern UNFINISHED = Pattern.compile("(?:'|" + CURLY + ")?");
  private static final Pattern STRAY = Pattern.compile("(?:'|" + CURLY + ")(?!" + QUOTE + ")");
  private static final Pattern QUOTATION_MARK =
      Pattern.compile("(?<![A-Za-z])(" + QUOTE + ")(?=[A-Za-z])|" + QUOTE + "(?![A-Za-z])");

  /** Whether most of the text's apostrophes are. */
  final boolean isCurly;

  /** A character for each byte. */
  private final String bytes;

  private final BitSet placeholders = new BitSet();

  Punctuation(byte[] text) {
    bytes = new String(text, ISO_8859_1);
    int[] unpaired = new int[text.length];
    for (Pattern kind : BRACKETS) {
      int depth = 0;
      for (Matcher bracket = kind.matcher(bytes); bracket.find(); ) {
        if (bracket.group(1) != null) {
          unpaired[depth++] = bracket.start();
        } else if (depth > 0 && bracket.end() - unpaired[--depth] <= LONGEST_PLACEHOLDER) {
          placeholders.set(unpaired[depth], bracket.end());
        }
      }
    }
    int lead = 0;
    for (Matcher apostrophe = APOSTROPHE.matcher(bytes); apostrophe.find(); ) {
      lead += apostrophe.group(1) != null ? 1 : -1;
    }
    isCurly = lead > 0;
  }

  boolean isInPlaceholder(int offset) {
    return placeholders.get(offset);
  }

  /** Whether nothing follows the word that ends here, or only an apostrophe, as in "doesn'". */
  boolean isUnfinished(int end) {
    return bytes.length() - end <= CURLY.length()
        && UNFINISHED.matcher(bytes.substring(end)).matches();
  }

  /** The size of an apostrophe after this word that ends no quotation, as in "dont'", or 0. */
  int strayApostrophe(int start, int end) {
    Matcher stray = STRAY.matcher(bytes.substring(end, Math.min(end + 6, bytes.length())));
    if (!stray.lookingAt() || APOSTROPHE.matcher(bytes.substring(start, end)).find()) {
      return 0;
    }
    int from = Math.max(start - LONGEST_QUOTATION - 1, 0);
    Matcher mark = QUOTATION_MARK.matcher(bytes.substring(from, start + 1));
    boolean isQuoted = false;
    while (mark.find()) {
      isQuoted = mark.group(1) != null && start - (from + mark.start()) <= LONGEST_QUOTATION;
    }
    return isQuoted ? 0 : stray.end();
  }
}
