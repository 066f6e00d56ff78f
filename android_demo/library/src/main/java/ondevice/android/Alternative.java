package ondevice.android;

/** One thing that a {@link Word} may stand for, in the case in which the word was typed. */
public final class Alternative {
  private final String text;
  private final float probability;

  Alternative(String text, float probability) {
    this.text = text;
    this.probability = probability;
  }

  public String getText() {
    return text;
  }

  public float getProbability() {
    return probability;
  }

  @Override
  public String toString() {
    return text + " " + probability;
  }
}
