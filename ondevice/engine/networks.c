/* From a text's words to its scores, as the networks of ondevice/models compute them. */
#include "corrector/distances.h"
#include "kernels.h"
#include "pooling.h"
#include "tagging.h"

/* Points to the vectors of up to OD_CHUNK more words, and returns their count. */
static int next_vectors(ondevice_state *state, od_reader *text, float *vectors[OD_CHUNK]) {
  const ondevice_model *model = state->model;
  float *inputs[OD_CHUNK], *outputs[OD_CHUNK];
  int count = 0, new_words = 0, is_known;
  od_projection bits[OD_CHUNK];
  od_word word;
  state->cache.now++;
  for (; count < OD_CHUNK && od_next_word(text, &word); count++) {
    float *vector = od_cached(&state->cache, &word, &is_known);
    if (!vector) vector = state->spare_vectors + (size_t)count * state->vector_size;
    vectors[count] = vector;
    if (is_known) continue;
    OD_KERNEL(od_project_word)(&word, &bits[new_words]);
    inputs[new_words] = vector;
    outputs[new_words++] = vector + model->first.stride;
  }
  bit_dense(&model->first, new_words, bits, inputs);
  for (int k = 0; k < new_words; k++) {
    normalize(&model->word_norm, inputs[k]);
    if (model->network == OD_PROSEQO) relu(inputs[k], model->first.columns);
  }
  dense(&model->second, new_words, inputs, outputs);
  return count;
}

/* Takes a word, and the filters' answers with it in their middle, into `pooled`. */
static void pool_word(const ondevice_model *model, const float *before, const float *word,
                      const float *after, int place, float *pooled) {
  const int first = model->first.stride, stride = model->second.part_stride;
  const int by_length = model->places > 0;
  const float weight = place < model->places ? 1 + model->place_weights[place] : 1;
  const float *taps[] = {before + first, word + first + stride, after + first + 2 * stride};
  for (int i = 0; i < stride; i += LANES) {
    od_floats x = maximum(load(taps[0] + i) + load(taps[1] + i) + load(taps[2] + i), splat(0));
    save(pooled + i, pool(load(pooled + i), x, weight, by_length));
  }
  pooled += stride;
  for (int i = 0; i < model->first.columns; i += LANES) {
    save(pooled + i, pool(load(pooled + i), load(word + i), weight, by_length));
  }
}

/* Turns what was pooled into the text's vector, in place. */
static float *end_pooling(const ondevice_model *model, float *pooled) {
  const int width = model->first.columns, filters = model->second.columns;
  memmove(pooled + filters, pooled + model->second.part_stride, (size_t)width * sizeof *pooled);
  for (int i = 0; model->places > 0 && i < filters + width; i += LANES) {
    save(pooled + i, square_root(load(pooled + i) + *model->pooling_floor));
  }
  normalize(&model->text_norm, pooled);
  return pooled;
}

/* A word is pooled once the one after it is known. */
static float *convolve(ondevice_state *state, od_reader text) {
  const ondevice_model *model = state->model;
  const size_t size = state->vector_size * sizeof(float);
  const float *before = state->no_word, *word = state->no_word;
  float *pooled = state->work[2], *vectors[OD_CHUNK];
  int place = -1;
  start_pooling(model, pooled);
  for (int count = OD_CHUNK; count == OD_CHUNK;) {
    count = next_vectors(state, &text, vectors);
    for (int k = 0; k < count; k++, place++) {
      if (place >= 0) pool_word(model, before, word, vectors[k], place, pooled);
      before = word, word = vectors[k];
    }
    if (count == OD_CHUNK) { /* The next chunk may take these two's places. */
      before = memcpy(state->work[0], before, size);
      word = memcpy(state->work[1], word, size);
    }
  }
  pool_word(model, before, word, state->no_word, place, pooled);
  return end_pooling(model, pooled);
}

static float *sgnn(ondevice_state *state, od_reader text) {
  const ondevice_model *model = state->model;
  od_projection bits;
  OD_KERNEL(od_project_text)(text, &bits);
  bit_dense(&model->first, 1, &bits, state->work);
  relu(state->work[0], model->first.columns);
  sparse_dense(&model->second, state->work[0], state->used_inputs, state->work[1]);
  relu(state->work[1], model->second.columns);
  return state->work[1];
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
  const ptrdiff_t last = words - 1, stride = (ptrdiff_t)row;
  lstm(&model->recurrent[0], words, state->gates, stride, state->steps, width, state->work);
  lstm(&model->recurrent[1], words, state->gates + last * stride + model->second.part_stride,
       -stride, state->steps + last * width + width / 2, -width, state->work);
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

/* The gram table's logits for a text. */
static float *look_up_grams(ondevice_state *state, od_reader text) {
  enum { BUFFERED = 4 * OD_WORD_HASHES }; /* which are those of about ten words */
  const od_gram_table *table = &state->model->table;
  const int classes = state->model->classes;
  float *sums = state->table_logits;
  od_gram_context context = {0, {0}};
  od_word word;
  int slots = 1, in_opening = table->opening > 0;
  memset(sums, 0, (size_t)classes * sizeof *sums);
  od_start_matching(state->matcher, table->keys, (uint32_t)table->weights.rows);
  add_slots(table, (uint32_t[]){0}, 1, 1, sums);
  for (int has_word = 1; has_word;) {
    const int last = in_opening ? table->opening : -1;
    int32_t hashes[BUFFERED];
    uint32_t found[BUFFERED];
    int count = 0, fresh = 0;
    while (count + OD_WORD_HASHES <= BUFFERED && text.words_read != last &&
           (has_word = od_next_word(&text, &word))) {
      count += od_hash_word(&context, word, hashes + count);
    }
    count = find_slots(state->matcher, hashes, count, found);
    for (int i = 0; i < count; i++) {
      found[fresh] = found[i];
      fresh += od_is_new(state->matcher, found[i]);
    }
    add_slots(table, found, fresh, 1, sums);
    slots += fresh;
    if (in_opening && (!has_word || text.words_read == last)) {
      for (int i = 0; i < classes; i++) sums[i] *= 2;
      slots *= 2;
      in_opening = 0;
    }
  }
  return table_logits(state->model, sums, slots);
}

/* `from_table` is NULL if the model has no gram table. */
static void classify(ondevice_state *state, float *encoded, const float *from_table) {
  const ondevice_model *model = state->model;
  float *scores = state->scores, in_scope = 1;
  dense(&model->logits, 1, &encoded, &scores);
  for (int i = 0; from_table && i < model->classes; i++) scores[i] += from_table[i];
  if (model->scope) {
    const float logit = dot(encoded, model->scope, model->logits.inputs) + *model->scope_bias;
    in_scope = 1 / (1 + expf(-logit));
  }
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

static void score(ondevice_state *state, od_reader text) {
  const od_network network = state->model->network;
  float *encoded = network == OD_CONV   ? convolve(state, text)
                   : network == OD_SGNN ? sgnn(state, text)
                                        : proseqo(state, text);
  classify(state, encoded, state->matcher ? look_up_grams(state, text) : NULL);
}

const od_instruction_set OD_KERNEL(od_networks) = {
    LANES, score, tag, next_vectors, pool_word, end_pooling, classify, dense, od_distances};
