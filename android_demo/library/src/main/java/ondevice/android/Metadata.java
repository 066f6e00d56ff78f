package ondevice.android;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.zip.CRC32;
import org.json.JSONArray;
import org.json.JSONException;

/** A file's JSON entry, checked as it is read. docs/file-format.md describes the keys. */
final class Metadata {
  private static final int FORMAT_VERSION = 1;

  final boolean tflite;
  private final Map<String, String> values; // each as JSON
  private final String source;

  Metadata(Source file) {
    source = file.name;
    Container container = new Container(file.content, source);
    tflite = container.isTflite();
    if (!container.hasEntry()) {
      throw new OndeviceException(
          source
              + " has no 'ondevice' metadata, so ondevice did not write it, or it is cut short."
              + " Give a file from `ondevice train` or `ondevice export`.");
    }
    try {
      values = Json.members(container.entry());
    } catch (IOException error) {
      throw damaged("its metadata is not a JSON object (" + error.getMessage() + ")");
    }
    int version = count("format_version");
    if (version > FORMAT_VERSION) {
      throw new OndeviceException(
          source
              + " has format version "
              + version
              + ", and this library reads up to "
              + FORMAT_VERSION
              + ". Upgrade the ondevice library in your app.");
    }
    if (!text("entry_crc32").equals("null") && !matches("entry_crc32", entryChecksum())) {
      throw damaged("its labels or settings have changed since it was exported");
    }
    if (!matches("crc32", container.checksum())) {
      throw damaged("it has changed since it was exported");
    }
  }

  void requireKind(String kind) {
    String found = text("kind");
    if (!found.equals(kind)) {
      String remedy =
          found.equals(Model.CLASSIFIER)
              ? "Open it with Classifier."
              : found.equals(Model.CORRECTOR)
                  ? "Open it with Corrector."
                  : "Upgrade the ondevice library in your app.";
      throw new OndeviceException(source + " holds a " + found + ", not a " + kind + ". " + remedy);
    }
  }

  /** Leaves out the threshold, which is the user's to edit. */
  private CRC32 entryChecksum() {
    Map<String, String> covered = new LinkedHashMap<>(values);
    covered.remove("threshold");
    covered.remove("crc32");
    covered.remove("entry_crc32");
    CRC32 checksum = new CRC32();
    checksum.update(Json.object(covered).getBytes(UTF_8));
    return checksum;
  }

  private boolean matches(String key, CRC32 checksum) {
    return String.format(Locale.ROOT, "%08x", checksum.getValue()).equals(text(key));
  }

  OndeviceException damaged(String cause) {
    return OndeviceException.damaged(source, cause);
  }

  private OndeviceException invalid(String key) {
    return damaged("its metadata has no valid " + key);
  }

  /** A plain string without its quotes, or any other value's JSON. An absent one is "null". */
  String text(String key) {
    return String.valueOf(values.get(key)).replace("\"", "");
  }

  double number(String key) {
    try {
      return Double.parseDouble(String.valueOf(values.get(key)));
    } catch (NumberFormatException error) {
      throw invalid(key);
    }
  }

  int count(String key) {
    double number = number(key);
    if (number < 1 || number != (int) number) {
      throw invalid(key);
    }
    return (int) number;
  }

  List<String> texts(String key) {
    try {
      JSONArray items = new JSONArray(String.valueOf(values.get(key)));
      List<String> texts = new ArrayList<>();
      for (int i = 0; i < items.length(); i++) {
        texts.add((String) items.get(i));
      }
      return texts;
    } catch (JSONException | ClassCastException error) {
      throw invalid(key);
    }
  }
}
