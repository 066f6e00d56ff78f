/* From a text's words to its scores, as the networks of ondevice/models compute them. */
#include "corrector/distances.h"
#include "kernels.h"
#include "model.h"

/* Points to the vectors of up to OD_CHUNK more words, and returns their count. */
static int next_vectors(ondevice_state *state, od_reader *text, float *vectors[OD_CHUNK]) {
  const ondevice_model *model = state->model;
  float *inputs[OD_CHUNK], *outputs[OD_CHUNK];
  int count = 0, new_words = 0, is_known;
  od_word word;
  state->cache.now++;
  for (; count < OD_CHUNK && od_next_word(text, &word); count++) {
    float *vector = od_cached(&state->cache, &word, &is_known);
    if (!vector) vector = state->spare_vectors + (size_t)count * state->vector_size;
    vectors[count] = vector;
    if (is_known) continue;
    od_projection bits;
    OD_KERNEL(od_project_word)(&word, &bits);
    bit_dense(&model->first, &bits, vector);
    normalize(&model->word_norm, vector);
    if (model->network == OD_PROSEQO) relu(vector, model->first.columns);
    inputs[new_words] = vector;
    outputs[new_words++] = vector + model->first.stride;
  }
  dense(&model->second, new_words, inputs, outputs);
  return count;
}

static float place_weight(const ondevice_model *model, int place) {
  return place < model->places ? 1 + model->place_weights[place] : 1;
}

/* Takes one more word into a maximum, or into the square of a Euclidean length. */
OD_INLINE od_floats pool(od_floats pooled, od_floats x, float weight, int by_length) {
  return by_length ? multiply_add(x * weight, x, pooled) : maximum(pooled, x);
}

/* A word's filters wait in `current` for the tap of the word after it. */
static float *convolve(ondevice_state *state, od_reader text) {
  const ondevice_model *model = state->model;
  const int width = model->first.columns, filters = model->second.columns;
  const int stride = model->second.part_stride, by_length = model->places > 0;
  const od_floats zero = splat(0), lowest = splat(-1e30f);
  float *current = state->work[0], *next = state->work[1];
  float *pooled = state->work[2], *pooled_words = state->work[3], *vectors[OD_CHUNK];
  for (int i = 0; i < filters; i += LANES) {
    save(current + i, lowest), save(next + i, zero), save(pooled + i, zero);
  }
  for (int i = 0; i < width; i += LANES) save(pooled_words + i, by_length ? zero : lowest);

  float weight = 0; /* of the word before */
  for (int place = 0, count; (count = next_vectors(state, &text, vectors)) > 0;) {
    for (int k = 0; k < count; k++) {
      const float *word = vectors[k], *taps = word + model->first.stride;
      for (int i = 0; i < filters; i += LANES) {
        od_floats answer = maximum(load(current + i) + load(taps + 2 * stride + i), zero);
        save(pooled + i, pool(load(pooled + i), answer, weight, by_length));
        save(current + i, load(next + i) + load(taps + stride + i));
        save(next + i, load(taps + i));
      }
      weight = place_weight(model, place++);
      for (int i = 0; i < width; i += LANES) {
        save(pooled_words + i, pool(load(pooled_words + i), load(word + i), weight, by_length));
      }
    }
  }
  for (int i = 0; i < filters; i += LANES) {
    save(pooled + i, pool(load(pooled + i), maximum(load(current + i), zero), weight, by_length));
  }
  for (int i = 0; i < width; i += LANES) save(pooled + filters + i, load(pooled_words + i));
  for (int i = 0; by_length && i < filters + width; i += LANES) {
    save(pooled + i, square_root(load(pooled + i) + *model->pooling_floor));
  }
  normalize(&model->text_norm, pooled);
  return pooled;
}

static float *sgnn(ondevice_state *state, od_reader text) {
  const ondevice_model *model = state->model;
  od_projection bits;
  OD_KERNEL(od_project_text)(text, &bits);
  bit_dense(&model->first, &bits, state->work[0]);
  relu(state->work[0], model->first.columns);
  sparse_dense(&model->second, state->work[0], state->used_inputs, state->work[1]);
  relu(state->work[1], model->second.columns);
  return state->work[1];
}

/* One direction, into its half of `state->steps`. The gates are input, forget, cell and output. */
static void lstm(ondevice_state *state, int words, int is_backward) {
  const ondevice_model *model = state->model;
  const od_dense *recurrent = &model->recurrent[is_backward];
  const int units = recurrent->inputs;
  float *output = state->work[0], *cell = state->work[1], *gates = state->work[2];
  for (int i = 0; i < units; i += LANES) save(cell + i, splat(0));
  for (int step = 0; step < words; step++) {
    size_t word = (size_t)(is_backward ? words - 1 - step : step);
    const float *given = state->gates + word * (size_t)model->second.outputs;
    given += is_backward * model->second.part_stride;
    if (step > 0) dense(recurrent, 1, &output, &gates);
    for (int i = 0; i < 4 * units; i += LANES) {
      save(gates + i, step > 0 ? load(gates + i) + load(given + i) : load(given + i));
    }
    for (int i = 0; i < units; i += LANES) {
      od_floats added = sigmoid(load(gates + i)) * hyperbolic_tangent(load(gates + 2 * units + i));
      save(cell + i, multiply_add(sigmoid(load(gates + units + i)), load(cell + i), added));
    }
    for (int i = 0; i < units; i += LANES) {
      save(output + i, sigmoid(load(gates + 3 * units + i)) * hyperbolic_tangent(load(cell + i)));
    }
    size_t size = (size_t)units;
    memcpy(state->steps + (2 * word + (size_t)is_backward) * size, output, size * sizeof *output);
  }
}

static float *proseqo(ondevice_state *state, od_reader text) {
  const ondevice_model *model = state->model;
  const size_t row = (size_t)model->second.outputs;
  const int width = model->logits.inputs;
  float *vectors[OD_CHUNK], *pooled = state->work[3];
  int words = 0;
  for (int count; (count = next_vectors(state, &text, vectors)) > 0;) {
    for (int k = 0; k < count; k++) {
      float *gates = state->gates + (size_t)words++ * row;
      memcpy(gates, vectors[k] + model->first.stride, row * sizeof *gates);
    }
  }
  lstm(state, words, 0);
  lstm(state, words, 1);
  for (int k = 0; k < words; k++) {
    state->attention[k] = dot(state->steps + (size_t)k * (size_t)width, model->query, width);
  }
  softmax(state->attention, words);
  for (int i = 0; i < width; i += LANES) {
    od_floats sum = splat(0);
    for (int k = 0; k < words; k++) {
      od_floats step = load(state->steps + (size_t)k * (size_t)width + i);
      sum = multiply_add(step, splat(state->attention[k]), sum);
    }
    save(pooled + i, sum);
  }
  return pooled;
}

static void add_slot(const od_gram_table *table, uint32_t slot, float *sums) {
  size_t first = (size_t)slot * (size_t)table->columns;
  for (size_t i = 0; i < (size_t)table->columns; i++) {
    const od_weights weights = table->weights;
    float weight = weights.integers ? weights.integers[first + i] : weights.floats[first + i];
    sums[table->owners ? table->owners[first + i] : i] += weight * table->scale[i];
  }
}

static void add_gram_table(ondevice_state *state, od_reader text, float *logits) {
  const od_gram_table *table = &state->model->table;
  const int classes = state->model->classes;
  float *sums = state->work[0];
  od_gram_context context = {0, {0}};
  od_word word;
  int slots = 1, in_opening = table->opening > 0;
  memset(sums, 0, (size_t)classes * sizeof *sums);
  od_start_matching(state->matcher, table->keys, (uint32_t)table->slots);
  add_slot(table, 0, sums);
  for (int has_word = 1; has_word;) {
    uint32_t found[OD_WORD_HASHES + 1];
    int32_t hashes[OD_WORD_HASHES];
    has_word = od_next_word(&text, &word);
    int count = has_word ? od_hash_word(&context, word, hashes) : 0, matches = 0;
    for (int i = 0; i < count; i++) {
      found[matches] = od_match(state->matcher, hashes[i]);
      matches += found[matches] > 0;
    }
    for (int i = 0; i < matches; i++) add_slot(table, found[i], sums);
    slots += matches;
    if (in_opening && (!has_word || text.words_read == table->opening)) {
      for (int i = 0; i < classes; i++) sums[i] *= 2;
      slots *= 2;
      in_opening = 0;
    }
  }
  if (!table->owners && table->columns < classes) { /* The second class's weight serves both. */
    sums[1] = sums[0];
    sums[0] = -sums[1];
  }
  float root = sqrtf((float)slots);
  for (int i = 0; i < classes; i++) logits[i] += sums[i] / root + table->bias[i];
}

static void score(ondevice_state *state, od_reader text) {
  const ondevice_model *model = state->model;
  float *scores = state->scores, *encoded;
  if (model->network == OD_CONV) {
    encoded = convolve(state, text);
  } else {
    encoded = model->network == OD_SGNN ? sgnn(state, text) : proseqo(state, text);
  }
  dense(&model->logits, 1, &encoded, &scores);
  float in_scope = 1;
  if (model->scope.columns) {
    float *logit = state->work[0];
    dense(&model->scope, 1, &encoded, &logit);
    save(logit, sigmoid(load(logit)));
    in_scope = *logit;
  }
  if (model->table.slots) add_gram_table(state, text, scores);
  if (model->is_multi_label) {
    for (int i = 0; i < model->classes; i += LANES) save(scores + i, sigmoid(load(scores + i)));
  } else {
    softmax(scores, model->classes);
    const float even = (1 - in_scope) / (float)model->classes;
    for (int i = 0; i < model->classes; i += LANES) {
      save(scores + i, load(scores + i) * in_scope + even);
    }
  }
}

const od_instruction_set OD_KERNEL(od_networks) = {LANES, score, dense, od_distances};
