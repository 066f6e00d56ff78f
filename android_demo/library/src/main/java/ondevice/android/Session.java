package ondevice.android;

import java.nio.ByteBuffer;

/**
 * A file loaded in a stock runtime, for one thread at a time. {@link StockModel} builds each kind
 * by name, from the file's bytes and whether it has custom ops.
 */
interface Session {
  /** Copies of the outputs for some UTF-8, in the file's order and the machine's byte order. */
  ByteBuffer[] run(byte[] text) throws Exception;

  void close() throws Exception;
}
