package ondevice.demo;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertNotSame;
import static org.junit.Assert.assertSame;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import android.content.res.Configuration;
import android.graphics.Color;
import android.text.Spanned;
import android.text.style.BackgroundColorSpan;
import android.view.View;
import android.view.ViewGroup;
import android.widget.CompoundButton;
import android.widget.EditText;
import android.widget.ProgressBar;
import android.widget.TextView;
import java.io.File;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import ondevice.android.Classification;
import ondevice.android.Classifier;
import ondevice.android.Explanation;
import ondevice.android.OndeviceException;
import ondevice.android.Slot;
import ondevice.android.WordWeight;
import org.junit.After;
import org.junit.Before;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.robolectric.Robolectric;
import org.robolectric.RobolectricTestRunner;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.android.controller.ActivityController;
import org.robolectric.annotation.Config;
import org.robolectric.annotation.ConscryptMode;
import org.robolectric.annotation.GraphicsMode;
import org.robolectric.shadows.ShadowLooper;

/** The real Activity, on the APK's own resources, models and engine, with no stock runtime. */
@RunWith(RobolectricTestRunner.class)
@Config(sdk = 35, qualifiers = "w360dp-h640dp-xhdpi")
@ConscryptMode(ConscryptMode.Mode.OFF)
@GraphicsMode(GraphicsMode.Mode.NATIVE)
public final class MainActivityTest {
  private ActivityController<MainActivity> app;
  private Classifier classifier;

  @Before
  public void launch() throws Exception {
    app = Robolectric.buildActivity(MainActivity.class).setup();
    classifier = Classifier.fromAsset(app.get(), "classifier.model");
    settle();
  }

  @After
  public void leave() throws Exception {
    classifier.close();
    app.close();
    settle();
  }

  /** One text can be on the worker, and one waiting for it. */
  private static void settle() throws Exception {
    for (int text = 0; text < 2; text++) {
      FutureTask<Void> marker = new FutureTask<>(() -> null);
      MainActivity.WORKER.execute(marker);
      marker.get(300, TimeUnit.SECONDS);
      ShadowLooper.idleMainLooper();
    }
  }

  private <T extends View> T view(int id) {
    return app.get().findViewById(id);
  }

  private String text(int id) {
    return this.<TextView>view(id).getText().toString();
  }

  private void type(String keys) throws Exception {
    for (char key : keys.toCharArray()) {
      this.<EditText>view(R.id.box).append(String.valueOf(key));
    }
    settle();
  }

  private View firstChoice() {
    return this.<ViewGroup>view(R.id.choices).getChildAt(1);
  }

  @Test
  public void typingShowsLabelsCorrectionsAndCosts() throws Exception {
    assertEquals(0, this.<ViewGroup>view(R.id.bars).getChildCount());
    type("what is teh weatehr");
    assertEquals("what is the weatehr", text(R.id.corrected));
    type(" like");
    assertEquals("what is the weather like", text(R.id.corrected));
    assertEquals(5, this.<ViewGroup>view(R.id.bars).getChildCount());
    Classification top = classifier.classify("what is the weather like");
    assertEquals(top.getLabel(), text(R.id.label));
    assertEquals(100 * top.getScore(), this.<ProgressBar>view(R.id.score).getProgress(), 0.5);
    assertEquals(2, this.<ViewGroup>view(R.id.suggestions).getChildCount());
    assertTrue(
        text(R.id.costs),
        text(R.id.costs).matches("Classifier: [\\d.]+ ms, [\\d,]+ kB\nCorrector: .* kB"));
  }

  @Test
  public void eachWordHasItsWeightAndColour() throws Exception {
    assertEquals(View.GONE, view(R.id.weights).getVisibility());
    type("will it rain tomorrow");
    Explanation explanation = classifier.explain("will it rain tomorrow");
    assertTrue(text(R.id.weights_title).endsWith(explanation.getLabel()));
    Spanned shown = (Spanned) this.<TextView>view(R.id.weights).getText();
    BackgroundColorSpan[] spans = shown.getSpans(0, shown.length(), BackgroundColorSpan.class);
    assertEquals(4, spans.length);
    for (int i = 0; i < spans.length; i++) {
      WordWeight word = explanation.getWords().get(i);
      int start = shown.getSpanStart(spans[i]);
      String[] parts = shown.toString().substring(start, shown.getSpanEnd(spans[i])).split("\u00A0");
      assertEquals(word.getText(), parts[1]);
      assertEquals(word.getWeight(), Double.parseDouble(parts[2]), 0.051);
      int colour = spans[i].getBackgroundColor();
      assertEquals(word.getWeight() > 0, Color.green(colour) > Color.red(colour));
    }
  }

  @Test
  public void slotsAreMarkedInTheTextAsItWasTyped() throws Exception {
    String typed = "👍 please set an alarm at the cafe\u0301 for six in the morning";
    type(typed);
    assertEquals(View.GONE, view(R.id.slots).getVisibility());
    File file = new File(System.getenv("CONFORMANCE"), "proseqo-none-builtin.onnx");
    try (Classifier tagger = Classifier.fromFile(file)) {
      new Results(app.get()).show(new Analysis(typed, tagger, null));
      List<Slot> slots = tagger.parse(typed).getSlots();
      assertTrue(slots.size() > 1);
      Spanned shown = (Spanned) this.<TextView>view(R.id.slots).getText();
      BackgroundColorSpan[] spans = shown.getSpans(0, shown.length(), BackgroundColorSpan.class);
      assertEquals(slots.size(), spans.length);
      StringBuilder plain = new StringBuilder(shown);
      for (int i = spans.length - 1; i >= 0; i--) {
        Slot slot = slots.get(i);
        int start = shown.getSpanStart(spans[i]);
        int end = shown.getSpanEnd(spans[i]);
        String value = slot.getValue() == null ? "" : " = " + slot.getValue();
        assertEquals(slot.getText() + "\u00A0" + slot.getName() + value, plain.substring(start, end));
        plain.replace(start, end, slot.getText());
      }
      assertEquals(typed, plain.toString());
    }
  }

  @Test
  public void notSureIsShownJustWhenTheClassifierIsNotSure() throws Exception {
    view(R.id.correcting).performClick();
    Set<String> notices = new HashSet<>();
    for (int number = 0; number < 200 && notices.size() < 2; number++) {
      String typed = Integer.toString(number * 7919, 36);
      this.<EditText>view(R.id.box).setText(typed);
      settle();
      assertEquals(classifier.classify(typed).isSure() ? "" : "Not sure", text(R.id.notice));
      notices.add(text(R.id.notice));
    }
    assertEquals(2, notices.size());
  }

  @Test
  public void aChoiceReplacesItsWordUnlessTheTextHasMovedOn() throws Exception {
    type("👍 what is teh time ");
    View stale = firstChoice();
    this.<EditText>view(R.id.box).getText().insert(0, "so ");
    stale.performClick();
    assertEquals("so 👍 what is teh time ", text(R.id.box));
    settle();
    firstChoice().performClick();
    assertEquals("so 👍 what is the time ", text(R.id.box));
  }

  @Test
  public void theSwitchAndTheButtonWork() throws Exception {
    type("will it rain tomorrow");
    view(R.id.add_typos).performClick();
    view(R.id.correcting).performClick();
    settle();
    assertNotEquals("will it rain tomorrow", text(R.id.box).trim());
    assertEquals("", text(R.id.corrected));
    assertFalse(text(R.id.costs).contains("Corrector"));
    assertEquals(5, this.<ViewGroup>view(R.id.bars).getChildCount());
  }

  @Test
  public void rotationKeepsTheTextTheSwitchAndTheModels() throws Exception {
    MainActivity upright = app.get();
    Object screen = upright.onRetainNonConfigurationInstance();
    view(R.id.correcting).performClick();
    this.<EditText>view(R.id.box).setText("play some jazz"); // Still on the worker as it turns.
    RuntimeEnvironment.setQualifiers("+land");
    app.configurationChange();
    settle();
    assertNotSame(upright, app.get());
    assertEquals(
        Configuration.ORIENTATION_LANDSCAPE,
        app.get().getResources().getConfiguration().orientation);
    assertSame(screen, app.get().onRetainNonConfigurationInstance());
    assertEquals("play some jazz", text(R.id.box));
    assertFalse(this.<CompoundButton>view(R.id.correcting).isChecked());
    assertEquals(classifier.classify("play some jazz").getLabel(), text(R.id.label));
  }

  @Test
  public void assetsThatAreAbsentStoredOrCompressedAreToldApart() {
    assertTrue(refusal("absent.tflite").contains("Put the file in src/main/assets"));
    assertTrue(refusal("runtime.txt").contains("not a TFLite or ONNX model"));
    assertTrue(refusal("corrector-notice.txt").contains("not a TFLite or ONNX model"));
  }

  private String refusal(String asset) {
    return assertThrows(OndeviceException.class, () -> Classifier.fromAsset(app.get(), asset))
        .getMessage();
  }
}
