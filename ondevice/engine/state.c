/* A thread's state, and predicting with it. */
#include "model.h"

static float *floats(od_arena *memory, size_t rows, size_t columns) {
  return od_allocate(memory, rows, (columns + 2 * OD_MOST_LANES) * sizeof(float));
}

static int larger(int a, int b) { return a > b ? a : b; }

OD_SMALL
static od_tagging new_tagging(od_arena *memory, const ondevice_model *model, size_t cache_bytes) {
  const od_tagger *tagger = &model->tagger;
  const size_t words = (size_t)model->reading.max_words, taps = (size_t)tagger->taps.outputs;
  const int widest = larger(tagger->classes.outputs, tagger->recurrent[0].outputs);
  od_tagging state = {.cache = od_new_cache(memory, cache_bytes, taps)};
  state.narrowed = floats(memory, OD_CHUNK, (size_t)tagger->first.stride);
  state.spare_taps = floats(memory, OD_CHUNK, taps);
  for (int i = 0; i < 3; i++) state.work[i] = floats(memory, 1, (size_t)widest);
  state.answers = floats(memory, words + 2, (size_t)tagger->taps.part_stride);
  state.gates = floats(memory, words, (size_t)tagger->gates.outputs);
  state.states = floats(memory, words, od_state_width(tagger));
  state.logits = floats(memory, words, (size_t)tagger->logits.outputs);
  state.spans = od_allocate(memory, words, sizeof *state.spans);
  return state;
}

OD_SMALL
ondevice_state *ondevice_state_new(const ondevice_model *model, size_t cache_bytes) {
  ondevice_state state = {.model = model};
  od_arena *memory = &state.memory;
  const int widest = larger(model->first.stride + model->second.outputs,
                            larger(model->logits.inputs, model->logits.outputs));
  for (int i = 0; i < 4; i++) state.work[i] = floats(memory, 1, (size_t)widest);
  state.scores = floats(memory, 1, (size_t)model->logits.outputs);
  state.text = od_allocate(memory, (size_t)model->reading.max_bytes, 1);
  if (model->network == OD_SGNN) {
    state.used_inputs = od_allocate(memory, (size_t)model->second.inputs, sizeof(uint32_t));
  } else {
    state.vector_size = (size_t)(model->first.stride + model->second.outputs);
    state.spare_vectors = floats(memory, OD_CHUNK, state.vector_size);
    state.no_word = floats(memory, 1, state.vector_size);
    state.cache = od_new_cache(memory, cache_bytes, state.vector_size);
  }
  if (model->network == OD_PROSEQO) {
    size_t words = (size_t)model->reading.max_words;
    state.gates = floats(memory, words, (size_t)model->second.outputs);
    state.steps = floats(memory, words, (size_t)model->logits.inputs);
    state.attention = floats(memory, 1, words);
  }
  if (model->table.weights.rows) {
    state.matcher = od_allocate(memory, 1, sizeof *state.matcher);
    state.table_logits = floats(memory, 1, (size_t)model->classes);
  }
  if (model->tagger.names.count) state.tagging = new_tagging(memory, model, cache_bytes);

  ondevice_state *made = od_allocate(memory, 1, sizeof state);
  if (made) *made = state;
  if (!made) od_free_all(*memory);
  return made;
}

void ondevice_state_free(ondevice_state *state) {
  if (state) od_free_all(state->memory);
}

const float *ondevice_scores(ondevice_state *state, const char *text, size_t size) {
  const ondevice_model *model = state->model;
  model->kernels->score(state, od_open_text((const uint8_t *)text, size, &model->reading));
  return state->scores;
}

ondevice_prediction ondevice_predict(ondevice_state *state, const char *text, size_t size) {
  const float *scores = ondevice_scores(state, text, size);
  ondevice_prediction best = {0, scores[0], 0};
  for (int i = 1; i < state->model->classes; i++) {
    if (scores[i] > best.score) best = (ondevice_prediction){i, scores[i], 0};
  }
  best.sure = best.score >= state->model->threshold;
  return best;
}

void ondevice_predict_batch(ondevice_state *state, const char *texts, const size_t *sizes,
                            size_t count, ondevice_prediction *predictions, float *scores) {
  const size_t classes = (size_t)state->model->classes;
  for (size_t i = 0; i < count; i++) {
    ondevice_prediction best = ondevice_predict(state, texts, sizes[i]);
    if (predictions) predictions[i] = best;
    if (scores) memcpy(scores + i * classes, state->scores, classes * sizeof *scores);
    if (sizes[i]) texts += sizes[i];
  }
}
