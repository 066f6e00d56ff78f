package ondevice.user;

import java.io.File;
import ondevice.android.Classifier;
import ondevice.android.Corrector;
import ondevice.android.OndeviceException;

/** What test_library.py shrinks, or runs with parts missing: prints a line for each file. */
public final class UserApp {
  private UserApp() {}

  public static void main(String[] paths) {
    for (String path : paths) {
      try {
        File file = new File(path);
        System.out.println(file.getName().startsWith("corrector") ? correct(file) : classify(file));
      } catch (OndeviceException error) {
        System.out.println(error.getMessage());
      }
    }
  }

  private static String classify(File file) {
    try (Classifier classifier = Classifier.fromFile(file)) {
      int classes = classifier.classify("will it rain").getRanking().size();
      return classes + " classes on " + classifier.getRuntime();
    }
  }

  private static String correct(File file) {
    try (Corrector corrector = Corrector.fromFile(file)) {
      return corrector.correct("a quetsion").getText();
    }
  }
}
