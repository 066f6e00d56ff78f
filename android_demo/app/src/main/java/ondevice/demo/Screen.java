package ondevice.demo;

import java.util.concurrent.Executor;
import ondevice.android.Classifier;
import ondevice.android.Corrector;
import ondevice.android.OndeviceException;

/**
 * The screen's logic. It is called on the main thread, runs the models on a worker, and outlives
 * the Activity when that is rotated.
 */
final class Screen {
  interface Loader {
    Classifier classifier();

    Corrector corrector();
  }

  interface Display {
    void show(Analysis analysis);

    void showError(String message);
  }

  private final Loader loader;
  private final Executor worker;
  private final Executor main;

  // The worker's, loaded when they are first needed.
  private Classifier classifier;
  private Corrector corrector;

  // The main thread's.
  private Display display;
  private Job waiting;
  private boolean busy;

  /** {@code worker} must run one task at a time. */
  Screen(Loader loader, Executor worker, Executor main) {
    this.loader = loader;
    this.worker = worker;
    this.main = main;
  }

  void attach(Display display) {
    this.display = display;
  }

  void detach() {
    display = null;
  }

  /** While the worker is busy only the newest text waits, so typing never builds up a queue. */
  void update(String text, boolean correcting) {
    waiting = new Job(text, correcting);
    startWaiting();
  }

  private void startWaiting() {
    if (!busy && waiting != null) {
      Job job = waiting;
      waiting = null;
      busy = true;
      worker.execute(job);
    }
  }

  /** The worker closes the models after its present text. Nothing more is shown or started. */
  void close() {
    display = null;
    waiting = null;
    worker.execute(
        new Runnable() {
          @Override
          public void run() {
            if (classifier != null) {
              classifier.close();
            }
            if (corrector != null) {
              corrector.close();
            }
          }
        });
  }

  private final class Job implements Runnable {
    private final String text;
    private final boolean correcting;
    private Analysis analysis;
    private String error;

    Job(String text, boolean correcting) {
      this.text = text;
      this.correcting = correcting;
    }

    @Override
    public void run() {
      try {
        if (classifier == null) {
          classifier = loader.classifier();
        }
        if (correcting && corrector == null) {
          corrector = loader.corrector();
        }
        analysis = new Analysis(text, classifier, correcting ? corrector : null);
      } catch (OndeviceException failure) {
        error = failure.getMessage();
      }
      main.execute(
          new Runnable() {
            @Override
            public void run() {
              deliver();
            }
          });
    }

    private void deliver() {
      if (display != null && analysis != null) {
        display.show(analysis);
      } else if (display != null) {
        display.showError(error);
      }
      busy = false;
      startWaiting();
    }
  }
}
