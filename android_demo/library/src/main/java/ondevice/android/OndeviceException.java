package ondevice.android;

/** A model cannot be loaded or run. The message names the cause and the remedy. */
public final class OndeviceException extends RuntimeException {
  private static final long serialVersionUID = 1;

  OndeviceException(String message) {
    super(message);
  }

  OndeviceException(String message, Throwable cause) {
    super(message, cause);
  }

  static OndeviceException damaged(String source, String cause) {
    return new OndeviceException(
        source + " is damaged: " + cause + ". Copy it again, or export it again.");
  }
}
