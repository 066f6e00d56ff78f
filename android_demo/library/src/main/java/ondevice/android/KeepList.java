package ondevice.android;

import java.util.Collections;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * For a stock runtime, the words to leave as typed, in any case, and their possessives. "Wi-Fi"
 * keeps its parts too.
 */
final class KeepList {
  private static final Pattern PART = Pattern.compile("[\\p{L}\\p{N}]+(?:'[\\p{L}\\p{N}]+)*");

  private final Set<String> words = new HashSet<>();

  KeepList(Iterable<String> entries) {
    for (String entry : entries) {
      ComposedText composed = new ComposedText(entry, true);
      String folded = fold(composed.text(0, composed.length()));
      Collections.addAll(words, folded.split("\\s+"));
      for (Matcher part = PART.matcher(folded); part.find(); ) {
        words.add(part.group());
      }
    }
  }

  /** Of two words that the corrector would join, either will do. */
  boolean contains(String typed) {
    for (String word : fold(typed).split(" ")) {
      if (words.contains(word)
          || (word.endsWith("'s") && words.contains(word.substring(0, word.length() - 2)))) {
        return true;
      }
    }
    return false;
  }

  private static String fold(String word) {
    return word.toLowerCase(Locale.ROOT).replace('’', '\'');
  }
}
