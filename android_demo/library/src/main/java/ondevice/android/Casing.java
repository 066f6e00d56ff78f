package ondevice.android;

import java.util.Locale;

/** Writes a correction the way its word was typed, whatever the phone's language. */
final class Casing {
  private Casing() {}

  /** {@code spelling} is in lower case: "Teh" gets "The", "TEH" "THE", and "iPhnoe" "iPhone". */
  static String restore(String spelling, String typed) {
    if (typed.indexOf('’') >= 0) {
      spelling = spelling.replace('\'', '’');
    }
    if (typed.codePointCount(0, typed.length()) > 1 && isUpper(typed)) {
      return spelling.toUpperCase(Locale.ROOT);
    }
    int gap = spelling.indexOf(' ');
    if (gap >= 0) { // A split keeps each letter's case, as in "can I".
      String whole = restore(spelling.replaceFirst(" ", ""), typed);
      return whole.substring(0, gap) + " " + whole.substring(gap);
    }
    int shared = 0;
    while (shared < Math.min(spelling.length(), typed.length())
        && at(typed, shared).toLowerCase(Locale.ROOT).equals(at(spelling, shared))) {
      shared = typed.offsetByCodePoints(shared, 1);
    }
    if (shared == 0 && !spelling.isEmpty() && isUpper(at(typed, 0))) {
      String first = at(spelling, 0);
      return first.toUpperCase(Locale.ROOT) + spelling.substring(first.length());
    }
    return typed.substring(0, shared) + spelling.substring(shared);
  }

  private static String at(String text, int index) {
    return text.substring(index, text.offsetByCodePoints(index, 1));
  }

  /** Whether there are letters that have a case, and all are capitals. */
  private static boolean isUpper(String text) {
    boolean found = false;
    for (int i = 0; i < text.length(); i = text.offsetByCodePoints(i, 1)) {
      int code = text.codePointAt(i);
      if (Character.isLowerCase(code) || Character.isTitleCase(code)) {
        return false;
      }
      found |= Character.isUpperCase(code);
    }
    return found;
  }
}
