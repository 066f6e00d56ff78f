package ondevice.android;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Random;
import org.json.JSONException;
import org.json.JSONObject;
import org.junit.Rule;
import org.junit.Test;
import org.junit.function.ThrowingRunnable;
import org.junit.rules.TemporaryFolder;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

@RunWith(Parameterized.class)
public final class LoadingTest {
  @Rule public final TemporaryFolder folder = new TemporaryFolder();
  private static final String TEXT = "will it rain tomorrow";

  private final String suffix;
  private final ModelRuntime runtime;
  private final byte[] content;
  private final float score;

  @Parameterized.Parameters(name = "{0} {1}")
  public static Object[][] flavours() {
    return new Object[][] {
      {".tflite", ModelRuntime.AUTO}, {".tflite", ModelRuntime.STOCK},
      {".onnx", ModelRuntime.AUTO}, {".onnx", ModelRuntime.STOCK}
    };
  }

  public LoadingTest(String suffix, ModelRuntime runtime) throws IOException {
    this.suffix = suffix;
    this.runtime = runtime;
    content = Files.readAllBytes(Cases.file("conv-int8-custom" + suffix).toPath());
    try (Classifier whole = load(content)) {
      score = whole.classify(TEXT).getScore();
    }
  }

  private static void assertRefused(String cause, ThrowingRunnable loading) {
    String message = assertThrows(OndeviceException.class, loading).getMessage();
    assertTrue(message, message.contains(cause));
  }

  private Classifier load(byte[] bytes) {
    return Classifier.fromBuffer(ByteBuffer.wrap(bytes), runtime);
  }

  /** Overwrites pairs of old and new text, where the new is no longer. */
  private byte[] edited(String... changes) {
    String file = new String(content, ISO_8859_1);
    for (int i = 0; i < changes.length; i += 2) {
      assertTrue(changes[i], file.contains(changes[i]));
      String padding = " ".repeat(changes[i].length() - changes[i + 1].length());
      file = file.replace(changes[i], changes[i + 1] + padding);
    }
    return file.getBytes(ISO_8859_1);
  }

  /** It also loses its index, so that a stock runtime gets it. */
  private byte[] editedWithoutItsChecksum(String old, String replacement) {
    return edited(old, replacement, "\"entry_crc32\"", "\"unknown\"", "\"engine\"", "\"other\"");
  }

  @Test
  public void aBufferIsReadFromItsPositionAndCopied() {
    ByteBuffer buffer = ByteBuffer.allocateDirect(content.length + 10);
    buffer.position(3).put(content).flip().position(3);
    try (Classifier classifier = Classifier.fromBuffer(buffer, runtime)) {
      assertEquals(3, buffer.position());
      buffer.put(new byte[content.length]);
      assertEquals(score, classifier.classify(TEXT).getScore(), 0);
    }
  }

  @Test
  public void aNewerFileAsksForAnUpgrade() {
    assertRefused(
        "format version 9, and this library reads up to 1. Upgrade",
        () -> load(edited("\"format_version\":1", "\"format_version\":9")));
    assertRefused(
        "holds a tagger, not a classifier. Upgrade",
        () -> load(editedWithoutItsChecksum(":\"classifier\"", ":\"tagger\"")));
  }

  @Test
  public void theOtherKindNamesItsClass() {
    assertRefused("Open it with Classifier", () -> Corrector.fromBuffer(ByteBuffer.wrap(content)));
    byte[] disguised = editedWithoutItsChecksum(":\"classifier\"", ":\"corrector\"");
    assertRefused(
        "not those of a corrector", () -> Corrector.fromBuffer(ByteBuffer.wrap(disguised)));
    assertRefused(
        "Open it with Corrector",
        () -> Classifier.fromFile(Cases.file(Cases.CORRECTOR), runtime));
  }

  @Test
  public void labelsCanBeEditedOnlyWithoutTheirChecksum() {
    assertRefused(
        "labels or settings have changed", () -> load(edited("\"__proto__\"", "\"sky\"")));
    try (Classifier classifier = load(editedWithoutItsChecksum("\"__proto__\"", "\"sky\""))) {
      assertTrue(classifier.getLabels().contains("sky"));
    }
    assertRefused(
        "one label for each score", () -> load(editedWithoutItsChecksum("\"__proto__\",", "")));
    assertRefused("no valid labels", () -> load(editedWithoutItsChecksum("\"__proto__\"", "7")));
  }

  @Test
  public void theThresholdCanBeEdited() {
    String old = new String(content, ISO_8859_1).replaceAll("(?s).*(\"threshold\":[^,]*).*", "$1");
    try (Classifier classifier = load(edited(old, "\"threshold\":2"))) {
      assertEquals(2, classifier.getThreshold(), 0);
      assertFalse(classifier.classify(TEXT).isSure());
    }
    for (String bad : new String[] {"\"\"", "8.8", "-1"}) {
      assertRefused("no valid threshold", () -> load(edited(old, "\"threshold\":" + bad)));
    }
    assertRefused("is damaged", () -> load(edited(old, "\"threshold\":0n8")));
  }

  @Test
  public void aFileThatAnotherToolHasSavedMustBeExportedAgain() {
    File moved = Cases.file("moved.bin");
    assertRefused("another tool has saved it", () -> Classifier.fromFile(moved));
    Classifier.fromFile(moved, ModelRuntime.STOCK).close();
  }

  @Test
  public void aRuntimesRefusalIsPassedOn() {
    assertRefused(
        "Upgrade the runtime",
        () -> load(editedWithoutItsChecksum("\"ops\":\"custom\"", "\"ops\":\"other\"")));
  }

  @Test
  public void otherFilesAreRefused() throws IOException {
    assertRefused(
        "has no 'ondevice' metadata",
        () -> load(edited("ondevice", "somebody", "format_version", "other")));
    assertRefused("not a TFLite or ONNX model", () -> load(new byte[0]));
    assertRefused(
        "conv.keras is damaged, or is not a TFLite or ONNX model",
        () -> Classifier.fromFile(new File("build/released/0.3.0/conv.keras")));
    assertRefused("Check the path", () -> Classifier.fromFile(Cases.file("absent")));
    assertRefused("Check the path", () -> Classifier.fromFile(folder.getRoot()));
    File film = folder.newFile();
    try (RandomAccessFile sparse = new RandomAccessFile(film, "rw")) {
      sparse.setLength(3_000_000_000L);
    }
    assertRefused("the limit for a model", () -> Classifier.fromFile(film));
  }

  /** The engine runs a file that has lost only what it does not read. */
  @Test
  public void aCutFileIsRefusedOrHarmless() {
    Random random = new Random(0);
    for (int i = 0; i < 200; i++) {
      byte[] cut = Arrays.copyOf(content, i < 50 ? i : random.nextInt(content.length));
      try (Classifier classifier = load(cut)) {
        assertEquals(ModelRuntime.ENGINE, classifier.getRuntime());
        assertEquals(score, classifier.classify(TEXT).getScore(), 0);
      } catch (OndeviceException error) {
        assertTrue(error.getMessage(), error.getMessage().contains("The buffer"));
      }
    }
  }

  @Test
  public void theEngineRefusesWhatItCannotRun() throws JSONException {
    for (JSONObject refused : Cases.<JSONObject>list(Cases.PYTHON.getJSONArray("refused"))) {
      File file = Cases.file(refused.getString("file"));
      assertRefused(file.getName(), () -> Classifier.fromFile(file, ModelRuntime.ENGINE));
    }
    File old = Cases.file("0.3.0-conv-int8-builtin" + suffix);
    assertRefused(
        "export its model.keras again. Or load it with ModelRuntime.AUTO.",
        () -> Classifier.fromFile(old, ModelRuntime.ENGINE));
  }

  /** A model that was refused, closed or forgotten is finalized without a crash. */
  @Test
  public void collectingModelsHarmsNoOther() {
    try (Classifier kept = load(content)) {
      assertRefused("The buffer", () -> load(new byte[0]));
      load(content).close();
      Classifier.fromBuffer(ByteBuffer.wrap(content), ModelRuntime.ENGINE);
      System.gc();
      System.runFinalization();
      assertEquals(score, kept.classify(TEXT).getScore(), 0);
    }
  }

  /** The engine checks only what it reads, and ONNX's producer name is under no checksum. */
  @Test
  public void aChangedByteIsRefusedOrHarmless() {
    Random random = new Random(0);
    int refused = 0;
    for (int i = 0; i < 300; i++) {
      int end = content.length;
      int[] places = {random.nextInt(500), random.nextInt(end), random.nextInt(end - 900, end)};
      byte[] changed = content.clone();
      changed[places[i % 3]] ^= (byte) random.nextInt(1, 256);
      try (Classifier classifier = load(changed)) {
        assertEquals(score, classifier.classify(TEXT).getScore(), 0);
      } catch (OndeviceException error) {
        refused++;
      }
    }
    assertTrue(refused + " were refused", refused > (runtime == ModelRuntime.STOCK ? 270 : 30));
  }
}
