package ondevice.android;

import static org.junit.Assert.assertEquals;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.List;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** The conformance cases: the files that Python has exported, and its answers. */
public final class Cases {
  public static final String CLASSIFIER = "conv-int8-builtin.tflite";
  public static final String CORRECTOR = "corrector.onnx";
  static final JSONObject PYTHON = read(file("cases.json"));

  private Cases() {}

  public static File file(String name) {
    String onDevice = "/data/local/tmp/conformance";
    return new File(System.getenv().getOrDefault("CONFORMANCE", onDevice), name);
  }

  static JSONObject read(File file) {
    try {
      return new JSONObject(Files.readString(file.toPath()));
    } catch (IOException | JSONException error) {
      throw new AssertionError(error);
    }
  }

  static double tolerance(String name) {
    return PYTHON.optJSONObject("tolerances").optDouble(name);
  }

  /** Each file's name and record, as it loads by default and in its stock runtime. */
  static List<Object[]> filesAndRuntimes(String kind) throws JSONException {
    List<Object[]> found = new ArrayList<>();
    for (JSONObject model : Cases.<JSONObject>list(PYTHON.getJSONArray(kind))) {
      found.add(new Object[] {model.getString("file"), ModelRuntime.AUTO, model});
      if (model.getBoolean("engine")) {
        found.add(new Object[] {model.getString("file"), ModelRuntime.STOCK, model});
      }
    }
    return found;
  }

  static ModelRuntime runtime(JSONObject model, ModelRuntime asked) throws JSONException {
    boolean engine = asked == ModelRuntime.AUTO && model.getBoolean("engine");
    return engine ? ModelRuntime.ENGINE : ModelRuntime.STOCK;
  }

  /** Python's spans count the code points of the text in NFC, and Java's index the text itself. */
  static void assertWord(String text, JSONObject expected, String word, int start, int end)
      throws JSONException {
    assertEquals(text, expected.getString("text"), word);
    if (text.length() < 100 && text.codePoints().anyMatch(Cases::comesApart)) {
      return; // A word may then end inside a character, where no index can point.
    }
    assertEquals(text, word, nfc(text.substring(start, end)));
    String before = nfc(text.substring(0, start));
    assertEquals(text, expected.getInt("start"), before.codePointCount(0, before.length()));
  }

  private static boolean comesApart(int code) {
    return nfc(Character.toString(code)).codePoints().count() > 1;
  }

  static String nfc(CharSequence text) {
    return Normalizer.normalize(text, Normalizer.Form.NFC);
  }

  @SuppressWarnings("unchecked")
  static <T> List<T> list(JSONArray array) {
    List<T> items = new ArrayList<>();
    for (int i = 0; i < array.length(); i++) {
      items.add((T) array.opt(i));
    }
    return items;
  }
}
