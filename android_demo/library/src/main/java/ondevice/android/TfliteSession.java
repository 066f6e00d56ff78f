package ondevice.android;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import org.tensorflow.lite.Interpreter;

/** Runs a file in TFLite or LiteRT, which share their Java classes. */
final class TfliteSession implements Session {
  private static final int SMALLEST_INPUT = 256;

  private final Interpreter interpreter;

  /** Kept and padded with zeros, since resizing it for each text can double the time. */
  private ByteBuffer input = ByteBuffer.allocateDirect(0);

  private int used;

  TfliteSession(ByteBuffer content, boolean customOps) {
    Interpreter.Options options = new Interpreter.Options().setNumThreads(1);
    if (customOps) {
      options.addDelegate(new OpsDelegate());
    }
    interpreter = new Interpreter(content, options);
  }

  @Override
  public ByteBuffer[] run(byte[] text) {
    fill(text);
    // Outputs are fetched afterwards, because their sizes depend on the text.
    interpreter.runForMultipleInputsOutputs(new Object[] {input}, new HashMap<Integer, Object>());
    ByteBuffer[] outputs = new ByteBuffer[interpreter.getOutputTensorCount()];
    for (int i = 0; i < outputs.length; i++) {
      ByteBuffer output = interpreter.getOutputTensor(i).asReadOnlyBuffer();
      outputs[i] = ByteBuffer.allocate(output.remaining()).order(ByteOrder.nativeOrder());
      outputs[i].put(output).flip();
    }
    return outputs;
  }

  private void fill(byte[] text) {
    if (text.length >= input.capacity()) {
      int size = Math.max(SMALLEST_INPUT, 2 * Integer.highestOneBit(text.length));
      interpreter.resizeInput(0, new int[] {1, size});
      input = ByteBuffer.allocateDirect(size).order(ByteOrder.nativeOrder());
    }
    input.clear();
    input.put(text);
    while (input.position() < used) {
      input.put((byte) 0);
    }
    used = text.length;
    input.clear();
  }

  @Override
  public void close() {
    interpreter.close();
  }
}
