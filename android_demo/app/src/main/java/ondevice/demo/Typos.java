package ondevice.demo;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Drops, doubles or swaps a letter inside some words. A letter keeps its accents. */
final class Typos {
  private static final Pattern LETTER = Pattern.compile("\\p{L}\\p{M}*");
  private static final Pattern WORD = Pattern.compile("\\p{L}[\\p{L}\\p{M}]*");
  private static final int SHORTEST = 3;
  private static final int ONE_WORD_IN = 3;

  private Typos() {}

  /** Misspells a third of the words that are long enough, and at least one. */
  static String add(String text, Random random) {
    List<Integer> starts = new ArrayList<>();
    for (Matcher word = WORD.matcher(text); word.find(); ) {
      if (letters(word.group()).size() >= SHORTEST) {
        starts.add(word.start());
      }
    }
    Collections.shuffle(starts, random);
    List<Integer> chosen = starts.subList(0, (starts.size() + ONE_WORD_IN - 1) / ONE_WORD_IN);
    Collections.sort(chosen);

    StringBuilder result = new StringBuilder();
    Matcher word = WORD.matcher(text);
    int done = 0;
    for (int start : chosen) {
      word.find(start);
      result.append(text, done, start);
      for (String letter : misspell(letters(word.group()), random)) {
        result.append(letter);
      }
      done = word.end();
    }
    result.append(text, done, text.length());
    // A blank marks a misspelled last word as finished, so that the corrector takes it on.
    return done > 0 && done == text.length() ? result + " " : result.toString();
  }

  private static List<String> letters(String word) {
    List<String> letters = new ArrayList<>();
    for (Matcher letter = LETTER.matcher(word); letter.find(); ) {
      letters.add(letter.group());
    }
    return letters;
  }

  private static List<String> misspell(List<String> letters, Random random) {
    int at = 1 + random.nextInt(letters.size() - 2);
    int kind = random.nextInt(3);
    if (kind == 0) {
      letters.remove(at);
    } else if (kind == 1 || letters.get(at).equals(letters.get(at + 1))) {
      letters.add(at, letters.get(at));
    } else {
      Collections.swap(letters, at, at + 1);
    }
    return letters;
  }
}
