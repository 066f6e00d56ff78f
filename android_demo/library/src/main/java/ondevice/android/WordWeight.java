package ondevice.android;

/**
 * A word that a classifier has read. {@code start} and {@code end} index the very string that was
 * given to {@link Classifier#explain}.
 */
public final class WordWeight {
  private final String text;
  private final int start;
  private final int end;
  private final float weight;

  WordWeight(String text, int start, int end, float weight) {
    this.text = text;
    this.start = start;
    this.end = end;
    this.weight = weight;
  }

  /** The word, in Unicode NFC. */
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

  /** How much the label's log-odds fall without the word. Below 0, it speaks against the label. */
  public float getWeight() {
    return weight;
  }

  @Override
  public String toString() {
    return text + " " + weight;
  }
}
