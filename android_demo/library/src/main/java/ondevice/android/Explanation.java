package ondevice.android;

import java.util.Collections;
import java.util.List;

/** Which words of a text speak for one label, and which against it. It does not change. */
public final class Explanation extends Prediction {
  private final List<WordWeight> words;

  Explanation(Prediction prediction, List<WordWeight> words) {
    super(prediction);
    this.words = Collections.unmodifiableList(words);
  }

  /** The words that the classifier has read, in order. */
  public List<WordWeight> getWords() {
    return words;
  }

  @Override
  public String toString() {
    return super.toString() + " " + words;
  }
}
