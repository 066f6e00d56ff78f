package ondevice.android;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;
import org.junit.rules.ExternalResource;

/** The files that Python has exported, and its answers. */
public final class Cases {
  static final JSONObject PYTHON = read();
  static final List<String> FLAVOURS =
      List.of("builtin.tflite", "custom.tflite", "builtin.onnx", "custom.onnx");

  private Cases() {}

  public static File file(String name) {
    return new File("build/cases", name);
  }

  private static JSONObject read() {
    try {
      return new JSONObject(Files.readString(file("expected.json").toPath()));
    } catch (IOException | JSONException error) {
      throw new AssertionError(error);
    }
  }

  /** Each classifier, or each corrector, in English and in Turkish. */
  static List<Object[]> filesAndLanguages(boolean classifiers) throws JSONException {
    JSONObject files = PYTHON.getJSONObject("files");
    List<Object[]> found = new ArrayList<>();
    for (String name : Cases.<String>list(files.names())) {
      if (files.getJSONObject(name).has("labels") == classifiers) {
        found.add(new Object[] {name, "en"});
        found.add(new Object[] {name, "tr"});
      }
    }
    return found;
  }

  static JSONObject answers(String name) throws JSONException {
    return PYTHON.getJSONObject("files").getJSONObject(name);
  }

  @SuppressWarnings("unchecked")
  static <T> List<T> list(JSONArray array) {
    List<T> items = new ArrayList<>();
    for (int i = 0; array != null && i < array.length(); i++) {
      items.add((T) array.opt(i));
    }
    return items;
  }

  static ExternalResource inLanguage(String language) {
    Locale before = Locale.getDefault();
    return new ExternalResource() {
      @Override
      protected void before() {
        Locale.setDefault(Locale.forLanguageTag(language));
      }

      @Override
      protected void after() {
        Locale.setDefault(before);
      }
    };
  }
}
