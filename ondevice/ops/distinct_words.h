/* An op for training alone, which projects each of a batch's words once, however often it comes. */
#ifndef ONDEVICE_DISTINCT_WORDS_H
#define ONDEVICE_DISTINCT_WORDS_H

#include <stdlib.h>

#include "ops.h"

/* Fills `ids` and `distinct`, and returns the count of the latter. `slots` is a hash table. */
static int32_t number_words(const od_tensor *texts, const od_reading *reading, int32_t *ids,
                            od_word *distinct, int32_t *slots, size_t slot_count) {
  int32_t count = 0;
  for (int64_t i = 0; i < texts->dims[0]; i++) {
    od_reader text = od_open_row(texts, i, reading);
    for (od_word word; od_next_word(&text, &word);) {
      size_t slot = 0;
      for (int k = 1; k <= word.length; k++) slot = slot * 40503 + (size_t)word.padded[k];
      slot %= slot_count;
      while (slots[slot] && memcmp(&distinct[slots[slot] - 1], &word, sizeof word)) {
        slot = (slot + 1) % slot_count;
      }
      if (!slots[slot]) {
        distinct[count] = word;
        slots[slot] = ++count;
      }
      *ids++ = slots[slot] - 1;
    }
  }
  return count;
}

/* In: as for the projection. Out: the distinct words' bits [words, K], each text's count of words
 * [batch], and for the words of all the texts, end to end, their rows of those bits. */
static const char *project_distinct_words(od_call *call) {
  const od_tensor *texts = &call->inputs[0];
  od_projecting chosen;
  int32_t *counts;
  const char *error = od_count_rows(call, &chosen, &counts);
  if (error) return error;
  if (!chosen.per_word) return "the op needs a projection of each word";

  int64_t total = 0;
  for (int64_t i = 0; i < texts->dims[0]; i++) total += counts[i];
  const size_t slot_count = 2 * (size_t)total + 1;
  int32_t *ids = call->output(call, 2, 1, &total), *slots = calloc(slot_count, sizeof *slots);
  od_word *distinct = calloc((size_t)total, sizeof *distinct);
  uint8_t *rows = NULL;
  if (ids && slots && distinct) {
    const int32_t count = number_words(texts, &chosen.reading, ids, distinct, slots, slot_count);
    rows = call->output(call, 0, 2, (int64_t[]){count, chosen.bits});
    for (int64_t i = 0; rows && i < count; i++) {
      od_write_word(&distinct[i], chosen.bits, rows + i * chosen.bits);
    }
  }
  free(slots);
  free(distinct);
  return rows ? NULL : "cannot allocate the words";
}

static const od_op od_distinct_words_op = {
    "OndeviceDistinctWords", 2, 3, {OD_UINT8, OD_INT32}, {OD_UINT8, OD_INT32, OD_INT32},
    project_distinct_words,
};

#endif
