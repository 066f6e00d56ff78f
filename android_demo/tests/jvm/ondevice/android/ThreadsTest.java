package ondevice.android;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.UnaryOperator;
import org.junit.After;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/** Each thread checks every answer, until the model is closed under it. */
@RunWith(Parameterized.class)
public final class ThreadsTest {
  private static final int ROUNDS = 4;
  private static final List<String> TEXTS =
      List.of("wil it rian", "", "paly some jaz ".repeat(30), "trun off teh ligths");

  @Rule public final Timeout deadlock = Timeout.seconds(300);
  @Parameterized.Parameter(0) public ModelRuntime runtime;
  @Parameterized.Parameter(1) public String classifierName;
  @Parameterized.Parameter(2) public File correctorFile;
  private final ExecutorService threads = Executors.newFixedThreadPool(TEXTS.size());

  @Parameterized.Parameters(name = "{0} {1}")
  public static Object[][] flavours() {
    String released = "build/released/0.3.0/corrector-int8-custom";
    return new Object[][] {
      {ModelRuntime.ENGINE, Cases.CLASSIFIER, Cases.file(Cases.CORRECTOR)},
      {ModelRuntime.STOCK, "conv-int8-custom.tflite", new File(released + ".tflite")},
      {ModelRuntime.STOCK, "conv-int8-custom.onnx", new File(released + ".onnx")}
    };
  }

  @After
  public void stop() {
    threads.shutdownNow();
  }

  @Test
  public void aClassifierIsSharedAndClosedMidCall() throws Exception {
    for (int round = 0; round < ROUNDS; round++) {
      Classifier classifier = Classifier.fromFile(Cases.file(classifierName), runtime);
      boolean explaining = runtime == ModelRuntime.ENGINE && round % 2 == 1;
      race(
          text ->
              (explaining ? classifier.explain(text) : classifier.classify(text).getRanking()) + "",
          classifier::close);
    }
  }

  @Test
  public void aCorrectorIsSharedAndClosedMidCall() throws Exception {
    for (int round = 0; round < ROUNDS; round++) {
      Corrector corrector = Corrector.fromFile(correctorFile, runtime);
      race(text -> corrector.correct(text).getWords().toString(), corrector::close);
    }
  }

  private void race(UnaryOperator<String> model, Runnable close) throws InterruptedException {
    List<String> alone = TEXTS.stream().map(model).toList();
    CountDownLatch underWay = new CountDownLatch(TEXTS.size());
    List<Future<?>> callers = new ArrayList<>();
    for (int thread = 0; thread < TEXTS.size(); thread++) {
      int first = thread;
      callers.add(
          threads.submit(
              () -> {
                for (int i = first; ; i++) {
                  if (i == first + 1) {
                    underWay.countDown();
                  }
                  int which = i % TEXTS.size();
                  assertEquals(alone.get(which), model.apply(TEXTS.get(which)));
                }
              }));
    }
    underWay.await();
    close.run();
    close.run();
    for (Future<?> caller : callers) {
      Throwable end = assertThrows(ExecutionException.class, caller::get).getCause();
      assertTrue(end.toString(), end instanceof IllegalStateException);
      assertTrue(end.getMessage().contains("has been closed"));
    }
  }
}
