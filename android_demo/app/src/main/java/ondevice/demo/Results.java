package ondevice.demo;

import android.app.Activity;
import android.graphics.Color;
import android.graphics.Typeface;
import android.text.SpannableStringBuilder;
import android.text.Spanned;
import android.text.style.BackgroundColorSpan;
import android.text.style.RelativeSizeSpan;
import android.view.View;
import android.view.ViewGroup;
import android.widget.Button;
import android.widget.EditText;
import android.widget.ProgressBar;
import android.widget.TextView;
import java.util.List;
import ondevice.android.Alternative;
import ondevice.android.Prediction;
import ondevice.android.Slot;
import ondevice.android.Word;
import ondevice.android.WordWeight;

/** Draws an {@link Analysis} below the text box. */
final class Results implements Screen.Display {
  private static final int STRONGEST_ALPHA = 150;
  private static final int SLOT_COLOUR = Color.argb(70, 90, 120, 240);

  private final Activity activity;
  private final EditText box;
  private final ViewGroup bars;
  private final TextView notice;
  private final TextView corrected;
  private final TextView slots;
  private final TextView weightsTitle;
  private final TextView weights;
  private final ViewGroup suggestions;
  private final TextView costs;

  Results(Activity activity) {
    this.activity = activity;
    box = activity.findViewById(R.id.box);
    bars = activity.findViewById(R.id.bars);
    notice = activity.findViewById(R.id.notice);
    corrected = activity.findViewById(R.id.corrected);
    slots = activity.findViewById(R.id.slots);
    weightsTitle = activity.findViewById(R.id.weights_title);
    weights = activity.findViewById(R.id.weights);
    suggestions = activity.findViewById(R.id.suggestions);
    costs = activity.findViewById(R.id.costs);
  }

  @Override
  public void show(Analysis analysis) {
    clear(analysis.isUnsure() ? activity.getString(R.string.unsure) : "");
    for (Prediction prediction : analysis.bars) {
      addBar(prediction, analysis.sureLabels.contains(prediction));
    }
    if (!analysis.slots.isEmpty()) {
      fill(slots, marked(analysis.typed, analysis.slots));
    }
    if (!analysis.weights.isEmpty()) {
      fill(weightsTitle, activity.getString(R.string.weights, analysis.bars.get(0).getLabel()));
      fill(weights, coloured(analysis.weights));
    }
    for (Word word : analysis.suggestions) {
      addSuggestion(word, analysis.typed);
    }
    costs.setText(describe(R.string.classifier_cost, analysis.classifierCost));
    if (analysis.correctorCost != null) {
      fill(corrected, analysis.corrected);
      costs.append("\n" + describe(R.string.corrector_cost, analysis.correctorCost));
    }
  }

  @Override
  public void showError(String message) {
    clear(message);
  }

  private void clear(String message) {
    bars.removeAllViews();
    suggestions.removeAllViews();
    fill(corrected, "");
    fill(slots, "");
    fill(weightsTitle, "");
    fill(weights, "");
    costs.setText("");
    notice.setText(message);
  }

  private static void fill(TextView view, CharSequence text) {
    view.setText(text);
    view.setVisibility(text.length() > 0 ? View.VISIBLE : View.GONE);
  }

  /** The text with each slot on a colour, and its name and value behind it in small letters. */
  private static CharSequence marked(String typed, List<Slot> found) {
    SpannableStringBuilder text = new SpannableStringBuilder();
    int done = 0;
    for (Slot slot : found) {
      int start = text.append(typed, done, slot.getStart()).length();
      String meaning = slot.getName() + (slot.getValue() == null ? "" : " = " + slot.getValue());
      text.append(slot.getText())
          .append("\u00A0" + meaning, new RelativeSizeSpan(0.7f), Spanned.SPAN_EXCLUSIVE_EXCLUSIVE);
      BackgroundColorSpan colour = new BackgroundColorSpan(SLOT_COLOUR);
      text.setSpan(colour, start, text.length(), Spanned.SPAN_EXCLUSIVE_EXCLUSIVE);
      done = slot.getEnd();
    }
    return text.append(typed, done, typed.length());
  }

  /** Each word with its weight, on green where it speaks for the label and on red where against. */
  private CharSequence coloured(List<WordWeight> words) {
    float full = 1;
    for (WordWeight word : words) {
      full = Math.max(full, Math.abs(word.getWeight()));
    }
    SpannableStringBuilder text = new SpannableStringBuilder();
    for (WordWeight word : words) {
      float weight = word.getWeight();
      int alpha = Math.round(STRONGEST_ALPHA * Math.abs(weight) / full);
      int colour = weight > 0 ? Color.argb(alpha, 26, 152, 80) : Color.argb(alpha, 215, 48, 39);
      float rounded = Math.round(10 * weight) / 10f; // Formatting alone would show -0.0.
      String shown = activity.getString(R.string.weight, word.getText(), rounded);
      text.append(shown, new BackgroundColorSpan(colour), Spanned.SPAN_EXCLUSIVE_EXCLUSIVE);
      text.append(' ');
    }
    return text;
  }

  private String describe(int format, Analysis.Cost cost) {
    return activity.getString(format, cost.milliseconds, cost.kilobytes);
  }

  private View addRow(int layout, ViewGroup parent) {
    View row = activity.getLayoutInflater().inflate(layout, parent, false);
    parent.addView(row);
    return row;
  }

  private void addBar(Prediction prediction, boolean sure) {
    View row = addRow(R.layout.bar, bars);
    int percent = Math.round(100 * prediction.getScore());
    TextView label = row.findViewById(R.id.label);
    label.setText(prediction.getLabel());
    label.setTypeface(sure ? Typeface.DEFAULT_BOLD : Typeface.DEFAULT);
    row.<ProgressBar>findViewById(R.id.score).setProgress(percent);
    row.<TextView>findViewById(R.id.percent).setText(activity.getString(R.string.percent, percent));
  }

  private void addSuggestion(final Word word, final String typed) {
    ViewGroup row = addRow(R.layout.suggestion, suggestions).findViewById(R.id.choices);
    row.<TextView>findViewById(R.id.typed).setText(word.getText());
    for (final Alternative choice : Analysis.choices(word)) {
      Button button = new Button(activity);
      int percent = Math.round(100 * choice.getProbability());
      button.setAllCaps(false);
      button.setText(activity.getString(R.string.alternative, choice.getText(), percent));
      button.setOnClickListener(
          new View.OnClickListener() {
            @Override
            public void onClick(View view) {
              if (typed.contentEquals(box.getText())) { // Otherwise the span is out of date.
                box.getText().replace(word.getStart(), word.getEnd(), choice.getText());
              }
            }
          });
      row.addView(button);
    }
  }
}
