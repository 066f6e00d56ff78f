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

/** Reads JSON, and writes it as Python's {@code json.dumps(value, sort_keys=True)} does. */
final class Json {
  private static final int DEEPEST = 32;
  private static final String ESCAPED = "\"\\\b\f\n\r\t";
  private static final String ESCAPES = "\"\\bfnrt";

  /** A number, or null, as it is written: Java and Python print doubles differently. */
  static final class Literal {
    private final String text;

    Literal(String text) {
      this.text = text;
    }

    @Override
    public String toString() {
      return text;
    }
  }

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

  static Map<String, Object> readObject(String text) throws IOException {
    try (JsonReader reader = new JsonReader(new StringReader(text))) {
      return readObject(reader, 0);
    } catch (IllegalStateException | NumberFormatException wrongTokenOrEscape) {
      throw new IOException(wrongTokenOrEscape.getMessage(), wrongTokenOrEscape);
    }
  }

  private static Map<String, Object> readObject(JsonReader reader, int depth) throws IOException {
    Map<String, Object> members = new TreeMap<>(new ByCodePoint());
    reader.beginObject();
    while (reader.hasNext()) {
      members.put(reader.nextName(), read(reader, depth + 1));
    }
    reader.endObject();
    return members;
  }

  private static Object read(JsonReader reader, int depth) throws IOException {
    if (depth > DEEPEST) {
      throw new IOException("nested too deeply");
    }
    switch (reader.peek()) {
      case BEGIN_OBJECT:
        return readObject(reader, depth);
      case BEGIN_ARRAY:
        List<Object> items = new ArrayList<>();
        reader.beginArray();
        while (reader.hasNext()) {
          items.add(read(reader, depth + 1));
        }
        reader.endArray();
        return items;
      case STRING:
        return reader.nextString();
      case BOOLEAN:
        return reader.nextBoolean();
      case NULL:
        reader.nextNull();
        return new Literal("null");
      default:
        return new Literal(reader.nextString());
    }
  }

  /** Keys come in their map's order, which for one from {@link #readObject} is Python's. */
  static StringBuilder write(Object value, StringBuilder out) {
    String separator = "";
    if (value instanceof Map) {
      out.append('{');
      for (Map.Entry<?, ?> member : ((Map<?, ?>) value).entrySet()) {
        write(member.getKey(), out.append(separator));
        write(member.getValue(), out.append(": "));
        separator = ", ";
      }
      return out.append('}');
    }
    if (value instanceof List) {
      out.append('[');
      for (Object item : (List<?>) value) {
        write(item, out.append(separator));
        separator = ", ";
      }
      return out.append(']');
    }
    return value instanceof String ? quote((String) value, out) : out.append(value);
  }

  private static StringBuilder quote(String text, StringBuilder out) {
    out.append('"');
    for (char c : text.toCharArray()) {
      if (ESCAPED.indexOf(c) >= 0) {
        out.append('\\').append(ESCAPES.charAt(ESCAPED.indexOf(c)));
      } else if (c < ' ' || c > '~') {
        out.append(String.format(Locale.ROOT, "\\u%04x", (int) c));
      } else {
        out.append(c);
      }
    }
    return out.append('"');
  }
}
