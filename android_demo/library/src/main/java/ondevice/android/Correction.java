package ondevice.android;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** What a {@link Corrector} makes of one text. It does not change, and outlives its corrector. */
public final class Correction {
  private final String text;
  private final List<Word> words;
  private final List<Word> suggestions;

  Correction(String text, List<Word> words) {
    List<Word> misspelled = new ArrayList<>();
    for (Word word : words) {
      if (word.isMisspelled()) {
        misspelled.add(word);
      }
    }
    this.text = text;
    this.words = Collections.unmodifiableList(words);
    suggestions = Collections.unmodifiableList(misspelled);
  }

  /** The text with its misspelled words replaced, in Unicode NFC and otherwise unchanged. */
  public String getText() {
    return text;
  }

  /** The misspelled words, in order. */
  public List<Word> getSuggestions() {
    return suggestions;
  }

  /** Every word, number and punctuation mark, in order. */
  public List<Word> getWords() {
    return words;
  }

  @Override
  public String toString() {
    return text;
  }
}
