package ondevice.android;

import android.util.JsonReader;
import java.io.IOException;
import java.io.StringReader;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/**
 * Reads JSON into the form that Python's {@code json.dumps(value, sort_keys=True)} writes. A number
 * stays as it is, since Java and Python print doubles differently.
 */
final class Json {
  private static final int DEEPEST = 32;
  private static final String ESCAPED = "\"\\\b\f\n\r\t";
  private static final String ESCAPES = "\"\\bfnrt";

  private static final class ByCodePoint implements Comparator<String> {
    @Override
    public int compare(String a, String b) {
      for (int i = 0; i < a.length() && i < b.length(); i++) {
        if (a.charAt(i) != b.charAt(i)) {
          return a.codePointAt(i) - b.codePointAt(i);
        }
      }
      return a.length() - b.length();
    }
  }

  private Json() {}

  /** Each member's name, and its value as JSON. */
  static Map<String, String> members(String object) throws IOException {
    try (JsonReader reader = new JsonReader(new StringReader(object))) {
      return members(reader, 0);
    } catch (IllegalStateException | NumberFormatException wrongTokenOrEscape) {
      throw new IOException(wrongTokenOrEscape.getMessage(), wrongTokenOrEscape);
    }
  }

  private static Map<String, String> members(JsonReader reader, int depth) throws IOException {
    Map<String, String> members = new TreeMap<>(new ByCodePoint());
    for (reader.beginObject(); reader.hasNext(); ) {
      members.put(reader.nextName(), value(reader, depth + 1));
    }
    reader.endObject();
    return members;
  }

  private static String value(JsonReader reader, int depth) throws IOException {
    if (depth > DEEPEST) {
      throw new IOException("nested too deeply");
    }
    switch (reader.peek()) {
      case BEGIN_OBJECT:
        return object(members(reader, depth));
      case BEGIN_ARRAY:
        List<String> items = new ArrayList<>();
        for (reader.beginArray(); reader.hasNext(); ) {
          items.add(value(reader, depth + 1));
        }
        reader.endArray();
        return items.toString(); // as in "[1, 2]"
      case STRING:
        return quote(reader.nextString());
      case BOOLEAN:
        return String.valueOf(reader.nextBoolean());
      case NULL:
        reader.nextNull();
        return "null";
      default:
        return reader.nextString();
    }
  }

  static String object(Map<String, String> members) {
    StringBuilder out = new StringBuilder();
    for (Map.Entry<String, String> member : members.entrySet()) {
      out.append(out.length() > 0 ? ", " : "");
      out.append(quote(member.getKey())).append(": ").append(member.getValue());
    }
    return "{" + out + "}";
  }

  private static String quote(String text) {
    StringBuilder out = new StringBuilder("\"");
    for (char c : text.toCharArray()) {
      if (ESCAPED.indexOf(c) >= 0) {
        out.append('\\').append(ESCAPES.charAt(ESCAPED.indexOf(c)));
      } else if (c < ' ' || c > '~') {
        out.append(String.format(Locale.ROOT, "\\u%04x", (int) c));
      } else {
        out.append(c);
      }
    }
    return out.append('"').toString();
  }
}
