/* What predicting and explaining share: how a text's words and its grams add up. */
#ifndef ONDEVICE_POOLING_H
#define ONDEVICE_POOLING_H

#include "model.h"
#include "vectors.h"

/* In floats: the filters' answers, and then the words. */
static inline size_t pooled_size(const ondevice_model *model) {
  return (size_t)(model->second.part_stride + model->first.stride);
}

static inline void start_pooling(const ondevice_model *model, float *pooled) {
  const od_floats nothing = splat(model->places > 0 ? 0 : -1e30f);
  for (size_t i = 0; i < pooled_size(model); i += LANES) save(pooled + i, nothing);
}

/* Takes one more word into a maximum, or into the square of a Euclidean length. */
OD_INLINE od_floats pool(od_floats pooled, od_floats x, float weight, int by_length) {
  return by_length ? multiply_add(x * weight, x, pooled) : maximum(pooled, x);
}

/* Lists the slots that these hashes match, and returns their count. */
static inline int find_slots(const od_matcher *matcher, const int32_t *hashes, int count,
                             uint32_t *slots) {
  int found = 0;
  for (int i = 0; i < count; i++) found += od_matches(matcher, hashes[i], &slots[found]);
  return found;
}

/* Adds these slots' weights, `times` times. */
static inline void add_slots(const od_gram_table *table, const uint32_t *slots, int count,
                             float times, float *sums) {
  const od_rows *weights = &table->weights;
  const size_t columns = (size_t)weights->columns;
  const int by_vectors = weights->integers && !table->owners;
  for (size_t first = 0; by_vectors && first < columns; first += LANES) {
    od_floats sum = splat(0);
    for (int i = 0; i < count; i++) {
      sum += load_bytes(weights->integers + slots[i] * columns + first);
    }
    save(sums + first, multiply_add(sum * times, load(weights->scale + first), load(sums + first)));
  }
  for (int i = 0; !by_vectors && i < count; i++) {
    for (size_t column = 0; column < columns; column++) {
      const size_t owner = table->owners ? table->owners[slots[i] * columns + column] : column;
      sums[owner] += times * od_weight(weights, slots[i], column);
    }
  }
}

/* From the sums of so many slots' weights, in place. */
static inline float *table_logits(const ondevice_model *model, float *sums, int slots) {
  const od_gram_table *table = &model->table;
  if (!table->owners && table->weights.columns < model->classes) {
    sums[1] = sums[0]; /* The second class's weight serves both. */
    sums[0] = -sums[1];
  }
  const float root = sqrtf((float)slots);
  for (int i = 0; i < model->classes; i++) sums[i] = sums[i] / root + table->bias[i];
  return sums;
}

#endif
