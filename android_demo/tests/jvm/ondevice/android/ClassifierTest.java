package ondevice.android;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.List;
import org.json.JSONException;
import org.json.JSONObject;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;
import org.junit.runners.Parameterized.Parameter;

@RunWith(Parameterized.class)
public final class ClassifierTest {
  private static final double TOLERANCE = Cases.tolerance("score");

  @Parameter(0) public String name;
  @Parameter(1) public ModelRuntime runtime;
  @Parameter(2) public JSONObject python;

  @Parameterized.Parameters(name = "{0} {1}")
  public static List<Object[]> files() throws JSONException {
    return Cases.filesAndRuntimes("classifiers");
  }

  @Test
  public void answersAsPythonDoes() throws JSONException {
    try (Classifier classifier = Classifier.fromFile(Cases.file(name), runtime)) {
      assertEquals(Cases.runtime(python, runtime), classifier.getRuntime());
      assertEquals(Cases.list(python.getJSONArray("labels")), classifier.getLabels());
      assertEquals(python.getBoolean("multi_label"), classifier.isMultiLabel());
      assertEquals(python.getDouble("threshold"), classifier.getThreshold(), 0);
      assertEquals(Cases.file(name).length(), classifier.getSizeInBytes());
      assertEquals(Cases.list(python.getJSONArray("slots")), classifier.getSlotNames());
      boolean explains = classifier.getRuntime() == ModelRuntime.ENGINE;
      boolean parses = explains || classifier.getSlotNames().isEmpty();
      for (JSONObject expected : Cases.<JSONObject>list(python.getJSONArray("cases"))) {
        compare(expected, classifier);
        if (explains) {
          compareExplanations(expected, classifier);
        }
        if (parses) {
          compareSlots(expected, classifier);
        }
      }
      if (!parses) {
        String message =
            assertThrows(OndeviceException.class, () -> classifier.parse("a")).getMessage();
        assertTrue(message, message.contains("ModelRuntime.AUTO"));
      }
      if (!explains) {
        String message =
            assertThrows(OndeviceException.class, () -> classifier.explain("a")).getMessage();
        String remedy = runtime == ModelRuntime.STOCK ? "AUTO" : "export its model.keras again";
        assertTrue(message, message.contains(remedy));
      }
    }
  }

  private static void compare(JSONObject expected, Classifier classifier) throws JSONException {
    String text = expected.getString("text");
    List<String> labels = classifier.getLabels();
    Classification result = classifier.classify(text);
    assertEquals(labels.size(), result.getRanking().size());
    float previous = 1;
    for (Prediction prediction : result.getRanking()) {
      int index = labels.indexOf(prediction.getLabel());
      double score = expected.getJSONArray("scores").getDouble(index);
      assertEquals(text, score, prediction.getScore(), TOLERANCE);
      assertTrue(text, prediction.getScore() <= previous);
      previous = prediction.getScore();
    }
    assertEquals(text, labels.get(expected.getInt("label")), result.getLabel());
    assertEquals(text, result.getRanking().get(0).getScore(), result.getScore(), 0);
    assertEquals(text, expected.getBoolean("sure"), result.isSure());
    assertEquals(
        text,
        Cases.list(expected.getJSONArray("sure_labels")),
        result.getSureLabels().stream().map(sure -> labels.indexOf(sure.getLabel())).toList());
  }

  private static void compareSlots(JSONObject expected, Classifier classifier)
      throws JSONException {
    String text = expected.getString("text");
    Parse found = classifier.parse(text);
    int label = expected.getInt("label");
    assertEquals(text, classifier.getLabels().get(label), found.getLabel());
    assertEquals(text, expected.getJSONArray("scores").getDouble(label), found.getScore(), TOLERANCE);
    assertEquals(text, expected.getBoolean("sure"), found.isSure());
    List<JSONObject> slots = Cases.list(expected.getJSONArray("slots"));
    assertEquals(text, slots.size(), found.getSlots().size());
    for (int i = 0; i < slots.size(); i++) {
      JSONObject wanted = slots.get(i);
      Slot slot = found.getSlots().get(i);
      assertEquals(text, wanted.getString("name"), slot.getName());
      assertEquals(text, wanted.getString("text"), slot.getText());
      assertEquals(text, text.offsetByCodePoints(0, wanted.getInt("start")), slot.getStart());
      assertEquals(text, text.offsetByCodePoints(0, wanted.getInt("end")), slot.getEnd());
      assertEquals(text, wanted.getDouble("score"), slot.getScore(), Cases.tolerance("slot"));
      assertEquals(text, wanted.isNull("value") ? null : wanted.get("value"), slot.getValue());
    }
  }

  private static void compareExplanations(JSONObject expected, Classifier classifier)
      throws JSONException {
    String text = expected.getString("text");
    for (JSONObject asked : Cases.<JSONObject>list(expected.getJSONArray("explanations"))) {
      int index = asked.getInt("label");
      String label = classifier.getLabels().get(index);
      Explanation found =
          index == expected.getInt("label")
              ? classifier.explain(text)
              : classifier.explain(text, label);
      assertEquals(text, label, found.getLabel());
      double score = expected.getJSONArray("scores").getDouble(index);
      assertEquals(text, score, found.getScore(), TOLERANCE);
      assertEquals(text, found.getScore() >= classifier.getThreshold(), found.isSure());
      List<JSONObject> words = Cases.list(asked.getJSONArray("words"));
      assertEquals(text, words.size(), found.getWords().size());
      for (int i = 0; i < words.size(); i++) {
        WordWeight word = found.getWords().get(i);
        Cases.assertWord(text, words.get(i), word.getText(), word.getStart(), word.getEnd());
        assertEquals(
            text, words.get(i).getDouble("weight"), word.getWeight(), Cases.tolerance("weight"));
      }
    }
  }
}
