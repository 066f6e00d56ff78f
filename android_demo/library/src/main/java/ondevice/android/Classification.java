package ondevice.android;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** A text's top class, sure or not, with the others. It does not change, and outlives its model. */
public final class Classification extends Prediction {
  private final List<Prediction> ranking;
  private final List<Prediction> sureLabels;

  private static final class BestFirst implements Comparator<Prediction> {
    @Override
    public int compare(Prediction a, Prediction b) {
      return Float.compare(b.getScore(), a.getScore());
    }
  }

  Classification(List<Prediction> predictions, boolean multiLabel) {
    super(Collections.min(predictions, new BestFirst()));
    List<Prediction> sorted = new ArrayList<>(predictions);
    Collections.sort(sorted, new BestFirst());
    ranking = Collections.unmodifiableList(sorted);
    int most = multiLabel ? ranking.size() : 1;
    int sure = 0;
    while (sure < most && ranking.get(sure).isSure()) {
      sure++;
    }
    sureLabels = ranking.subList(0, sure);
  }

  /** The classes that reach the threshold, best first: at most one, unless multi-label. */
  public List<Prediction> getSureLabels() {
    return sureLabels;
  }

  /** Every class, best first. */
  public List<Prediction> getRanking() {
    return ranking;
  }
}
