/* The reader, which says what belongs in a word's place, as in ondevice/corrector/scorers.py. */
#include <string.h>

#include "scoring.h"

enum { RARE_ROW, UNKNOWN_ROW, POSSESSIVE_ROW };

static void word_vector(const ondevice_corrector *model, int id, float *restrict vector) {
  const int row = model->rows[id];
  const uint8_t *restrict codes = model->codes + row * (VECTOR / 2);
  const float scale = (float)model->scales[row] / 512;
  uint8_t levels[VECTOR];
  for (int first = 0; first <= 8; first += 8) { /* Two runs of 16, which a compiler vectorizes. */
    uint8_t run[16], *to = levels + 2 * first;
    memcpy(run, codes + first, sizeof run);
    for (int i = 0; i < 16; i++) to[2 * i] = run[i] >> 4, to[2 * i + 1] = run[i] & 15;
  }
  for (int i = 0; i < VECTOR; i++) vector[i] = ((float)levels[i] - 7.5f) * scale;
}

float od_fit(const ondevice_corrector *model, int id, const float *expected) {
  float vector[VECTOR];
  word_vector(model, id, vector);
  return dot(vector, expected, VECTOR);
}

static int table_row(int id) { return id < COMMON_WORDS ? id + BYTE_ROWS : RARE_ROW; }

static void embed(const od_state *state, int id, int row, float *embedding) {
  float vector[VECTOR];
  word_vector(state->model, id, vector);
  dense(state, &state->model->recall, vector, embedding);
  for (size_t i = 0; i < EMBEDDING; i++) {
    embedding[i] += od_weight(&state->model->table, (size_t)row, i);
  }
}

void od_embed_word(const od_state *state, int id, float *embedding) {
  embed(state, id, table_row(id), embedding);
}

static int guess(od_state *state, od_typed *word) {
  /* By the shape of one edit: it is a slip if fewer letters than this are lost. */
  static const uint8_t slip_limits[SHAPES] = {[1] = 2, [5] = 2, [6] = 2, [12] = 1};
  const od_vocabulary *v = &state->model->vocabulary;
  if (word->strange) od_search(state, word);
  int id = word->own < v->size ? word->own : word->twin;
  for (int i = 0, wanted = id == v->size && word->strange; wanted && i < SHORTLIST; i++) {
    if (word->candidates[i] >= id) continue;
    float pairs[PAIRS], counts[COUNTS];
    const int shape = compare(&word->name, &word->meant[i], v->kinds, pairs, counts);
    if (counts[4] < slip_limits[shape]) id = word->candidates[i];
  }
  return id;
}

void od_surround(const od_state *state, int own, int right, const float *half, int side, float *x) {
  for (int direction = -1; direction <= 1; direction += 2) {
    int at = direction < 0 ? own - 1 : right;
    for (int step = 0; step < NEIGHBOURS / 2; step++) {
      float *to = x + (NEIGHBOURS / 2 + (direction < 0 ? -1 - step : step)) * EMBEDDING;
      const float *from = half;
      if (step > 0 || direction != side) {
        from = at >= 0 && at < state->count ? state->words[at].embedding : NULL;
        at += direction;
      }
      if (from) memcpy(to, from, EMBEDDING * sizeof *to);
      if (!from) memset(to, 0, EMBEDDING * sizeof *to);
    }
  }
  for (int i = 0; i < EMBEDDING; i++) {
    const float others = state->embedding_sum[i] - state->words[own].embedding[i];
    x[NEIGHBOURS * EMBEDDING + i] = others / (float)(state->count + 1);
  }
}

void od_expect(od_state *state, int count, float *const *expected) {
  const ondevice_corrector *model = state->model;
  float *x[OD_READINGS], *y[OD_READINGS];
  for (int i = 0; i < OD_READINGS; i++) x[i] = state->layers[0][i], y[i] = state->layers[1][i];
  model->kernels->dense(&model->mix, count, x, y);
  for (int i = 0; i < count; i++) relu(y[i], model->mix.columns);
  model->kernels->dense(&model->refine, count, y, x);
  for (int i = 0; i < count; i++) relu(x[i], model->refine.columns);
  model->kernels->dense(&model->expect, count, x, expected);
}

void od_read_context(od_state *state, const uint8_t *text) {
  memset(state->embedding_sum, 0, sizeof state->embedding_sum);
  for (od_typed *word = state->words; word < state->words + state->count; word++) {
    const int id = guess(state, word);
    int row = id < state->model->vocabulary.size ? table_row(id) : UNKNOWN_ROW;
    if (word->possessive) row = POSSESSIVE_ROW;
    if (!word->spellable) row = smaller(text[word->start], BYTE_ROWS - 1);
    embed(state, id, row, word->embedding);
    for (int i = 0; i < EMBEDDING; i++) state->embedding_sum[i] += word->embedding[i];
  }
  float *expected[OD_READINGS];
  for (int at = 0, waiting = 0; at < state->count; at++) {
    if (state->words[at].spellable) {
      od_surround(state, at, at + 1, NULL, 0, state->layers[0][waiting]);
      expected[waiting++] = state->words[at].expected;
    }
    if (waiting == OD_READINGS || at == state->count - 1) {
      od_expect(state, waiting, expected);
      waiting = 0;
    }
  }
}
