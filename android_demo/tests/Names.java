import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HexFormat;
import ondevice.android.Bundled;

/** For test_library.py: prints the bytes of each constant in a bundle, found by its own text. */
final class Names {
  public static void main(String[] arguments) {
    for (Bundled.Label each : Bundled.Label.values()) {
      show(Bundled.Label.of(each.text).text);
    }
    for (Bundled.Slot each : Bundled.Slot.values()) {
      show(Bundled.Slot.of(each.text).text);
    }
    for (Bundled.Value each : Bundled.Value.values()) {
      show(Bundled.Value.of(each.text).text);
    }
  }

  private static void show(String text) {
    System.out.println(HexFormat.of().formatHex(text.getBytes(UTF_8)));
  }
}
