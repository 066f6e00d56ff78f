package ondevice.android;

import org.tensorflow.lite.Delegate;

/**
 * Gives a TFLite interpreter the ops of a file exported with {@code --ops custom}. {@link
 * Classifier} and {@link Corrector} see to that themselves: this is for an interpreter of your own.
 *
 * <p>It holds no state, so it needs no closing and can serve any number of interpreters.
 */
public final class OpsDelegate implements Delegate {
  private final long handle;

  /**
   * Loads the native library.
   *
   * @throws OndeviceException if the app lacks it
   */
  public OpsDelegate() {
    StockModel.loadOps();
    handle = sharedHandle();
  }

  @Override
  public long getNativeHandle() {
    return handle;
  }

  @Override
  public void close() {}

  private static synchronized native long sharedHandle();
}
