/* Each word's weight for a label, as in ondevice/runtime/explanation.py. */
#include "pooling.h"

/* Of the state's scores. Adding up the other classes keeps the digits that `1 - score` loses. */
static float log_odds(const ondevice_state *state, int label) {
  const float *scores = state->scores, tiny = 1e-30f;
  float own = scores[label], rest = 0;
  if (state->model->is_multi_label) {
    rest = 1 - own > 0x1p-25f ? 1 - own : 0x1p-25f;
  } else {
    for (int i = 0; i < state->model->classes; i++) rest += i == label ? 0 : scores[i];
  }
  return logf((own > tiny ? own : tiny) / (rest > tiny ? rest : tiny));
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

/* ---- `conv`, in which a word touches only its neighbours, so that each takes a fixed time */

/* The slots of a text's first `length` words. */
typedef struct {
  int length, slots;
  uint32_t *counts; /* of the hashes that match each slot */
  float *sums;
} tally;

typedef struct {
  ondevice_state *state;
  int count;
  od_word *words;
  float *vectors;
  float *tails;     /* for each word, it and all after it pooled, as if one place earlier */
  tally tallies[2]; /* of the text, and of its opening */
} conv_text;

static const float *vector(const conv_text *text, int at) {
  if (at < 0 || at >= text->count) return text->state->no_word;
  return text->vectors + (size_t)at * text->state->vector_size;
}

/* Pools the word `at`, if there is one, between two others. */
static void pool_word(const conv_text *text, int before, int at, int after, int place,
                      float *pooled) {
  const ondevice_model *model = text->state->model;
  if (at < 0 || at >= text->count) return;
  model->kernels->pool_word(model, vector(text, before), vector(text, at), vector(text, after),
                            place, pooled);
}

/* Counts in, or with a `change` of -1 out, the words from `first` up to `end` as they are hashed
 * without the word `gone`. */
static void count_slots(const conv_text *text, tally *to, int first, int end, int gone,
                        int change) {
  od_gram_context context = {0, {0}};
  for (int at = first > 3 ? first - 3 : 0; at < end && at < text->count; at++) {
    if (at == gone) continue;
    uint32_t found[OD_WORD_HASHES];
    int32_t hashes[OD_WORD_HASHES];
    const int hashed = od_hash_word(&context, text->words[at], hashes);
    const int count = find_slots(text->state->matcher, hashes, hashed, found);
    for (int i = 0; at >= first && i < count; i++) {
      const uint32_t before = to->counts[found[i]];
      to->counts[found[i]] += (uint32_t)change;
      if (before && to->counts[found[i]]) continue;
      to->slots += change;
      add_slots(&text->state->model->table, &found[i], 1, (float)change, to->sums);
    }
  }
}

/* Takes a word out of a tally, or with a `change` of -1 puts it back. A word's hashes depend on the
 * two words before it, and the word after the tally's last moves up into it. */
static void take_out(const conv_text *text, tally *from, int gone, int change) {
  if (gone >= from->length) return;
  const int length = from->length, end = gone + 3 < length ? gone + 3 : length;
  count_slots(text, from, gone, end, change > 0 ? -1 : gone, -1);
  count_slots(text, from, gone, end, change > 0 ? gone : -1, 1);
  if (length < text->count) count_slots(text, from, length, length + 1, gone, change);
}

static const float *table_logits_without(conv_text *text, int gone) {
  const ondevice_model *model = text->state->model;
  float *sums = text->state->table_logits;
  const size_t size = (size_t)model->classes * sizeof *sums;
  int slots = 0;
  memset(sums, 0, size);
  for (const tally *kept = text->tallies; kept < text->tallies + 2 && kept->length; kept++) {
    tally changed = *kept; /* Its counts are put back, and its sums thrown away, so none drifts. */
    changed.sums = sums;
    for (int i = 0; i < model->classes; i++) sums[i] += kept->sums[i];
    take_out(text, &changed, gone, 1);
    slots += changed.slots;
    changed.sums = text->state->work[3];
    take_out(text, &changed, gone, -1);
  }
  return table_logits(model, sums, slots);
}

/* Returns 0 if there is no memory, or if the reader has another number of words. */
OD_SMALL
static int read_conv_text(conv_text *text, od_reader reader, od_arena *memory) {
  ondevice_state *state = text->state;
  const ondevice_model *model = state->model;
  const size_t count = (size_t)text->count, size = pooled_size(model);
  for (int i = 0; i < 2; i++) {
    text->tallies[i].counts = od_allocate(memory, (size_t)model->table.weights.rows, 4);
    text->tallies[i].sums = od_allocate(memory, (size_t)model->classes + LANES, sizeof(float));
  }
  text->words = od_allocate(memory, count + 1, sizeof *text->words);
  text->vectors = od_allocate(memory, count, state->vector_size * sizeof(float));
  text->tails = od_allocate(memory, count + 2, size * sizeof(float));
  if (!text->tails) return 0;
  od_reader again = reader;
  for (size_t i = 0; i <= count && od_next_word(&again, &text->words[i]); i++) continue;
  if (again.words_read != text->count) return 0;

  float *vectors[OD_CHUNK], *to = text->vectors;
  for (int found; (found = model->kernels->next_vectors(state, &reader, vectors)) > 0;) {
    for (int k = 0; k < found; k++, to += state->vector_size) {
      memcpy(to, vectors[k], state->vector_size * sizeof *to);
    }
  }
  start_pooling(model, text->tails + (count + 1) * size);
  for (int at = text->count; at >= 2; at--) {
    float *tail = text->tails + (size_t)at * size;
    pool_word(text, at - 1, at, at + 1, at - 1, memcpy(tail, tail + size, size * sizeof *tail));
  }
  for (int i = 0; state->matcher && i < 2; i++) {
    tally *made = &text->tallies[i];
    made->length = i ? model->table.opening : text->count;
    made->counts[0] = 1, made->slots = 1;
    add_slots(&model->table, (uint32_t[]){0}, 1, 1, made->sums);
    count_slots(text, made, 0, made->length, -1, 1);
  }
  return 1;
}

/* Leaves in the state the scores without the word `gone`. `head` has pooled all the words before
 * its neighbour, and then takes that in. */
static void score_without(conv_text *text, int gone, float *head) {
  ondevice_state *state = text->state;
  const ondevice_model *model = state->model;
  const size_t size = pooled_size(model);
  const float *tail = text->tails + (size_t)(gone + 2) * size;
  float *pooled = state->work[0];
  for (size_t i = 0; i < size; i += LANES) {
    const od_floats x = load(head + i), y = load(tail + i);
    save(pooled + i, model->places > 0 ? x + y : maximum(x, y));
  }
  pool_word(text, gone - 2, gone - 1, gone + 1, gone - 1, pooled);
  pool_word(text, gone - 1, gone + 1, gone + 2, gone, pooled);
  pool_word(text, gone - 2, gone - 1, gone, gone - 1, head);
  const float *from_table = state->matcher ? table_logits_without(text, gone) : NULL;
  model->kernels->classify(state, model->kernels->end_pooling(model, pooled), from_table);
}

/* ---- Any network */

static void score_text_without(ondevice_state *state, const char *text, size_t size,
                               const ondevice_weight *gone) {
  const size_t after = size - smaller(gone->end, size);
  memcpy(state->text, text, gone->start);
  state->text[gone->start] = ' ';
  memcpy(state->text + gone->start + 1, text + size - after, after);
  ondevice_scores(state, state->text, gone->start + 1 + after);
}

/* Weighs the first `room` of a text's `count` words. */
static void weigh(ondevice_state *state, const char *text, size_t size, int label,
                  ondevice_weight *words, size_t count, size_t room) {
  const ondevice_model *model = state->model;
  ondevice_scores(state, text, size);
  const float whole = log_odds(state, label);
  od_arena memory = {NULL, 0};
  conv_text conv = {.state = state, .count = (int)count};
  const od_reader reader = od_open_text((const uint8_t *)text, size, &model->reading);
  const int is_local =
      model->network == OD_CONV && count > 1 && read_conv_text(&conv, reader, &memory);
  if (is_local) start_pooling(model, state->work[1]);
  for (size_t i = 0; i < room; i++) {
    if (is_local) score_without(&conv, (int)i, state->work[1]);
    if (!is_local) score_text_without(state, text, size, &words[i]);
    words[i].weight = whole - log_odds(state, label);
  }
  od_free_all(memory);
}

size_t ondevice_explain(ondevice_state *state, const char *text, size_t size, int label,
                        ondevice_weight *words, size_t room) {
  if (size == 0 || label < 0 || label >= state->model->classes) return 0;
  /* A word that starts within the limit is listed, to at most twice that many characters. */
  od_reading further = state->model->reading;
  const size_t limit = (size_t)further.max_bytes;
  const uint8_t *const bytes = (const uint8_t *)text;
  size_t end = 0;
  for (size_t characters = 0; end < smaller(size, 8 * limit); end++) {
    if ((bytes[end] & 0xC0) != 0x80 && characters++ == 2 * limit) break;
  }
  further.max_bytes = (int32_t)end;
  od_reader reader = od_open_text(bytes, size, &further);
  size_t count = 0, read = 0;
  for (od_word word; od_next_word(&reader, &word) && word.length; count++) {
    const size_t start = (size_t)(reader.word_start - bytes);
    if (start >= limit) break;
    od_end_word(&reader);
    read = (size_t)(reader.word_end - bytes); /* No unread word may move up into a gap. */
    if (count < room) words[count] = (ondevice_weight){start, read, 0};
  }
  room = smaller(room, count);
  if (room) weigh(state, text, smaller(read, limit), label, words, count, room);
  return count;
}
