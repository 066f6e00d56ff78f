package ondevice.android;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.File;
import java.io.IOException;
import java.text.Normalizer;
import java.util.List;
import java.util.Random;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;
import org.junit.Test;

public final class TextTest {
  private static final JSONObject RULES = Cases.read(new File("build/tests/rules.json"));

  /** Composing it whole, which takes quadratic time, would put every grave before every acute. */
  @Test
  public void aLongRunOfAccentsIsComposedInPieces() {
    String text = "q" + "\u0301\u0316".repeat(5000);
    ComposedText composed = new ComposedText(text, true);
    String pieces = composed.text(0, composed.length());
    assertTrue(pieces.indexOf('\u0301') < 2048);
    assertTrue(new KeepList(List.of(text)).contains(pieces));
  }

  @Test
  public void badArgumentsAreRefused() {
    try (Classifier classifier = Classifier.fromFile(Cases.file(Cases.CLASSIFIER));
        Corrector corrector = Corrector.fromFile(Cases.file(Cases.CORRECTOR))) {
      assertThrows(IllegalArgumentException.class, () -> classifier.explain("a", "absent"));
      for (double bad : new double[] {Double.NaN, -0.1, 90}) {
        assertThrows(IllegalArgumentException.class, () -> classifier.classify("a", bad));
        assertThrows(IllegalArgumentException.class, () -> corrector.correct("a", List.of(), bad));
      }
    }
  }

  @Test
  public void spansIndexTheCallersString() {
    String text = "👍🏽 cafe\u0301, I have a quetsion";
    try (Corrector corrector = Corrector.fromFile(Cases.file(Cases.CORRECTOR))) {
      Word word = corrector.correct(text).getSuggestions().get(0);
      assertEquals("question", word.getCorrected());
      assertEquals(text.indexOf("quetsion"), word.getStart());
      assertEquals(text.length(), word.getEnd());
    }
  }

  @Test
  public void aTextCanHaveSeveralLabelsOnlyIfTheFileSaysSo() {
    String text = "turn off the lights and play some jazz";
    try (Classifier several = Classifier.fromFile(Cases.file("multi-int8-builtin.tflite"));
        Classifier one = Classifier.fromFile(Cases.file(Cases.CLASSIFIER))) {
      Classification result = several.classify(text);
      double second = result.getRanking().get(1).getScore();
      assertEquals(2, several.classify(text, second).getSureLabels().size());
      assertEquals(1, several.classify(text, Math.nextUp(second)).getSureLabels().size());
      assertEquals(1, one.classify(text, 0).getSureLabels().size());

      Classification unsure = one.classify(text, 1);
      assertFalse(unsure.isSure());
      assertEquals(List.of(), unsure.getSureLabels());
      assertEquals(one.classify(text).getLabel(), unsure.getLabel());
    }
  }

  @Test
  public void composingInClustersIsNfc() {
    int[][] ranges = {
      {0x20, 0x7F}, {0x300, 0x370}, {0x900, 0x1100}, {0x1100, 0x1200}, {0x1E00, 0x2200},
      {0x3040, 0x3100}, {0xAC00, 0xAC40}, {0xF900, 0xFB50}, {0x11000, 0x11A00}, {0x1D15E, 0x1D1C1}
    };
    Random random = new Random(0);
    for (int i = 0; i < 5000; i++) {
      StringBuilder made = new StringBuilder();
      for (int length = random.nextInt(30); length > 0; length--) {
        int[] range = ranges[random.nextInt(ranges.length)];
        made.appendCodePoint(random.nextInt(range[0], range[1]));
      }
      String text = i % 2 == 0 ? made.toString() : Normalizer.normalize(made, Normalizer.Form.NFD);
      String expected = Normalizer.normalize(text, Normalizer.Form.NFC);
      ComposedText composed = new ComposedText(text, false);
      assertArrayEquals(expected.getBytes(UTF_8), composed.bytes(0, composed.length()));
      assertEquals(expected, composed.text(0, composed.length()));
      assertEquals(text.length(), composed.typedIndex(composed.length()));
      int offset = 0;
      for (int code : expected.codePoints().toArray()) {
        int index = composed.typedIndex(offset);
        offset += Character.toString(code).getBytes(UTF_8).length;
        assertTrue(index <= composed.typedIndex(offset));
        assertFalse(index < text.length() && Character.isLowSurrogate(text.charAt(index)));
      }
    }
  }

  @Test
  public void caseIsRestoredAsInPython() throws JSONException {
    List<JSONArray> casings = Cases.list(RULES.getJSONArray("casings"));
    assertTrue(casings.size() > 1000);
    for (JSONArray casing : casings) {
      assertEquals(
          casing.toString(),
          casing.getString(2),
          Casing.restore(casing.getString(0), casing.getString(1)));
    }
  }

  @Test
  public void punctuationIsReadAsInPython() throws JSONException {
    List<JSONArray> texts = Cases.list(RULES.getJSONArray("punctuations"));
    assertTrue(texts.size() > 500);
    for (JSONArray python : texts) {
      String text = python.getString(0);
      Punctuation punctuation = new Punctuation(text.getBytes(UTF_8));
      int start = python.getInt(1);
      assertEquals(text, python.getBoolean(2), punctuation.isInPlaceholder(start));
      assertEquals(text, python.getInt(3), punctuation.strayApostrophe(start, start + 4));
      assertEquals(text, python.getBoolean(4), punctuation.isCurly);
    }
  }

  @Test
  public void jsonIsWrittenAsInPython() throws JSONException, IOException {
    for (JSONArray pair : Cases.<JSONArray>list(RULES.getJSONArray("documents"))) {
      assertEquals(pair.getString(1), Json.object(Json.members(pair.getString(0))));
    }
    assertThrows(IOException.class, () -> Json.members("{\"a\":" + "[".repeat(100_000)));
    assertThrows(IOException.class, () -> Json.members("{\"a\":\"\\u00zz\"}"));
  }
}
