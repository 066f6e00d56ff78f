package ondevice.user;

import java.io.File;
import ondevice.android.Classifier;
import ondevice.android.OndeviceException;

/** What test_library.py shrinks, or runs with parts missing: prints a label or an error a file. */
public final class UserApp {
  private UserApp() {}

  public static void main(String[] paths) {
    for (String path : paths) {
      try (Classifier classifier = Classifier.fromFile(new File(path))) {
        System.out.println(classifier.classify("will it rain tomorrow").getLabel());
      } catch (OndeviceException error) {
        System.out.println(error.getMessage());
      }
    }
  }
}
