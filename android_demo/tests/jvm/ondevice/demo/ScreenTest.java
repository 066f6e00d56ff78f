package ondevice.demo;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertNull;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.stream.IntStream;
import ondevice.android.Cases;
import ondevice.android.Classifier;
import ondevice.android.Corrector;
import ondevice.android.Explanation;
import ondevice.android.Word;
import org.junit.After;
import org.junit.Before;
import org.junit.Test;

/** The screen's logic on the real models, with both of its threads stepped by hand. */
public final class ScreenTest implements Screen.Loader, Screen.Display {
  private final Queue<Runnable> worker = new ArrayDeque<>();
  private final Queue<Runnable> main = new ArrayDeque<>();
  private final Screen screen = new Screen(this, worker::add, main::add);
  private final List<Analysis> shown = new ArrayList<>();
  private final List<String> errors = new ArrayList<>();
  private final List<Classifier> loaded = new ArrayList<>();
  private String classifierName = Cases.CLASSIFIER;
  private String correctorName = Cases.CORRECTOR;

  @Override
  public Classifier classifier() {
    loaded.add(Classifier.fromFile(Cases.file(classifierName)));
    return loaded.get(loaded.size() - 1);
  }

  @Override
  public Corrector corrector() {
    return Corrector.fromFile(Cases.file(correctorName));
  }

  @Override
  public void show(Analysis analysis) {
    shown.add(analysis);
  }

  @Override
  public void showError(String message) {
    errors.add(message);
  }

  @Before
  public void open() {
    screen.attach(this);
  }

  @After
  public void close() {
    screen.close();
    settle();
  }

  private void settle() {
    while (!worker.isEmpty() || !main.isEmpty()) {
      (worker.isEmpty() ? main : worker).remove().run();
    }
  }

  private Analysis type(String text, boolean correcting) {
    screen.update(text, correcting);
    settle();
    return shown.get(shown.size() - 1);
  }

  @Test
  public void theClassifierReadsTheCorrectedText() {
    Analysis on = type("what is teh weatehr like ", true);
    assertEquals("what is the weather like ", on.corrected);
    assertEquals(List.of("teh", "weatehr"), on.suggestions.stream().map(Word::getText).toList());
    assertEquals("the", Analysis.choices(on.suggestions.get(0)).get(0).getText());
    for (Word word : on.suggestions) {
      assertTrue(Analysis.choices(word).stream().allMatch(one -> one.getProbability() >= 0.01));
    }
    assertEquals(5, on.bars.size());
    Explanation direct = loaded.get(0).explain(on.corrected);
    assertEquals(direct.getLabel(), on.bars.get(0).getLabel());
    assertEquals(direct.getWords().toString(), on.weights.toString());
    assertEquals(type(on.corrected, false).bars.toString(), on.bars.toString());
    assertEquals(Cases.file(correctorName).length() / 1000.0, on.correctorCost.kilobytes, 1);
    assertEquals(Cases.file(classifierName).length() / 1000.0, on.classifierCost.kilobytes, 1);
  }

  @Test
  public void theSwitchTurnsTheCorrectorOff() {
    Analysis off = type("what is teh weatehr like ", false);
    assertEquals(off.typed, off.corrected);
    assertEquals(List.of(), off.suggestions);
    assertNull(off.correctorCost);
  }

  @Test
  public void theHalfTypedLastWordIsLeftAlone() {
    assertEquals("what is the weatehr", type("what is teh weatehr", true).corrected);
    assertEquals("what is the weatehr'", type("what is teh weatehr'", true).corrected);
    assertEquals("what is the weather?", type("what is teh weatehr?", true).corrected);
  }

  @Test
  public void aBlankTextHasNoLabels() {
    Analysis blank = type(" \n", true);
    assertEquals(List.of(), blank.bars);
    assertEquals(List.of(), blank.weights);
    assertFalse(blank.isUnsure());
  }

  @Test
  public void aStockRuntimeGivesLabelsWithoutWeights() {
    classifierName = "0.3.0-conv-int8-builtin.tflite";
    Analysis old = type("play some jazz", false);
    assertEquals(5, old.bars.size());
    assertEquals(List.of(), old.weights);
  }

  @Test
  public void aMultiLabelModelIsSureOfSeveralBars() {
    classifierName = "multi-int8-builtin.tflite";
    Analysis several =
        IntStream.range(0, 5000)
            .mapToObj(number -> type(Integer.toString(number * 7919, 36), false))
            .filter(analysis -> analysis.sureLabels.size() > 1)
            .findFirst()
            .orElseThrow();
    assertEquals(several.bars.subList(0, several.sureLabels.size()), several.sureLabels);
  }

  @Test
  public void modelsRunOnlyOnTheWorkerAndFastTypingSkipsToTheNewestText() {
    for (String text : List.of("p", "pl", "pla", "play")) {
      screen.update(text, true);
    }
    assertEquals(List.of(), loaded);
    worker.remove().run();
    assertEquals(List.of(), shown);
    settle();
    assertEquals(List.of("p", "play"), shown.stream().map(analysis -> analysis.typed).toList());
    assertEquals(1, loaded.size());
  }

  @Test
  public void aDetachedDisplayIsNotDrawnOn() {
    screen.update("play", true);
    screen.detach();
    settle();
    assertEquals(List.of(), shown);
    screen.attach(this);
    assertEquals("play jazz", type("play jazz", true).typed);
    assertEquals(1, loaded.size());
  }

  @Test
  public void closingMidCallShowsNothingAndFreesTheModels() {
    screen.update("play", true);
    screen.update("play jazz", true);
    close();
    assertEquals(List.of(), shown);
    assertThrows(IllegalStateException.class, () -> loaded.get(0).classify(""));
  }

  @Test
  public void aWrongCorrectorIsReportedAndCanBeSwitchedOff() {
    correctorName = classifierName;
    screen.update("play jazz", true);
    settle();
    assertTrue(errors.get(0), errors.get(0).contains("not a corrector"));
    assertEquals(5, type("play some jazz", false).bars.size());
  }

  @Test
  public void typosChangeSomeWordsAndNothingElse() {
    String text = "👍🏽 please call me at 10 about the cafe\u0301 𐐨𐐩𐐪𐐫 today";
    String[] words = text.split(" ");
    for (int seed = 0; seed < 200; seed++) {
      String typed = Typos.add(text, new Random(seed));
      String[] found = typed.split(" ");
      assertEquals(words.length, found.length);
      int changed = 0;
      for (int i = 0; i < words.length; i++) {
        changed += words[i].equals(found[i]) ? 0 : 1;
        assertEquals(words[i].codePointAt(0), found[i].codePointAt(0));
      }
      assertEquals(typed, 3, changed);
      assertEquals(typed, !found[found.length - 1].equals("today"), typed.endsWith(" "));
      assertTrue(typed, typed.contains("e\u0301"));
      assertTrue(typed.codePoints().noneMatch(c -> Character.getType(c) == Character.SURROGATE));
    }
    assertEquals("a 12 👍", Typos.add("a 12 👍", new Random(0)));
    assertEquals("", Typos.add("", new Random(0)));
  }
}
