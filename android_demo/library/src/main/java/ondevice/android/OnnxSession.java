package ondevice.android;

import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtLoggingLevel;
import ai.onnxruntime.OrtSession;
import android.system.ErrnoException;
import android.system.Os;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Collections;

/** Runs a file in onnxruntime. */
final class OnnxSession implements Session {
  private final OrtEnvironment environment;
  private final OrtSession.SessionOptions options;
  private final OrtSession session;

  OnnxSession(ByteBuffer content, boolean customOps) throws OrtException, ErrnoException {
    if (customOps) {
      StockModel.loadOps();
    }
    if ("Dalvik".equals(System.getProperty("java.vm.name"))) {
      Os.setenv("ORT_DISABLE_TELEMETRY", "1", false); // It is read when the runtime starts.
    }
    environment = OrtEnvironment.getEnvironment();
    environment.setTelemetry(false);
    byte[] bytes = new byte[content.remaining()];
    content.duplicate().get(bytes);
    options = new OrtSession.SessionOptions();
    try {
      options.setIntraOpNumThreads(1); // One text is too little work to share.
      options.setMemoryPatternOptimization(false); // Shapes depend on the text.
      options.setSessionLogLevel(OrtLoggingLevel.ORT_LOGGING_LEVEL_FATAL); // Errors are thrown.
      // A graph may name other files to take its weights from.
      options.addConfigEntry("session.model_external_initializers_file_folder_path", "/dev/null");
      if (customOps) {
        options.registerCustomOpLibrary(System.mapLibraryName(StockModel.OPS_LIBRARY));
      }
      session = environment.createSession(bytes, options);
    } catch (OrtException | RuntimeException error) {
      options.close();
      throw error;
    }
  }

  @Override
  public ByteBuffer[] run(byte[] text) throws OrtException {
    ByteBuffer bytes = ByteBuffer.wrap(text.length > 0 ? text : new byte[1]);
    long[] shape = {1, bytes.remaining()};
    try (OnnxTensor input = OnnxTensor.createTensor(environment, bytes, shape, OnnxJavaType.UINT8);
        OrtSession.Result result = session.run(Collections.singletonMap("text", input))) {
      ByteBuffer[] outputs = new ByteBuffer[result.size()];
      for (int i = 0; i < outputs.length; i++) {
        outputs[i] = ((OnnxTensor) result.get(i)).getByteBuffer().order(ByteOrder.nativeOrder());
      }
      return outputs;
    }
  }

  @Override
  public void close() throws OrtException {
    try {
      session.close();
    } finally {
      options.close();
    }
  }
}
