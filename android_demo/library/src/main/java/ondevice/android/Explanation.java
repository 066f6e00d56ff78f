package ondevice.android;

import java.util.Collections;
import java.util.List;

/** Which words of a text speak for one label, and which against it. It does not change. */
public final class Explanation {
  private final Prediction prediction;
  private final List<WordWeight> words;

  Explanation(Prediction prediction, List<WordWeight> words) {
    this.prediction = prediction;
    this.words = Collections.unmodifiableList(words);
  }

  public String getLabel() {
    return prediction.getLabel();
  }

  /** The label's probability. */
  public float getScore() {
    return prediction.getScore();
  }

  /** Whether the score reaches the file's threshold. */
  public boolean isSure() {
    return prediction.isSure();
  }

  /** The words that the classifier has read, in order. */
  public List<WordWeight> getWords() {
    return words;
  }

  @Override
  public String toString() {
    return prediction + " " + words;
  }
}
