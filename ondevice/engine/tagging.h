/* The tagger's network, from a text's words and its classes' scores to each word's logits. */
#ifndef ONDEVICE_TAGGING_H
#define ONDEVICE_TAGGING_H

#include "kernels.h"
#include "model.h"

/* Points to the taps of up to OD_CHUNK more words, and returns their count. */
static int next_taps(const od_tagger *tagger, od_tagging *state, const uint8_t *text,
                     od_reader *reader, size_t (*spans)[2], float *taps[OD_CHUNK]) {
  float *inputs[OD_CHUNK], *outputs[OD_CHUNK];
  int count = 0, new_words = 0, is_known, cues[OD_CHUNK];
  od_projection bits[OD_CHUNK];
  od_word word;
  state->cache.now++;
  for (; count < OD_CHUNK; count++) {
    if ((cues[new_words] = od_next_cued_word(tagger, text, reader, &word, spans[count])) < 0) break;
    word.padded[0] = cues[new_words]; /* The cache compares it, and hashes only the symbols. */
    taps[count] = od_cached(&state->cache, &word, &is_known);
    if (!taps[count]) taps[count] = state->spare_taps + count * tagger->taps.outputs;
    if (is_known) continue;
    word.padded[0] = 0;
    OD_KERNEL(od_project_word)(&word, &bits[new_words]);
    inputs[new_words] = state->narrowed + new_words * tagger->first.stride;
    outputs[new_words++] = taps[count];
  }
  bit_dense(&tagger->first, new_words, bits, inputs);
  for (int k = 0; k < new_words; k++) {
    normalize(&tagger->norm, inputs[k]);
    for (size_t cue = 0; cue < OD_CUES; cue++) {
      for (size_t i = 0; cues[k] >> cue & 1 && i < (size_t)tagger->cues.columns; i++) {
        inputs[k][i] += od_weight(&tagger->cues, cue, i);
      }
    }
  }
  dense(&tagger->taps, new_words, inputs, outputs);
  return count;
}

/* `dense` for rows that lie one after another, in `x` so many floats apart. */
static void dense_rows(const od_dense *layer, int rows, float *x, size_t stride, float *y) {
  float *inputs[OD_CHUNK], *outputs[OD_CHUNK];
  for (int count; rows > 0; rows -= count) {
    for (count = 0; count < rows && count < OD_CHUNK; count++, x += stride, y += layer->outputs) {
      inputs[count] = x, outputs[count] = y;
    }
    dense(layer, count, inputs, outputs);
  }
}

/* Fills the state's `spans` and `logits`, and returns the number of words. */
static int tag(ondevice_state *whole, od_reader reader) {
  const od_tagger *tagger = &whole->model->tagger;
  od_tagging *state = &whole->tagging;
  const uint8_t *const text = reader.at;
  const int stride = tagger->taps.part_stride;
  float *taps[OD_CHUNK], *from_classes = state->work[0], *answers = state->answers + stride;
  int words = 0;
  dense(&tagger->classes, 1, &whole->scores, &from_classes);
  memcpy(answers, from_classes, (size_t)stride * sizeof *answers);
  for (int count = OD_CHUNK; count == OD_CHUNK; words += count) {
    count = next_taps(tagger, state, text, &reader, state->spans + words, taps);
    for (int k = 0; k < count; k++, answers += stride) {
      for (int i = 0; i < stride; i += LANES) {
        const float *own = taps[k] + i;
        float *at = answers + i;
        save(at - stride, maximum(load(at - stride) + load(own + 2 * stride), splat(0)));
        save(at, load(at) + load(own + stride));
        save(at + stride, load(from_classes + i) + load(own));
      }
    }
  }
  if (words == 0) return 0;
  relu(answers - stride, stride);
  dense_rows(&tagger->gates, words, state->answers + stride, (size_t)stride, state->gates);
  const ptrdiff_t last = words - 1, row = tagger->gates.outputs;
  const ptrdiff_t width = (ptrdiff_t)od_state_width(tagger);
  lstm(&tagger->recurrent[0], words, state->gates, row, state->states, width, state->work);
  lstm(&tagger->recurrent[1], words, state->gates + last * row + tagger->gates.part_stride, -row,
       state->states + last * width + tagger->recurrent[0].inputs, -width, state->work);
  dense_rows(&tagger->logits, words, state->states, (size_t)width, state->logits);
  return words;
}

#endif
