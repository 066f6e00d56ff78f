/* The judge and its facts, as in ondevice/corrector/facts.py and scorers.py.
 * An exported graph works out everything for every word. This does only what is used. */
#include <math.h>
#include <string.h>

#include "scoring.h"

#define SCALE 0.2f
#define UNKNOWN_LOG_FREQUENCY (-14.0f)

enum { SHORT_WORD = 4, SHORT_HALF = 4 };

static void find_clues(od_state *state, od_typed *word) {
  const ondevice_corrector *model = state->model;
  const int known = word->own < model->vocabulary.size, length = word->name.length;
  word->likeness = od_likeness(model, &word->name);
  word->fit = od_fit(model, word->own, word->expected);
  const float clues[CLUES] = {
      [OD_CLUE_STRANGE] = word->strange,
      [OD_CLUE_UNKNOWN] = !known,
      [OD_CLUE_FIRST_CAPITAL] = word->first_capital,
      [OD_CLUE_LAST_CAPITAL] = word->last_capital,
      [OD_CLUE_FREQUENCY] = SCALE * (log_frequency(model, word->own) + 8),
      [OD_CLUE_FIT] = known ? SCALE * word->fit : 0,
      [OD_CLUE_LIKENESS] = word->strange ? word->likeness / (float)length + 2 : 0,
      [OD_CLUE_EXPLAINED] = word->strange ? SCALE * (word->best - word->likeness) : 0,
      [OD_CLUE_ACCENTED] = word->marked && !word->apostrophe,
  };
  for (int i = 0; i < CLUES; i++) state->clue_sums[i] += word->clues[i] = clues[i];
}

static int has_twin(const od_state *state, const od_typed *word) {
  return word->twin < state->model->vocabulary.size && !word->marked;
}

static void word_facts(const od_state *state, int at, float *x) {
  const od_vocabulary *v = &state->model->vocabulary;
  const od_typed *word = &state->words[at];
  const uint8_t *key = word->key.padded + MARGIN;
  const float share = 2 / (float)(state->spellable + 1);
  const float typos = state->clue_sums[OD_CLUE_STRANGE] - word->strange;
  x[OD_FACT_KNOWN] = word->own < v->size;
  x[OD_FACT_RECOGNIZED] = word->recognized;
  x[OD_FACT_FIRST_CAPITAL] = word->first_capital;
  x[OD_FACT_CAPITAL_AFTER_WORD] = word->first_capital && at > 0 && word[-1].spellable;
  x[OD_FACT_LAST_CAPITAL] = word->last_capital;
  x[OD_FACT_LENGTH] = (float)word->name.length / 8;
  x[OD_FACT_OTHER_TYPOS] = 4 * typos / (float)(state->spellable + 2);
  x[OD_FACT_ODDNESS] = SCALE / 2 * word->likeness;
  x[OD_FACT_SCORES] = SCALE * word->fit;
  x[OD_FACT_SCORES + 1] = SCALE * log_frequency(state->model, word->own);
  x[OD_FACT_INNER_CAPITAL] = word->inner_capital;
  x[OD_FACT_POSSESSIVE] = word->possessive;
  x[OD_FACT_HAS_TWIN] = (float)has_twin(state, word);
  x[OD_FACT_SHARE] = share;
  for (int i = 0; i < 5; i++) { /* less a prefix of 2 or 3 letters, or a suffix of 1, 2 or 3 */
    const int prefix = i < 2 ? i + 2 : 0, length = word->key.length - (i < 2 ? prefix : i - 1);
    x[OD_FACT_STEMS + i] = !word->marked && od_find(v, key + prefix, length, 0) < v->size;
  }
  for (int i = 0; i < CLUES; i++) {
    x[OD_FACT_CLUES + i] = word->clues[i];
    x[OD_FACT_OTHERS_CLUES + i] = share * (state->clue_sums[i] - word->clues[i]);
  }
  for (int i = 0; i < OD_NEIGHBOURS_CLUES; i++) {
    x[OD_FACT_CLUES_BEFORE + i] = at > 0 ? word[-1].clues[i] : 0;
    x[OD_FACT_CLUES_AFTER + i] = at + 1 < state->count ? word[1].clues[i] : 0;
  }
}

static float logit(const od_state *state, const od_logit *layer, float *x) {
  float hidden[JUDGE_HIDDEN + PADDING];
  dense(state, &layer->hidden, x, hidden);
  relu(hidden, JUDGE_HIDDEN);
  return dot(hidden, layer->out, JUDGE_HIDDEN) +
         dot(x, layer->out + JUDGE_HIDDEN, layer->hidden.inputs) + *layer->bias;
}

static int is_usable(const od_vocabulary *v, const od_typed *word, int id) {
  if (id >= v->size || id == word->own) return 0;
  const int mark = v->entries[id].mark;
  return word->possessive ? mark != APOSTROPHE_MARK : mark || !word->marked;
}

/* Writes each candidate's fit, and as its logit what its margins add, or else RULED_OUT.
 * Returns how many are within the beam. */
static int find_margins(const ondevice_corrector *model, const od_typed *word, float *fits,
                        float *logits) {
  const float rival = word->strange ? (word->likeness - UNKNOWN_LOG_FREQUENCY) / 2 : 0;
  float best = 0;
  int count = 0;
  for (int slot = 0; slot < SHORTLIST; slot++) {
    const int id = word->candidates[slot];
    logits[slot] = RULED_OUT;
    if (!is_usable(&model->vocabulary, word, id)) continue;
    fits[slot] = od_fit(model, id, word->expected);
    const float margins[] = {fits[slot] - word->fit,
                             log_frequency(model, id) - log_frequency(model, word->own),
                             word->aligned[slot] - rival};
    logits[slot] = dot(margins, model->gains, 3);
    best = logits[slot] > best ? logits[slot] : best;
  }
  for (int slot = 0; slot < SHORTLIST; slot++) {
    if (best - logits[slot] > *model->beam) logits[slot] = RULED_OUT;
    count += logits[slot] != RULED_OUT;
  }
  return count;
}

/* Writes a candidate's facts to `x`, and returns the shape of its edit. */
static int edit_facts(const ondevice_corrector *model, const od_typed *word, int slot, float fit,
                      float *x) {
  const od_vocabulary *v = &model->vocabulary;
  const int id = word->candidates[slot];
  float pairs[PAIRS];
  const int shape =
      compare(&word->name, &word->meant[slot], v->kinds, pairs, x + PAIRS * PAIR_WIDTH);
  for (int i = 0; i < PAIRS; i++) {
    memcpy(x + i * PAIR_WIDTH, model->pairs + (int)pairs[i] * PAIR_WIDTH, PAIR_WIDTH * sizeof *x);
  }
  const float frequency = log_frequency(model, id), aligned = word->aligned[slot];
  const float edits[] = {SCALE * fit, SCALE * frequency, SCALE * aligned,
                         SCALE * (aligned + frequency - word->best),
                         v->entries[id].mark == APOSTROPHE_MARK};
  memcpy(x + PAIRS * PAIR_WIDTH + COUNTS, edits, sizeof edits);
  return shape;
}

/* The candidates go through each layer together, which reads its weights once for several. */
static void candidate_logits(const ondevice_corrector *model, const od_typed *word,
                             const float *of_word, const float *fits, float *logits) {
  float rows[2][SHORTLIST][JUDGE_WIDTH + PADDING], *x[SHORTLIST], *hidden[SHORTLIST];
  int slots[SHORTLIST], shapes[SHORTLIST], count = 0;
  for (int slot = 0; slot < SHORTLIST; slot++) {
    if (logits[slot] == RULED_OUT) continue;
    x[count] = rows[0][count], hidden[count] = rows[1][count], slots[count] = slot;
    shapes[count] = edit_facts(model, word, slot, fits[slot], x[count]);
    count++;
  }
  model->kernels->dense(&model->edit, count, x, hidden);
  for (int row = 0; row < count; row++) {
    const float *of_shape = model->shapes + shapes[row] * JUDGE_WIDTH;
    float sums[JUDGE_WIDTH];
    for (int i = 0; i < JUDGE_WIDTH; i++) sums[i] = rows[1][row][i] + (of_shape[i] + of_word[i]);
    relu(sums, JUDGE_WIDTH);
    memcpy(hidden[row], sums, sizeof sums);
  }
  model->kernels->dense(&model->weigh, count, hidden, x);
  for (int row = 0; row < count; row++) {
    relu(x[row], JUDGE_HIDDEN);
    logits[slots[row]] += dot(x[row], model->verdict, JUDGE_HIDDEN) + *model->verdict_bias;
  }
}

/* `x` holds the word's facts. */
static float split_logit(od_state *state, int at, float *x) {
  const ondevice_corrector *model = state->model;
  const od_vocabulary *v = &model->vocabulary;
  od_typed *word = &state->words[at];
  const uint8_t *key = word->key.padded + MARGIN;
  int least = 1000;
  for (int cut = 1; word->own == v->size && !word->marked && cut < word->key.length; cut++) {
    const int left = od_find(v, key, cut, 0);
    const int right = left < v->size ? od_find(v, key + cut, word->key.length - cut, 0) : left;
    if (right == v->size || v->rarity[left] + v->rarity[right] >= least) continue;
    least = v->rarity[left] + v->rarity[right];
    word->halves[0] = left, word->halves[1] = right;
  }
  if (least == 1000) return RULED_OUT;
  float rows[2][EMBEDDING + PADDING], *const expected[] = {rows[0], rows[1]};
  for (int side = 0; side < 2; side++) {
    od_embed_word(state, word->halves[!side], rows[0]);
    od_surround(state, at, at + 1, rows[0], side ? -1 : 1, state->layers[0][side]);
  }
  od_expect(state, 2, expected);
  float margin = -word->fit - log_frequency(model, word->own);
  for (int side = 0; side < 2; side++) {
    const int id = word->halves[side];
    const float fits = od_fit(model, id, rows[side]), frequency = log_frequency(model, id);
    x[WORD_FACTS + 2 * side] = SCALE * fits;
    x[WORD_FACTS + 2 * side + 1] = SCALE * frequency;
    x[WORD_FACTS + 4 + side] = (float)smaller(v->entries[id].length, SHORT_HALF) / SHORT_HALF;
    margin += fits + frequency;
  }
  return logit(state, &model->split, x) + margin / 2;
}

static void choose(od_state *state, int at) {
  const ondevice_corrector *model = state->model;
  od_typed *word = &state->words[at];
  float *logits = word->probabilities, x[KEEP_FACTS], of_word[JUDGE_WIDTH + PADDING];
  const float plainness = word->fit + model->plain_gains[0] * log_frequency(model, word->own) +
                          model->plain_gains[1] * (float)word->name.length;
  const int is_plain =
      word->own < model->vocabulary.size && !has_twin(state, word) && plainness > *model->plain_fit;
  memset(logits, 0, sizeof word->probabilities);
  logits[0] = 1;
  if (!word->spellable || word->guarded || is_plain) return;
  if (word->possessive && word->recognized) return;

  float fits[SHORTLIST];
  od_search(state, word);
  if (!find_margins(model, word, fits, logits + 1) && word->own < model->vocabulary.size) {
    memset(logits + 1, 0, SHORTLIST * sizeof *logits);
    return;
  }
  word_facts(state, at, x);
  dense(state, &model->word, x, of_word);
  const uint8_t *name = word->name.padded + MARGIN;
  const int length = word->name.length, kinds = model->vocabulary.kinds;
  const int affixes[] = {name[0] * kinds + name[1],
                         name[length > 1 ? length - 2 : 0] * kinds + name[length - 1]};
  for (int i = 0; i < 2 * PAIR_WIDTH; i++) {
    x[WORD_FACTS + i] = model->affixes[affixes[i / PAIR_WIDTH] * PAIR_WIDTH + i % PAIR_WIDTH];
  }
  logits[0] = logit(state, &model->keep, x) +
              model->caution[2 * word->recognized + (length + word->recognized > SHORT_WORD)];
  candidate_logits(model, word, of_word, fits, logits + 1);
  logits[CHOICES - 1] = split_logit(state, at, x);

  float largest = logits[0], sum = 0;
  for (int i = 1; i < CHOICES; i++) largest = fmaxf(largest, logits[i]);
  for (int i = 0; i < CHOICES; i++) {
    sum += logits[i] = logits[i] == RULED_OUT ? 0 : expf(logits[i] - largest);
  }
  for (int i = 0; i < CHOICES; i++) logits[i] /= sum;
}

static float join_logit(od_state *state, int at, const uint8_t *text) {
  const od_vocabulary *v = &state->model->vocabulary;
  od_typed *word = &state->words[at];
  if (at + 1 == state->count || word[1].start != word->end + 1 || text[word->end] != ' ') {
    return RULED_OUT;
  }
  if (word->start > 0 && text[word->start - 1] == '-') return RULED_OUT;
  if (at + 2 < state->count && text[word[1].end] == '-') return RULED_OUT;
  uint8_t letters[2 * LETTERS];
  int length = 0;
  for (int i = 0; i < 2; length += word[i++].key.length) {
    if (!word[i].spellable || word[i].marked || word[i].guarded) return RULED_OUT;
    memcpy(letters + length, word[i].key.padded + MARGIN, LETTERS);
  }
  word->joined = od_find(v, letters, length, 0);
  if (word->joined == v->size) return RULED_OUT;
  float x[JOIN_FACTS], row[VECTOR + PADDING], *const expected = row;
  od_surround(state, at, at + 2, NULL, 0, state->layers[0][0]);
  od_expect(state, 1, &expected);
  for (int i = 0; i < 2; i++) word_facts(state, at + i, x + i * WORD_FACTS);
  x[2 * WORD_FACTS] = SCALE * od_fit(state->model, word->joined, row);
  x[2 * WORD_FACTS + 1] = SCALE * log_frequency(state->model, word->joined);
  return logit(state, &state->model->join, x);
}

void od_judge(od_state *state, const uint8_t *text) {
  od_read_context(state, text);
  memset(state->clue_sums, 0, sizeof state->clue_sums);
  for (int at = 0; at < state->count; at++) {
    if (state->words[at].spellable) find_clues(state, &state->words[at]);
  }
  for (int at = 0; at < state->count; at++) {
    choose(state, at);
    state->words[at].join = join_logit(state, at, text);
  }
}
