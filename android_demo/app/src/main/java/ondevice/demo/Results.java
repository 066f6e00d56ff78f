package ondevice.demo;

import android.app.Activity;
import android.graphics.Typeface;
import android.view.View;
import android.view.ViewGroup;
import android.widget.Button;
import android.widget.EditText;
import android.widget.ProgressBar;
import android.widget.TextView;
import ondevice.android.Alternative;
import ondevice.android.Prediction;
import ondevice.android.Word;

/** Draws an {@link Analysis} below the text box. */
final class Results implements Screen.Display {
  private final Activity activity;
  private final EditText box;
  private final ViewGroup bars;
  private final TextView notice;
  private final TextView corrected;
  private final ViewGroup suggestions;
  private final TextView costs;

  Results(Activity activity) {
    this.activity = activity;
    box = activity.findViewById(R.id.box);
    bars = activity.findViewById(R.id.bars);
    notice = activity.findViewById(R.id.notice);
    corrected = activity.findViewById(R.id.corrected);
    suggestions = activity.findViewById(R.id.suggestions);
    costs = activity.findViewById(R.id.costs);
  }

  @Override
  public void show(Analysis analysis) {
    clear(analysis.isUnsure() ? activity.getString(R.string.unsure) : "");
    for (Prediction prediction : analysis.bars) {
      addBar(prediction, analysis.sureLabels.contains(prediction));
    }
    for (Word word : analysis.suggestions) {
      addSuggestion(word, analysis.typed);
    }
    costs.setText(describe(R.string.classifier_cost, analysis.classifierCost));
    if (analysis.correctorCost != null) {
      corrected.setText(analysis.corrected);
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
    corrected.setText("");
    costs.setText("");
    notice.setText(message);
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
