package ondevice.android;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** What a {@link Corrector} makes of one text. It does not change, and outlives its corrector. */
public final class Correction {
  private final String text;
  private final List<Word> words;
  private final List<Word> suggestions;

  /** Takes a text's words in order, by their offsets in its bytes. */
  static final class Builder {
    final ComposedText text;
    final boolean typing;
    private final List<Word> words = new ArrayList<>();
    private final StringBuilder corrected = new StringBuilder();
    private int done;

    Builder(ComposedText text, boolean typing) {
      this.text = text;
      this.typing = typing;
    }

    void add(int start, int end, boolean change, List<Alternative> alternatives) {
      String typed = text.text(start, end);
      Word word =
          new Word(typed, text.typedIndex(start), text.typedIndex(end), change, alternatives);
      words.add(word);
      corrected.append(text.text(done, start)).append(word.getCorrected());
      done = end;
    }

    /** The end of the last word. */
    int done() {
      return done;
    }

    Correction build() {
      return new Correction(corrected.append(text.text(done, text.length())).toString(), words);
    }
  }

  private Correction(String text, List<Word> words) {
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
