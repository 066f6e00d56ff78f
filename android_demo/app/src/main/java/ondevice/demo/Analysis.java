package ondevice.demo;

import java.util.ArrayList;
import java.util.List;
import ondevice.android.Alternative;
import ondevice.android.Classification;
import ondevice.android.Classifier;
import ondevice.android.Correction;
import ondevice.android.Corrector;
import ondevice.android.ModelRuntime;
import ondevice.android.Prediction;
import ondevice.android.Slot;
import ondevice.android.Word;
import ondevice.android.WordWeight;

/** Everything that the screen shows for one text. */
final class Analysis {
  private static final int BARS = 5;
  private static final int MOST_SUGGESTIONS = 8;
  private static final int MOST_CHOICES = 3;
  private static final double LEAST_LIKELY = 0.01;

  /** What one model took, and its size. */
  static final class Cost {
    final double milliseconds;
    final int kilobytes;

    Cost(long startNanos, int bytes) {
      milliseconds = (System.nanoTime() - startNanos) / 1e6;
      kilobytes = Math.round(bytes / 1000f);
    }
  }

  final String typed;

  /** What the classifier has read: the text as typed, if the corrector is off. */
  final String corrected;

  /** The last few corrected words, which are nearest to the cursor. */
  final List<Word> suggestions;

  /** None for a blank text. */
  final List<Prediction> bars;

  final List<Prediction> sureLabels;

  /** For the top bar's label. None if a stock runtime runs the classifier. */
  final List<WordWeight> weights;

  /** In the text as typed. None if a stock runtime runs the classifier. */
  final List<Slot> slots;

  final Cost classifierCost;

  /** Null if the corrector is off. */
  final Cost correctorCost;

  /** {@code corrector} is null if it is off. */
  Analysis(String typed, Classifier classifier, Corrector corrector) {
    this.typed = typed;
    long start = System.nanoTime();
    Correction correction =
        corrector == null ? null : corrector.correct(typed, new ArrayList<String>(), 0, true);
    correctorCost = corrector == null ? null : new Cost(start, corrector.getSizeInBytes());
    corrected = correction == null ? typed : correction.getText();
    List<Word> words = correction == null ? new ArrayList<Word>() : correction.getSuggestions();
    suggestions = words.subList(Math.max(words.size() - MOST_SUGGESTIONS, 0), words.size());

    start = System.nanoTime();
    Classification result = classifier.classify(corrected);
    classifierCost = new Cost(start, classifier.getSizeInBytes());
    sureLabels = result.getSureLabels();
    int shown = typed.trim().isEmpty() ? 0 : Math.max(BARS, sureLabels.size());
    bars = result.getRanking().subList(0, Math.min(shown, result.getRanking().size()));
    boolean onEngine = !bars.isEmpty() && classifier.getRuntime() == ModelRuntime.ENGINE;
    weights =
        onEngine
            ? classifier.explain(corrected, result.getLabel()).getWords()
            : new ArrayList<WordWeight>();
    slots = onEngine ? classifier.parse(typed).getSlots() : new ArrayList<Slot>();
  }

  boolean isUnsure() {
    return !bars.isEmpty() && sureLabels.isEmpty();
  }

  /** The best few spellings that a word could be changed to. */
  static List<Alternative> choices(Word word) {
    List<Alternative> choices = new ArrayList<>();
    for (Alternative alternative : word.getAlternatives()) {
      boolean likely = choices.isEmpty() || alternative.getProbability() >= LEAST_LIKELY;
      boolean differs = !alternative.getText().equals(word.getText());
      if (likely && differs && choices.size() < MOST_CHOICES) {
        choices.add(alternative);
      }
    }
    return choices;
  }
}
