package ondevice.android;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.zip.CRC32;

/** A file's JSON entry, checked as it is read. docs/file-format.md describes the keys. */
final class Metadata {
  private static final int FORMAT_VERSION = 1;

  final boolean tflite;
  private final Map<String, Object> values;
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
      values = Json.readObject(container.entry());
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
    if (values.get("entry_crc32") instanceof String && !matches("entry_crc32", entryChecksum())) {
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
    Map<String, Object> covered = new LinkedHashMap<>(values);
    covered.remove("threshold");
    covered.remove("crc32");
    covered.remove("entry_crc32");
    CRC32 checksum = new CRC32();
    checksum.update(Json.write(covered, new StringBuilder()).toString().getBytes(UTF_8));
    return checksum;
  }

  private boolean matches(String key, CRC32 checksum) {
    return String.format(Locale.ROOT, "%08x", checksum.getValue()).equals(values.get(key));
  }

  OndeviceException damaged(String cause) {
    return OndeviceException.damaged(source, cause);
  }

  private OndeviceException invalid(String key) {
    return damaged("its metadata has no valid " + key);
  }

  String text(String key) {
    return String.valueOf(values.get(key));
  }

  boolean flag(String key) {
    return Boolean.TRUE.equals(values.get(key));
  }

  double number(String key) {
    if (!(values.get(key) instanceof Json.Literal) || text(key).equals("null")) {
      throw invalid(key);
    }
    return Double.parseDouble(text(key));
  }

  int count(String key) {
    double number = number(key);
    if (number < 1 || number != (int) number) {
      throw invalid(key);
    }
    return (int) number;
  }

  List<String> texts(String key) {
    if (!(values.get(key) instanceof List)) {
      throw invalid(key);
    }
    List<String> texts = new ArrayList<>();
    for (Object item : (List<?>) values.get(key)) {
      if (!(item instanceof String)) {
        throw invalid(key);
      }
      texts.add((String) item);
    }
    return Collections.unmodifiableList(texts);
  }
}
