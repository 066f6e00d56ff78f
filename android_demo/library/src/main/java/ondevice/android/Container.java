package ondevice.android;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.Map;
import java.util.zip.CRC32;

/** Finds the metadata in a TFLite or ONNX file and sums the rest, before a runtime sees either. */
final class Container {
  private static final ByteBuffer NAME = ByteBuffer.wrap("ondevice".getBytes(UTF_8));
  private static final ByteBuffer TFLITE_MARK = ByteBuffer.wrap("TFL3".getBytes(UTF_8));
  private static final byte[] ENTRY_START = "{\"format_version\"".getBytes(UTF_8);
  private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

  // Field numbers in onnx.proto.
  private static final long ONNX_GRAPH = 7;
  private static final long ONNX_METADATA = 14;
  private static final long ONNX_KEY = 1;
  private static final long ONNX_VALUE = 2;

  private final ByteBuffer content;
  private final boolean tflite;
  private final CRC32 checksum = new CRC32();
  private ByteBuffer entry = NOTHING;

  Container(ByteBuffer file, String source) {
    content = file.duplicate().order(ByteOrder.LITTLE_ENDIAN);
    try {
      tflite = range(4, 8).equals(TFLITE_MARK);
      if (tflite) {
        readTflite();
      } else {
        readOnnx();
      }
    } catch (IndexOutOfBoundsException | BufferUnderflowException | IllegalArgumentException e) {
      throw new OndeviceException(
          source
              + " is damaged, or is not a TFLite or ONNX model. Give a whole .tflite or .onnx file"
              + " from `ondevice train` or `ondevice export`.",
          e);
    }
  }

  boolean isTflite() {
    return tflite;
  }

  boolean hasEntry() {
    return entry.hasRemaining();
  }

  String entry() {
    return UTF_8.decode(entry.duplicate()).toString();
  }

  CRC32 checksum() {
    return checksum;
  }

  private ByteBuffer range(int start, int end) {
    ByteBuffer range = content.duplicate();
    range.limit(end).position(start);
    return range;
  }

  /** CRC32 takes a buffer only from Android 8 on. */
  private void sum(ByteBuffer bytes) {
    byte[] piece = new byte[1 << 14];
    while (bytes.hasRemaining()) {
      int length = Math.min(piece.length, bytes.remaining());
      bytes.get(piece, 0, length);
      checksum.update(piece, 0, length);
    }
  }

  /** The entry is known by its first key, as in the engine. Its size stands before it. */
  private void readTflite() {
    ByteBuffer first = ByteBuffer.wrap(ENTRY_START);
    for (int at = 8; at + ENTRY_START.length <= content.limit(); at++) {
      if (content.get(at) == '{' && range(at, at + ENTRY_START.length).equals(first)) {
        entry = range(at, at + content.getInt(at - Integer.BYTES));
        sum(range(0, at));
        sum(range(entry.limit(), content.limit()));
        return;
      }
    }
  }

  private void readOnnx() {
    ByteBuffer graph = NOTHING;
    for (ByteBuffer model = content.duplicate(); model.hasRemaining(); ) {
      long tag = varint(model);
      ByteBuffer value = value(tag, model);
      if (tag >> 3 == ONNX_GRAPH) {
        graph = value;
      } else if (tag >> 3 == ONNX_METADATA) {
        readOnnxPair(value);
      }
    }
    sum(graph);
  }

  private void readOnnxPair(ByteBuffer pair) {
    Map<Long, ByteBuffer> fields = new HashMap<>();
    while (pair.hasRemaining()) {
      long tag = varint(pair);
      fields.put(tag >> 3, value(tag, pair));
    }
    if (NAME.equals(fields.get(ONNX_KEY)) && fields.containsKey(ONNX_VALUE)) {
      entry = fields.get(ONNX_VALUE);
    }
  }

  /** Steps over a protobuf field's value. Returns its bytes, which for a number are none. */
  private ByteBuffer value(long tag, ByteBuffer message) {
    long length = varint(message);
    if ((tag & 7) == 0) {
      return NOTHING;
    }
    if ((tag & 7) != 2 || length < 0 || length > message.remaining()) {
      throw new IllegalArgumentException("not a whole ONNX model");
    }
    int start = message.position();
    message.position(start + (int) length);
    return range(start, message.position());
  }

  private static long varint(ByteBuffer message) {
    long value = 0;
    for (int shift = 0; shift < 70; shift += 7) {
      byte next = message.get();
      value |= (next & 0x7FL) << shift;
      if (next >= 0) {
        break;
      }
    }
    return value;
  }
}
