/* How well each candidate explains a typed word, as in ondevice/corrector/error_model.py. */
#include <math.h>

#include "scoring.h"

static int trigram_cost(const ondevice_corrector *model, int kind, const spelling *word, int at) {
  const int base = model->trigram_base;
  int row = 0;
  for (int i = -1; i <= 1; i++) row = row * base + smaller(word->padded[MARGIN + at + i], base - 1);
  return model->trigrams[kind][row];
}

static float align(const ondevice_corrector *model, const spelling *typed, const double *added,
                   const spelling *meant) {
  const uint8_t *a = typed->padded + MARGIN - 1, *b = meant->padded + MARGIN - 1; /* from 1 */
  const double swap = model->chances[model->replacements[0]];
  double table[LETTERS + 1][LETTERS + 1];
  table[0][0] = 1;
  for (int j = 1; j <= typed->length; j++) table[0][j] = table[0][j - 1] * added[j - 1];
  for (int i = 1; i <= meant->length; i++) {
    const uint8_t *replaced = model->replacements + b[i] * model->vocabulary.kinds;
    const double dropped = model->chances[trigram_cost(model, DROPPED, meant, i - 1)];
    double cell = table[i][0] = table[i - 1][0] * dropped;
    for (int j = 1; j <= typed->length; j++) {
      double sum = table[i - 1][j] * dropped + table[i - 1][j - 1] * model->chances[replaced[a[j]]];
      /* Before the first letter is a 0, which equals no letter. */
      if ((a[j - 1] == b[i]) & (a[j] == b[i - 1])) sum += table[i - 2][j - 2] * swap;
      table[i][j] = cell = sum + cell * added[j - 1];
    }
  }
  return logf((float)(table[meant->length][typed->length] + 1e-15));
}

float od_likeness(const ondevice_corrector *model, const spelling *word) {
  int cost = 0;
  for (int i = 0; i < word->length; i++) cost += trigram_cost(model, FOLLOWS, word, i);
  return (float)cost / -20;
}

void od_search(od_state *state, od_typed *word) {
  const ondevice_corrector *model = state->model;
  double added[LETTERS];
  if (word->searched) return;
  word->searched = 1;
  od_shortlist(state, word);
  for (int i = 0; i < word->name.length; i++) {
    added[i] = model->chances[trigram_cost(model, ADDED, &word->name, i)];
  }
  word->best = RULED_OUT;
  /* In a loop of their own, these reads from all over the vocabulary overlap. */
  for (int i = 0; i < SHORTLIST; i++) {
    const int id = smaller(word->candidates[i], model->vocabulary.size - 1);
    od_letters(&model->vocabulary, id, &word->meant[i]);
  }
  for (int i = 0; i < SHORTLIST; i++) {
    const int id = smaller(word->candidates[i], model->vocabulary.size - 1);
    word->aligned[i] = align(model, &word->name, added, &word->meant[i]);
    word->best = fmaxf(word->best, word->aligned[i] + log_frequency(model, id));
  }
}
