package ondevice.android;

import java.util.Collections;
import java.util.List;

/**
 * A word, number or punctuation mark, or two words that are likely to be one. {@code start} and
 * {@code end} index the very string that was given to {@link Corrector#correct}, so they suit
 * {@code substring}, spans and {@code Editable}.
 */
public final class Word {
  private final String text;
  private final int start;
  private final int end;
  private final boolean misspelled;
  private final List<Alternative> alternatives;

  Word(String text, int start, int end, boolean misspelled, List<Alternative> alternatives) {
    this.text = text;
    this.start = start;
    this.end = end;
    this.misspelled = misspelled;
    this.alternatives = Collections.unmodifiableList(alternatives);
  }

  /** The word as typed, in Unicode NFC. */
  public String getText() {
    return text;
  }

  public int getStart() {
    return start;
  }

  /** Exclusive. */
  public int getEnd() {
    return end;
  }

  /** Whether the first alternative replaces the word. */
  public boolean isMisspelled() {
    return misspelled;
  }

  /** Best first. The word as typed is one of them, if it is likely. */
  public List<Alternative> getAlternatives() {
    return alternatives;
  }

  /** The word as it stands in the corrected text. */
  public String getCorrected() {
    return misspelled ? alternatives.get(0).getText() : text;
  }

  @Override
  public String toString() {
    return text + " [" + start + ", " + end + ") " + alternatives;
  }
}
