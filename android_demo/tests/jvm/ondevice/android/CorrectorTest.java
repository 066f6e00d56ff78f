package ondevice.android;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.List;
import org.json.JSONException;
import org.json.JSONObject;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;
import org.junit.runners.Parameterized.Parameter;

@RunWith(Parameterized.class)
public final class CorrectorTest {
  private static final double TOLERANCE = Cases.tolerance("probability");

  @Parameter(0) public String name;
  @Parameter(1) public ModelRuntime runtime;
  @Parameter(2) public JSONObject python;

  @Parameterized.Parameters(name = "{0} {1}")
  public static List<Object[]> files() throws JSONException {
    return Cases.filesAndRuntimes("correctors");
  }

  @Test
  public void answersAsPythonDoes() throws JSONException {
    try (Corrector corrector = Corrector.fromFile(Cases.file(name), runtime)) {
      assertEquals(Cases.runtime(python, runtime), corrector.getRuntime());
      for (JSONObject expected : Cases.<JSONObject>list(python.getJSONArray("cases"))) {
        String text = expected.getString("text");
        List<String> keep = Cases.list(expected.getJSONArray("keep"));
        double caution = expected.getDouble("caution");
        Correction result = corrector.correct(text, keep, caution, expected.getBoolean("typing"));
        assertEquals(expected.getString("corrected"), result.getText());
        List<JSONObject> words = Cases.list(expected.getJSONArray("words"));
        assertEquals(text, words.size(), result.getWords().size());
        for (int i = 0; i < words.size(); i++) {
          compare(text, words.get(i), result.getWords().get(i));
        }
        StringBuilder edited = new StringBuilder(text);
        for (int i = result.getSuggestions().size() - 1; i >= 0; i--) {
          Word word = result.getSuggestions().get(i);
          edited.replace(word.getStart(), word.getEnd(), word.getCorrected());
        }
        assertEquals(result.getText(), Cases.nfc(edited));
      }
    }
  }

  private static void compare(String text, JSONObject expected, Word word) throws JSONException {
    Cases.assertWord(text, expected, word.getText(), word.getStart(), word.getEnd());
    assertEquals(text, expected.getBoolean("change"), word.isMisspelled());

    List<JSONObject> alternatives = Cases.list(expected.getJSONArray("alternatives"));
    double last = alternatives.get(alternatives.size() - 1).getDouble("probability");
    for (JSONObject alternative : alternatives) {
      String spelling = alternative.getString("text");
      double probability = alternative.getDouble("probability");
      // Runtimes may order near ties differently, and so drop another one from the list's end.
      boolean mayBeDropped = alternatives.size() > 1 && probability < last + TOLERANCE;
      assertTrue(
          word + " lacks " + alternative,
          mayBeDropped
              || word.getAlternatives().stream()
                  .filter(found -> found.getText().equals(spelling))
                  .anyMatch(found -> Math.abs(found.getProbability() - probability) < TOLERANCE));
    }
  }
}
