package ondevice.android;

/** One label and its probability. */
public class Prediction {
  private final String label;
  private final float score;
  private final boolean sure;

  Prediction(String label, float score, boolean sure) {
    this.label = label;
    this.score = score;
    this.sure = sure;
  }

  Prediction(Prediction other) {
    this(other.label, other.score, other.sure);
  }

  public String getLabel() {
    return label;
  }

  public float getScore() {
    return score;
  }

  /** Whether the score reaches the threshold. */
  public boolean isSure() {
    return sure;
  }

  @Override
  public String toString() {
    return label + " " + score + (sure ? "" : " (not sure)");
  }
}
