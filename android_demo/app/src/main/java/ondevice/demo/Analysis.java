package ondevice.demo;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import ondevice.android.Alternative;
import ondevice.android.Classification;
import ondevice.android.Classifier;
import ondevice.android.Corrector;
import ondevice.android.ModelRuntime;
import ondevice.android.Prediction;
import ondevice.android.Word;
import ondevice.android.WordWeight;

/** Everything that the screen shows for one text. */
final class Analysis {
  private static final int BARS = 5;
  private static final int MOST_SUGGESTIONS = 8;
  private static final int MOST_CHOICES = 3;
  private static final double LEAST_LIKELY = 0.01;

  /** What may follow a word that is still being typed, as in "doesn'". */
  private static final Pattern UNFINISHED = Pattern.compile("['’]?");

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

  final Cost classifierCost;

  /** Null if the corrector is off. */
  final Cost correctorCost;

  /** {@code corrector} is null if it is off. */
  Analysis(String typed, Classifier classifier, Corrector corrector) {
    this.typed = typed;
    long start = System.nanoTime();
    List<Word> words = corrector == null ? new ArrayList<Word>() : finishedTypos(corrector);
    correctorCost = corrector == null ? null : new Cost(start, corrector.getSizeInBytes());
    corrected = splice(words);
    suggestions = words.subList(Math.max(words.size() - MOST_SUGGESTIONS, 0), words.size());

    start = System.nanoTime();
    Classification result = classifier.classify(corrected);
    classifierCost = new Cost(start, classifier.getSizeInBytes());
    sureLabels = result.getSureLabels();
    int shown = typed.trim().isEmpty() ? 0 : Math.max(BARS, sureLabels.size());
    bars = result.getRanking().subList(0, Math.min(shown, result.getRanking().size()));
    weights =
        !bars.isEmpty() && classifier.getRuntime() == ModelRuntime.ENGINE
            ? classifier.explain(corrected, result.getLabel()).getWords()
            : new ArrayList<WordWeight>();
  }

  private List<Word> finishedTypos(Corrector corrector) {
    List<Word> words = new ArrayList<>();
    for (Word word : corrector.correct(typed).getSuggestions()) {
      if (!UNFINISHED.matcher(typed).region(word.getEnd(), typed.length()).matches()) {
        words.add(word);
      }
    }
    return words;
  }

  private String splice(List<Word> words) {
    StringBuilder text = new StringBuilder();
    int done = 0;
    for (Word word : words) {
      text.append(typed, done, word.getStart()).append(word.getCorrected());
      done = word.getEnd();
    }
    return text.append(typed, done, typed.length()).toString();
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
