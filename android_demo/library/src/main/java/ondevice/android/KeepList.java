package ondevice.android;

import java.text.Normalizer;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The words to leave as typed, in any case, and their possessives. "Wi-Fi" keeps its parts too. */
final class KeepList {
  private static final Pattern PART = Pattern.compile("[\\p{L}\\p{N}_]+(?:'[\\p{L}\\p{N}_]+)*");

  private final Set<String> words = new HashSet<>();

  KeepList(Iterable<String> entries) {
    for (String entry : entries) {
      String folded = fold(Normalizer.normalize(entry, Normalizer.Form.NFC));
      words.add(folded);
      for (Matcher part = PART.matcher(folded); part.find(); ) {
        words.add(part.group());
      }
    }
  }

  boolean contains(String word) {
    String folded = fold(word);
    return words.contains(folded)
        || (folded.endsWith("'s") && words.contains(folded.substring(0, folded.length() - 2)));
  }

  private static String fold(String word) {
    return word.toLowerCase(Locale.ROOT).replace('’', '\'');
  }
}
