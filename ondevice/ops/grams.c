/* The custom op that finds texts' n-grams in a gram table. */
#include "gram_hashes.h"
#include "ops.h"

typedef struct {
  int32_t max_bytes, max_words, version, opening, folding, unmask;
} settings;

/* Writes a text's hashes, unless `hashes` is NULL, and returns how many it has. */
static int hash_text(od_reader text, int32_t *hashes) {
  od_gram_context context = {0, {0}};
  od_word word;
  int32_t discarded[OD_WORD_HASHES];
  int count = 0;
  while (od_next_word(&text, &word)) {
    count += od_hash_word(&context, word, hashes ? hashes + count : discarded);
  }
  return count;
}

/* The same for the slots that the hashes match, each once. Slot 0 is always the first. */
static int match(const od_tensor *keys, const int32_t *hashes, int64_t length, int32_t *slots) {
  od_matcher matcher;
  int count = 1;
  od_start_matching(&matcher, keys->data, (uint32_t)keys->dims[0]);
  for (int64_t i = 0; i < length; i++) {
    uint32_t slot;
    if (!od_matches(&matcher, hashes[i], &slot) || !od_is_new(&matcher, slot)) continue;
    if (slots) slots[count] = (int32_t)slot;
    count++;
  }
  return count;
}

/* The same for the whole text, and then for its opening words if they count twice. */
static int match_text(const od_tensor *keys, int opening, od_reader text, const int32_t *hashes,
                      int64_t length, int32_t *slots) {
  int count = match(keys, hashes, length, slots);
  if (opening == 0) return count;
  text.max_words = opening;
  return count + match(keys, hashes, hash_text(text, NULL), slots ? slots + count : NULL);
}

static int32_t *zeros(od_call *call, int index, int64_t rows, int64_t columns) {
  int32_t *data = call->output(call, index, 2, (int64_t[]){rows, columns});
  return data ? memset(data, 0, (size_t)(rows * columns) * sizeof *data) : NULL;
}

/* In: texts [batch, n], settings [4 to 6], keys [slots].
 * Out: matched slots [batch, s] and all hashes [batch, h], both padded with zeros. */
static const char *run(od_call *call) {
  const od_tensor *texts = &call->inputs[0], *options = &call->inputs[1], *keys = &call->inputs[2];
  if (texts->rank != 2 || texts->dims[0] < 1 || texts->dims[1] < 1) return OD_NO_TEXT;
  settings chosen;
  if (!od_read_settings(options, &chosen)) return "the op needs four to six settings";
  const od_reading reading = {chosen.max_bytes, chosen.max_words, chosen.folding, chosen.unmask};
  if (!od_can_read(&reading) || chosen.version != OD_TABLE_VERSION || chosen.opening < 0 ||
      chosen.opening > chosen.max_words || keys->rank != 1 || keys->dims[0] < 1 ||
      keys->dims[0] > OD_MAX_SLOTS) {
    return "a setting of the gram table is out of range: the model file is damaged or too new";
  }

  int64_t batch = texts->dims[0], most_hashes = 1, most_slots = 1;
  for (int64_t i = 0; i < batch; i++) {
    int count = hash_text(od_open_row(texts, i, &reading), NULL);
    if (count > most_hashes) most_hashes = count;
  }
  int32_t *hashes = zeros(call, 1, batch, most_hashes);
  if (!hashes) return "cannot allocate the hashes";
  for (int64_t i = 0; i < batch; i++) {
    od_reader text = od_open_row(texts, i, &reading);
    hash_text(text, hashes + i * most_hashes);
    int count = match_text(keys, chosen.opening, text, hashes + i * most_hashes, most_hashes, NULL);
    if (count > most_slots) most_slots = count;
  }
  int32_t *slots = zeros(call, 0, batch, most_slots);
  if (!slots) return "cannot allocate the slots";
  for (int64_t i = 0; i < batch; i++) {
    match_text(keys, chosen.opening, od_open_row(texts, i, &reading), hashes + i * most_hashes,
               most_hashes, slots + i * most_slots);
  }
  return NULL;
}

const od_op od_grams_op = {
    "OndeviceGrams", 3, 2, {OD_UINT8, OD_INT32, OD_UINT8}, {OD_INT32, OD_INT32}, run,
};
