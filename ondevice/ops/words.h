/* Splits UTF-8 into folded words, as `words` in ondevice/projection/reference.py does. */
#ifndef ONDEVICE_WORDS_H
#define ONDEVICE_WORDS_H

#include <stddef.h>
#include <stdint.h>

#include "tables.h"

/* How a model reads text. */
typedef struct {
  int32_t max_bytes, max_words, folding, unmask;
} od_reading;

typedef struct {
  uint16_t kind, symbol;
  uint32_t left; /* bytes from its character's start to the text's end */
} od_folded;

typedef struct {
  const uint8_t *at, *end;
  int words_read, max_words, folding, unmask;
  const uint8_t *word_start, *word_end; /* of the last word that was read */
  /* Only to unmask: letters still to come of the last character, and the five characters that each
   * of the two rules has before it. */
  uint16_t tail[OD_LONGEST_TAIL], tail_kind;
  uint32_t tail_left;
  od_folded read[5], kept[5];
} od_reader;

typedef struct {
  int32_t length;
  int32_t padded[OD_WORD_LENGTH + 3]; /* a 0, the word's symbols, and zeros to the end */
} od_word;

/* Whether these settings, which come from a file, are in range. */
int od_can_read(const od_reading *reading);

od_reader od_open_text(const uint8_t *text, size_t size, const od_reading *reading);

/* Returns 0 after the last word. A text without words has one word, which is empty. */
int od_next_word(od_reader *reader, od_word *word);

/* Moves `word_end` past what is left out after the last word, such as marks and repeats. */
void od_end_word(od_reader *reader);

enum { OD_STARTS_WORD = 1 << 16, OD_IS_LETTER = 1 << 17 };

/* Writes all the symbols of a text's words, however long, each with those two flags. Returns their
 * number, or 0 if they are more than `room`. */
int od_fold(const char *text, size_t size, int folding, uint32_t *symbols, int room);

/* Reads one code point. A byte that starts no valid sequence reads as OD_CHARACTERS_END. */
uint32_t od_decode(od_reader *reader);

static inline int32_t od_dot(const int32_t *weights, const int32_t *symbols, int count) {
  int32_t sum = 0;
  for (int i = 0; i < count; i++) sum += weights[i] * symbols[i];
  return sum;
}

#endif
