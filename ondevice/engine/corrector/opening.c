/* Opening a corrector. export/corrector/on_engine.py names its weights. */
#include <math.h>

#include "corrector.h"

enum { VERSION = 3, CONTEXT_LETTERS = 32 };

OD_SMALL
static od_logit read_logit(od_index *index, int lanes, const char *hidden, const char *out,
                           const char *bias, int inputs) {
  od_logit logit;
  logit.hidden = od_read_dense(index, lanes, hidden, inputs, JUDGE_HIDDEN);
  logit.out = od_vector(index, out, JUDGE_HIDDEN + inputs);
  logit.bias = od_vector(index, bias, 1);
  return logit;
}

OD_SMALL
static void read_vectors(od_index *index, ondevice_corrector *model, int has_lenders) {
  const int size = model->vocabulary.size, count = od_matrix(index, "scales", 1, 0).columns - 1;
  if (!od_require(index, count >= 0 && count <= size)) return;
  model->scales = od_read_bytes(index, "scales", 1, count + 1, 256);
  model->codes = od_read_bytes(index, "codes", 1, (count + 1) * VECTOR / 2, 256);
  const uint8_t *back =
      has_lenders ? od_read_bytes(index, "lenders", 1, 2 * (size - count + 2), 256) : NULL;
  model->rows = od_keep(index, (size_t)size + 1, sizeof *model->rows);
  for (int id = 0; model->rows && id <= size; id++) {
    const int at = 2 * (id - count + 1);
    model->rows[id] = id < count ? id : count - (back ? back[at] + 256 * back[at + 1] : 0);
    od_require(index, model->rows[id] >= 0);
  }
}

OD_SMALL
static void read_corrector(od_index *index, void *opened) {
  ondevice_corrector *model = opened;
  model->kernels = od_fastest_kernels();
  const int version = od_setting(index, "corrector");
  od_require_known(index, version == 2 || version == VERSION);
  od_read_vocabulary(index, &model->vocabulary);
  if (index->status != ONDEVICE_OK) return;
  const int lanes = model->kernels->lanes, kinds = model->vocabulary.kinds;

  read_vectors(index, model, version > 2);
  model->table = od_read_rows(index, "table", BYTE_ROWS + COMMON_WORDS, EMBEDDING);
  od_vector(index, "table.bias", EMBEDDING); /* which is zeros */
  model->recall = od_read_dense(index, lanes, "recall", VECTOR, EMBEDDING);
  model->mix = od_read_dense(index, lanes, "mix", (NEIGHBOURS + 1) * EMBEDDING, 256);
  model->refine = od_read_dense(index, lanes, "refine", 256, 128);
  model->expect = od_read_dense(index, lanes, "expect", 128, VECTOR);

  static const char trigrams[3][8] = {"dropped", "added", "follows"};
  const int base = model->trigram_base = smaller(kinds, CONTEXT_LETTERS);
  model->replacements = od_read_bytes(index, "replacements", 1, kinds * kinds, 256);
  for (int i = 0; i < 3; i++) {
    model->trigrams[i] = od_read_bytes(index, trigrams[i], 1, base * base * base, 256);
  }
  for (int cost = 0; cost < 256; cost++) model->chances[cost] = expf((float)cost / -20);

  model->word = od_read_dense(index, lanes, "word", WORD_FACTS, JUDGE_WIDTH);
  model->edit = od_read_dense(index, lanes, "edit", EDIT_FACTS, JUDGE_WIDTH);
  model->weigh = od_read_dense(index, lanes, "weigh", JUDGE_WIDTH, JUDGE_HIDDEN);
  model->pairs = od_vector(index, "pairs", kinds * kinds * PAIR_WIDTH);
  model->affixes = od_vector(index, "affixes", kinds * kinds * PAIR_WIDTH);
  model->shapes = od_vector(index, "shapes", SHAPES * JUDGE_WIDTH);
  model->verdict = od_vector(index, "verdict", JUDGE_HIDDEN);
  model->verdict_bias = od_vector(index, "verdict.bias", 1);
  model->gains = od_vector(index, "gains", 3);
  model->caution = od_vector(index, "caution", 4);
  model->plain_fit = od_vector(index, "plain_fit", 1);
  static const float old_gains[] = {0.3f, 0}, old_beam = -RULED_OUT; /* 0.4.0 wrote neither. */
  const int is_old = !od_has(index, "beam");
  model->plain_gains = is_old ? old_gains : od_vector(index, "plain_gains", 2);
  model->beam = is_old ? &old_beam : od_vector(index, "beam", 1);
  model->keep = read_logit(index, lanes, "keep", "keep_out", "keep_out.bias", KEEP_FACTS);
  model->split = read_logit(index, lanes, "split", "split_out", "split_out.bias", SPLIT_FACTS);
  model->join = read_logit(index, lanes, "join", "join_out", "join_out.bias", JOIN_FACTS);
}

OD_SMALL
ondevice_status ondevice_corrector_open(const void *file, size_t size, ondevice_corrector **model,
                                        const char **message) {
  ondevice_status status;
  *model = od_open(file, size, OD_CORRECTOR, sizeof **model, read_corrector, &status, message);
  return status;
}

void ondevice_corrector_close(ondevice_corrector *model) {
  if (model) od_free_all(model->memory);
}

OD_SMALL
ondevice_corrector_state *ondevice_corrector_state_new(const ondevice_corrector *model) {
  od_arena memory = {NULL, 0};
  const size_t places = (size_t)od_round_up(model->vocabulary.places, OD_BLOCK_PLACES);
  uint8_t *search = od_allocate(&memory, 2, places);
  ondevice_corrector_state *state = od_allocate(&memory, 1, sizeof *state);
  if (!state) {
    od_free_all(memory);
    return NULL;
  }
  state->memory = memory;
  state->model = model;
  state->nearest = search;
  state->parts = search + places;
  return state;
}

void ondevice_corrector_state_free(ondevice_corrector_state *state) {
  if (!state) return;
  od_free_all(state->kept.memory);
  od_free_all(state->memory);
}
