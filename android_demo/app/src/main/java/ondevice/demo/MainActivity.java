package ondevice.demo;

import android.app.Activity;
import android.content.Context;
import android.os.Bundle;
import android.os.Handler;
import android.os.Looper;
import android.text.Editable;
import android.text.TextWatcher;
import android.view.View;
import android.widget.CompoundButton;
import android.widget.EditText;
import java.util.Random;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import ondevice.android.Classifier;
import ondevice.android.Corrector;

/** Connects the widgets to a {@link Screen}. Listeners are not lambdas, which dx cannot lower. */
public final class MainActivity extends Activity
    implements TextWatcher, CompoundButton.OnCheckedChangeListener, View.OnClickListener {
  static final Executor WORKER = Executors.newSingleThreadExecutor();

  private Screen screen;
  private EditText box;
  private CompoundButton correcting;

  private static final class Assets implements Screen.Loader {
    private final Context application;

    Assets(Context application) {
      this.application = application;
    }

    @Override
    public Classifier classifier() {
      return Classifier.fromAsset(application, "classifier.model");
    }

    @Override
    public Corrector corrector() {
      return Corrector.fromAsset(application, "corrector.model");
    }
  }

  private static final class MainThread implements Executor {
    private final Handler handler = new Handler(Looper.getMainLooper());

    @Override
    public void execute(Runnable task) {
      handler.post(task);
    }
  }

  @Override
  protected void onCreate(Bundle saved) {
    super.onCreate(saved);
    setContentView(R.layout.main);
    box = findViewById(R.id.box);
    correcting = findViewById(R.id.correcting);
    screen = (Screen) getLastNonConfigurationInstance();
    if (screen == null) {
      screen = new Screen(new Assets(getApplicationContext()), WORKER, new MainThread());
    }
    screen.attach(new Results(this));
  }

  /** By now the box and the switch have their saved state back. */
  @Override
  protected void onPostCreate(Bundle saved) {
    super.onPostCreate(saved);
    box.addTextChangedListener(this);
    correcting.setOnCheckedChangeListener(this);
    findViewById(R.id.add_typos).setOnClickListener(this);
    update();
  }

  @Override
  public Object onRetainNonConfigurationInstance() {
    return screen;
  }

  @Override
  protected void onDestroy() {
    box.removeTextChangedListener(this);
    if (isChangingConfigurations()) {
      screen.detach();
    } else {
      screen.close();
    }
    super.onDestroy();
  }

  private void update() {
    screen.update(box.getText().toString(), correcting.isChecked());
  }

  @Override
  public void onClick(View addTypos) {
    box.setText(Typos.add(box.getText().toString(), new Random()));
    box.setSelection(box.length());
  }

  @Override
  public void onCheckedChanged(CompoundButton button, boolean checked) {
    update();
  }

  @Override
  public void afterTextChanged(Editable text) {
    update();
  }

  @Override
  public void beforeTextChanged(CharSequence text, int start, int count, int after) {}

  @Override
  public void onTextChanged(CharSequence text, int start, int before, int count) {}
}
