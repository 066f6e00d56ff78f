package ondevice.android;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.text.Normalizer;
import java.util.List;
import org.json.JSONException;
import org.json.JSONObject;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TestRule;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

@RunWith(Parameterized.class)
public final class CorrectorTest {
  private static final double TOLERANCE = 2e-4;

  @Rule public final TestRule language;
  private final String name;

  @Parameterized.Parameters(name = "{0} {1}")
  public static List<Object[]> files() throws JSONException {
    return Cases.filesAndLanguages(false);
  }

  public CorrectorTest(String name, String language) {
    this.name = name;
    this.language = Cases.inLanguage(language);
  }

  @Test
  public void answersAsPythonDoes() throws JSONException {
    List<JSONObject> cases = Cases.list(Cases.answers(name).getJSONArray("cases"));
    try (Corrector corrector = Corrector.fromFile(Cases.file(name))) {
      for (JSONObject expected : cases) {
        String text = expected.getString("text");
        Correction result = corrector.correct(text, Cases.list(expected.getJSONArray("keep")));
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
        assertEquals(result.getText(), nfc(edited));
      }
    }
  }

  private static String nfc(CharSequence text) {
    return Normalizer.normalize(text, Normalizer.Form.NFC);
  }

  private static void compare(String text, JSONObject expected, Word word) throws JSONException {
    assertEquals(text, expected.getString("text"), word.getText());
    assertEquals(text, expected.getBoolean("change"), word.isMisspelled());
    assertEquals(text, word.getText(), nfc(text.substring(word.getStart(), word.getEnd())));
    String before = nfc(text.substring(0, word.getStart()));
    assertEquals(text, expected.getInt("start"), before.codePointCount(0, before.length()));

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
