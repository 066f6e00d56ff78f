package ondevice.android;

import android.content.res.AssetManager;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A model's bytes, in the direct buffer that native code needs, and what errors should call it. */
final class Source {
  private static final int MOST_MEGABYTES = 256;

  final String name;
  final ByteBuffer content;

  private Source(String name, ByteBuffer content) {
    this.name = name;
    this.content = content.order(ByteOrder.nativeOrder());
  }

  static Source ofAsset(AssetManager assets, String path) {
    String name = "The asset " + path;
    try {
      return read(name, assets.open(path));
    } catch (IOException error) {
      throw new OndeviceException(
          name + " cannot be read. Put the file in src/main/assets, and give its path in there.",
          error);
    }
  }

  /** Copies, since a mapped file that is then overwritten would crash the process. */
  static Source ofFile(File file) {
    if (file.length() > MOST_MEGABYTES * 1_000_000L) {
      throw new OndeviceException(
          file + " is over " + MOST_MEGABYTES + " MB, the limit for a model. Check the path.");
    }
    try {
      return read(file.getPath(), new FileInputStream(file));
    } catch (IOException error) {
      throw new OndeviceException("Cannot read " + error.getMessage() + ". Check the path.", error);
    }
  }

  /** Copies, so that the caller cannot change the bytes once they have been checked. */
  static Source ofBuffer(ByteBuffer buffer) {
    return copy("The buffer", buffer.duplicate());
  }

  private static Source read(String name, InputStream opened) throws IOException {
    try (InputStream in = opened) {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      byte[] piece = new byte[1 << 14];
      for (int length; (length = in.read(piece)) >= 0; ) {
        bytes.write(piece, 0, length);
      }
      return copy(name, ByteBuffer.wrap(bytes.toByteArray()));
    }
  }

  private static Source copy(String name, ByteBuffer bytes) {
    ByteBuffer content = ByteBuffer.allocateDirect(bytes.remaining());
    content.put(bytes).flip();
    return new Source(name, content);
  }
}
