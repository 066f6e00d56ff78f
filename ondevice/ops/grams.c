/* Finds a text's n-grams in a gram table, as `slots` in ondevice/projection/reference.py does. */
#include <string.h>

#include "ops.h"
#include "words.h"

enum { SHORTEST = 2, OUTLINE = 4 };

typedef struct {
  int32_t max_bytes, max_words, version, opening;
} settings;

typedef struct {
  const uint8_t *keys;
  int32_t size;
  uint32_t seen[OD_MAX_SLOTS / 32];
} table;

static int32_t dot(const int32_t *weights, const int32_t *symbols, int count) {
  int32_t sum = 0;
  for (int i = 0; i < count; i++) sum += weights[i] * symbols[i];
  return sum;
}

static void scramble(int32_t *word, int length) {
  for (int i = 0; i < length; i++) {
    word[i] = word[i] * (1 + word[i] % OD_SCRAMBLE_MODULUS) % OD_SYMBOL_MODULUS;
  }
}

/* `recent` holds the last three words' outlines. `word` has a 0 on either side. */
static void hash_outlines(int32_t *recent, const int32_t *word, int length, int32_t *hashes) {
  const int32_t outline[OUTLINE] = {word[0], word[1], word[length - 2], word[length - 1]};
  memmove(recent, recent + OUTLINE, (OD_OUTLINE_SPAN - OUTLINE) * sizeof *recent);
  memcpy(recent + OD_OUTLINE_SPAN - OUTLINE, outline, sizeof outline);
  for (int i = 0; i < OD_OUTLINES; i++) hashes[i] = dot(od_outlines[i], recent, OD_OUTLINE_SPAN);
}

/* Writes a text's hashes, unless `hashes` is NULL, and returns how many it has. */
static int hash_text(od_reader reader, int max_words, int version, int32_t *hashes) {
  int count = 0;
  int32_t before = 0, recent[OD_OUTLINE_SPAN] = {0};
  for (int words = 0; words < max_words; words++) {
    int32_t padded[OD_WORD_LENGTH + 2] = {0}, *word = padded + 1;
    int length = od_next_word(&reader, word);
    if (length == 0) break;
    if (version > 1) {
      if (hashes) {
        scramble(word, length);
        hash_outlines(recent, word, length, hashes + count);
      }
      count += OD_OUTLINES;
    }
    for (int size = SHORTEST; size <= OD_LONGEST_GRAM; size++) {
      for (int first = 0; first + size <= length + 2; first++, count++) {
        if (hashes) hashes[count] = dot(od_table_grams[size - SHORTEST], padded + first, size);
      }
    }
    if (hashes) {
      hashes[count] = before + dot(od_pair_second, word, length);
      hashes[count + 1] = before = dot(od_pair_first, word, length);
    }
    count += 2;
  }
  return count;
}

static int32_t remainder_of(int32_t hash, int32_t modulus) {
  int32_t rest = hash % modulus;
  return rest < 0 ? rest + modulus : rest;
}

/* The same for the slots that the hashes match, each once. Slot 0 is always the first. */
static int match(table *grams, const int32_t *hashes, int64_t length, int32_t *slots) {
  int count = 1;
  memset(grams->seen, 0, (size_t)(grams->size + 31) / 32 * 4);
  grams->seen[0] = 1;
  for (int64_t i = 0; i < length; i++) {
    int32_t slot = remainder_of(hashes[i], grams->size);
    uint32_t *seen = &grams->seen[slot / 32], bit = 1u << slot % 32;
    if (grams->keys[slot] != remainder_of(hashes[i], OD_KEY_MODULUS) || *seen & bit) continue;
    *seen |= bit;
    if (slots) slots[count] = slot;
    count++;
  }
  return count;
}

/* The same for the whole text, and then for its opening words if they count twice. */
static int match_text(table *grams, const settings *chosen, od_reader text, const int32_t *hashes,
                      int64_t length, int32_t *slots) {
  int count = match(grams, hashes, length, slots);
  if (chosen->opening == 0) return count;
  length = hash_text(text, chosen->opening, chosen->version, NULL);
  return count + match(grams, hashes, length, slots ? slots + count : NULL);
}

static int32_t *zeros(od_call *call, int index, int64_t rows, int64_t columns) {
  int32_t *data = call->output(call, index, 2, (int64_t[]){rows, columns});
  return data ? memset(data, 0, (size_t)(rows * columns) * sizeof *data) : NULL;
}

/* In: texts [batch, n], settings [4] or the first two of them, keys [slots].
 * Out: matched slots [batch, s] and all hashes [batch, h], both padded with zeros. */
static const char *run(od_call *call) {
  const od_tensor *texts = &call->inputs[0], *options = &call->inputs[1], *keys = &call->inputs[2];
  if (texts->rank != 2 || texts->dims[0] < 1 || texts->dims[1] < 1) return OD_NO_TEXT;
  if (options->rank != 1 || (options->dims[0] != 2 && options->dims[0] != 4)) {
    return "the op needs two or four settings";
  }
  settings chosen = {.version = 1};
  memcpy(&chosen, options->data, (size_t)options->dims[0] * sizeof(int32_t));
  if (chosen.max_bytes < 1 || chosen.max_bytes > OD_MAX_BYTES || chosen.max_words < 1 ||
      chosen.max_words > OD_MAX_WORDS || chosen.version < 1 || chosen.version > 2 ||
      chosen.opening < 0 || chosen.opening > chosen.max_words || keys->rank != 1 ||
      keys->dims[0] < 1 || keys->dims[0] > OD_MAX_SLOTS) {
    return "a setting of the gram table is out of range: the model file is damaged or too new";
  }
  table grams;
  grams.keys = keys->data;
  grams.size = (int32_t)keys->dims[0];

  int64_t batch = texts->dims[0], most_hashes = 1, most_slots = 1;
  for (int64_t i = 0; i < batch; i++) {
    od_reader text = od_open_text(texts, i, chosen.max_bytes);
    int count = hash_text(text, chosen.max_words, chosen.version, NULL);
    if (count > most_hashes) most_hashes = count;
  }
  int32_t *hashes = zeros(call, 1, batch, most_hashes);
  if (!hashes) return "cannot allocate the hashes";
  for (int64_t i = 0; i < batch; i++) {
    od_reader text = od_open_text(texts, i, chosen.max_bytes);
    hash_text(text, chosen.max_words, chosen.version, hashes + i * most_hashes);
    int count = match_text(&grams, &chosen, text, hashes + i * most_hashes, most_hashes, NULL);
    if (count > most_slots) most_slots = count;
  }
  int32_t *slots = zeros(call, 0, batch, most_slots);
  if (!slots) return "cannot allocate the slots";
  for (int64_t i = 0; i < batch; i++) {
    match_text(&grams, &chosen, od_open_text(texts, i, chosen.max_bytes), hashes + i * most_hashes,
               most_hashes, slots + i * most_slots);
  }
  return NULL;
}

const od_op od_grams_op = {
    "OndeviceGrams", 3, 2, {OD_UINT8, OD_INT32, OD_UINT8}, {OD_INT32, OD_INT32}, run,
};
