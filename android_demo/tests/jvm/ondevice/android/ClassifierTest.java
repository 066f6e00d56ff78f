package ondevice.android;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.List;
import org.json.JSONException;
import org.json.JSONObject;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TestRule;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

@RunWith(Parameterized.class)
public final class ClassifierTest {
  private static final double TOLERANCE = 1e-4;

  @Rule public final TestRule language;
  private final String name;

  @Parameterized.Parameters(name = "{0} {1}")
  public static List<Object[]> files() throws JSONException {
    return Cases.filesAndLanguages(true);
  }

  public ClassifierTest(String name, String language) {
    this.name = name;
    this.language = Cases.inLanguage(language);
  }

  @Test
  public void answersAsPythonDoes() throws JSONException {
    JSONObject python = Cases.answers(name);
    try (Classifier classifier = Classifier.fromFile(Cases.file(name))) {
      assertEquals(Cases.list(python.getJSONArray("labels")), classifier.getLabels());
      assertEquals(python.getBoolean("multi_label"), classifier.isMultiLabel());
      assertEquals(python.getDouble("threshold"), classifier.getThreshold(), 0);
      assertEquals(Cases.file(name).length(), classifier.getSizeInBytes());
      for (JSONObject expected : Cases.<JSONObject>list(python.getJSONArray("cases"))) {
        compare(expected, classifier);
      }
    }
  }

  private static void compare(JSONObject expected, Classifier classifier) throws JSONException {
    String text = expected.getString("text");
    Classification result = classifier.classify(text);
    assertEquals(classifier.getLabels().size(), result.getRanking().size());
    float previous = 1;
    for (Prediction prediction : result.getRanking()) {
      int index = classifier.getLabels().indexOf(prediction.getLabel());
      assertEquals(
          text, expected.getJSONArray("scores").getDouble(index), prediction.getScore(), TOLERANCE);
      assertTrue(text, prediction.getScore() <= previous);
      previous = prediction.getScore();
    }
    JSONObject top = expected.getJSONObject("top");
    assertEquals(text, top.getString("label"), result.getLabel());
    assertEquals(text, top.getDouble("score"), result.getScore(), TOLERANCE);
    assertEquals(text, top.getBoolean("sure"), result.isSure());
    assertEquals(
        text,
        Cases.list(expected.getJSONArray("sure_labels")),
        result.getSureLabels().stream().map(Prediction::getLabel).toList());
  }
}
