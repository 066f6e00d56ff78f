/* What the judge asks of the error model and of the reader, and the arithmetic that they share. */
#ifndef ONDEVICE_SCORING_H
#define ONDEVICE_SCORING_H

#include "corrector.h"

typedef ondevice_corrector_state od_state;

static inline float log_frequency(const ondevice_corrector *model, int id) {
  return -0.1f * model->vocabulary.rarity[id];
}

static inline void dense(const od_state *state, const od_dense *layer, float *x, float *y) {
  state->model->kernels->dense(layer, 1, &x, &y);
}

/* Four at a time, which a compiler makes one instruction. Every width here is a multiple of 4. */
static inline void relu(float *x, int count) {
  for (; count >= 4; count -= 4, x += 4) {
    for (int i = 0; i < 4; i++) x[i] = x[i] > 0 ? x[i] : 0;
  }
}

/* In four running sums, which a compiler may keep in one vector. */
static inline float dot(const float *x, const float *y, int count) {
  float sums[4] = {0};
  for (; count >= 4; count -= 4, x += 4, y += 4) {
    for (int i = 0; i < 4; i++) sums[i] += x[i] * y[i];
  }
  while (count-- > 0) sums[0] += x[count] * y[count];
  return sums[0] + sums[1] + sums[2] + sums[3];
}

/* The log-probability of a string as a new word. */
float od_likeness(const ondevice_corrector *model, const spelling *word);

/* Gives a word its `candidates`, `meant`, `aligned` and `best`, unless it has them. */
void od_search(od_state *state, od_typed *word);

/* Gives each word its `embedding`, and each spellable one its `expected`. */
void od_read_context(od_state *state, const uint8_t *text);

void od_embed_word(const od_state *state, int id, float *embedding);

/* The reader's input for the place of the word `own`, after which the words go on from
 * `right`. If `side` is -1 or 1, `half` is its nearest neighbour on that side. */
void od_surround(const od_state *state, int own, int right, const float *half, int side, float *x);

/* Runs the reader on the first `count` rows of `state->layers[0]`. */
void od_expect(od_state *state, int count, float *const *expected);

/* The log of how much likelier a word is where `expected` was read than in general. */
float od_fit(const ondevice_corrector *model, int id, const float *expected);

#endif
