package ondevice.android;

import static org.junit.Assert.assertEquals;

import java.io.File;
import java.util.ArrayList;
import java.util.List;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;
import org.junit.runners.Parameterized.Parameter;

/** Each file of each release gives the answers that tests/released/record.py stored with it. */
@RunWith(Parameterized.class)
public final class ReleasedTest {
  @Parameter(0) public File file;
  @Parameter(1) public List<String> texts;
  @Parameter(2) public JSONObject stored;

  @Parameterized.Parameters(name = "{0}")
  public static List<Object[]> files() throws JSONException {
    List<Object[]> found = new ArrayList<>();
    for (File release : new File("build/released").listFiles(File::isDirectory)) {
      JSONObject answers = Cases.read(new File(release, "answers.json"));
      List<String> texts = Cases.list(answers.getJSONObject("given").getJSONArray("texts"));
      JSONObject files = answers.getJSONObject("files");
      for (String name : Cases.<String>list(files.names())) {
        found.add(new Object[] {new File(release, name), texts, files.get(name)});
      }
    }
    return found;
  }

  @Test
  public void answersAsItDid() throws JSONException {
    if (answers(ModelRuntime.AUTO) == ModelRuntime.ENGINE) {
      answers(ModelRuntime.STOCK);
    }
  }

  private ModelRuntime answers(ModelRuntime runtime) throws JSONException {
    return file.getName().startsWith("corrector") ? corrects(runtime) : classifies(runtime);
  }

  private ModelRuntime classifies(ModelRuntime runtime) throws JSONException {
    try (Classifier classifier = Classifier.fromFile(file, runtime)) {
      // The stored words are the labels, and then the slots, which only the engine finds.
      List<String> words = Cases.list(stored.getJSONArray("words"));
      int labels = stored.getJSONArray("scores").getJSONArray(0).length();
      assertEquals(words.subList(0, labels), classifier.getLabels());
      if (classifier.getRuntime() == ModelRuntime.ENGINE) {
        assertEquals(words.subList(labels, words.size()), slots(classifier));
      }
      for (int i = 0; i < texts.size(); i++) {
        JSONArray scores = stored.getJSONArray("scores").getJSONArray(i);
        for (Prediction found : classifier.classify(texts.get(i)).getRanking()) {
          double score = scores.getDouble(classifier.getLabels().indexOf(found.getLabel()));
          assertEquals(texts.get(i), score, found.getScore(), Cases.tolerance("score"));
        }
      }
      return classifier.getRuntime();
    }
  }

  /** As Python wrote them: it counts code points, and calls a missing value None. */
  private List<String> slots(Classifier classifier) {
    List<String> found = new ArrayList<>();
    for (String text : texts) {
      for (Slot slot : classifier.parse(text).getSlots()) {
        int start = text.codePointCount(0, slot.getStart());
        int end = text.codePointCount(0, slot.getEnd());
        String value = slot.getValue() == null ? "None" : slot.getValue();
        found.add(slot.getName() + " " + start + " " + end + " " + value);
      }
    }
    return found;
  }

  private ModelRuntime corrects(ModelRuntime runtime) throws JSONException {
    try (Corrector corrector = Corrector.fromFile(file, runtime)) {
      List<Correction> corrections = texts.stream().map(corrector::correct).toList();
      List<String> words = new ArrayList<>(corrections.stream().map(Correction::getText).toList());
      for (Correction correction : corrections) {
        for (Word word : correction.getWords()) {
          Alternative best = word.getAlternatives().get(0);
          double probability = stored.getJSONArray("scores").getDouble(words.size() - texts.size());
          assertEquals(probability, best.getProbability(), Cases.tolerance("probability"));
          words.add(best.getText());
        }
      }
      assertEquals(Cases.list(stored.getJSONArray("words")), words);
      return corrector.getRuntime();
    }
  }
}
