/* What a model with slots holds, and its state. ondevice/models/tagger.py is the reference. */
#ifndef ONDEVICE_SLOTS_H
#define ONDEVICE_SLOTS_H

#include "cache.h"
#include "layers.h"

enum { OD_OUTSIDE, OD_BEGIN, OD_INSIDE, OD_TAGS, OD_CUES = 2 };

/* A value or one of its synonyms, folded. */
typedef struct {
  uint64_t letters;  /* a bit for each symbol, modulo 64 */
  uint32_t *symbols; /* as od_fold writes them */
  int length, allowance, name, value;
} od_phrase;

typedef struct {
  od_strings names, values; /* There are no names if the model has no slots. */
  od_phrase *phrases;
  size_t phrase_count;
  uint8_t *capitals; /* for each code point below `cased` */
  uint32_t cased;
  float *lowest_score;

  od_bit_dense first;
  od_norm norm;
  od_rows cues;
  od_dense taps, classes, gates, recurrent[2], logits;
} od_tagger;

typedef struct {
  od_cache cache; /* of the filters' three taps, by the word and its cues */
  float *narrowed, *spare_taps; /* a row for each word of a chunk */
  float *work[3];
  /* A row for each word. `answers` has one more at either end. */
  float *answers, *gates, *states, *logits;
  size_t (*spans)[2];
} od_tagging;

void od_read_tagger(od_index *index, ondevice_model *model);

void od_read_values(od_index *index, od_tagger *tagger, int folding);

/* The index of the value that a slot's text means, or -1. */
int od_find_value(const od_tagger *tagger, int folding, int name, const char *text, size_t size);

/* Reads the next word, writes where it lies in `text`, and returns a bit for each of its cues.
 * Returns -1 after the last word. */
int od_next_cued_word(const od_tagger *tagger, const uint8_t *text, od_reader *reader,
                      od_word *word, size_t span[2]);

/* Floats in a row of `od_tagging.states`. */
static inline size_t od_state_width(const od_tagger *tagger) {
  return (size_t)od_round_up(tagger->logits.inputs, OD_MOST_LANES);
}

#endif
