/* Splits UTF-8 into folded words, as `words` in ondevice/projection/reference.py does. */
#ifndef ONDEVICE_WORDS_H
#define ONDEVICE_WORDS_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "ops.h"
#include "tables.h"

#define OD_NO_TEXT \
  "the text must have the shape [batch, n], with n >= 1: pass a zero byte for no text"

typedef struct {
  const uint8_t *at, *end;
} od_reader;

/* The bytes to read of one text, less its zero padding. */
static inline od_reader od_open_text(const od_tensor *texts, int64_t index, int max_bytes) {
  static const uint8_t zeros[32];
  int64_t width = texts->dims[1], length = width < max_bytes ? width : max_bytes;
  const uint8_t *text = (const uint8_t *)texts->data + index * width;
  while (length >= 32 && memcmp(text + length - 32, zeros, 32) == 0) length -= 32;
  return (od_reader){text, text + length};
}

/* Reads one code point. A byte that starts no valid sequence reads as a dropped character. */
static inline uint32_t od_decode(od_reader *reader) {
  static const uint32_t shortest[] = {0, 0x80, 0x800, 0x10000};
  uint32_t lead = *reader->at++;
  if (lead < 0x80) return lead;
  int more = (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0);
  if (more == 0 || lead > 0xF4 || reader->end - reader->at < more) return OD_CHARACTERS_END;
  uint32_t code = lead & (0x3Fu >> more);
  for (int i = 0; i < more; i++) {
    if ((reader->at[i] & 0xC0) != 0x80) return OD_CHARACTERS_END;
    code = code << 6 | (reader->at[i] & 0x3Fu);
  }
  reader->at += more;
  return code < shortest[more] || code > OD_CHARACTERS_END ? OD_CHARACTERS_END : code;
}

/* Puts the next word's symbols in `symbols` and returns their count: 0 at the end of the text. */
static inline int od_next_word(od_reader *reader, int32_t symbols[OD_WORD_LENGTH]) {
  int length = 0;
  unsigned previous = OD_SPACE;
  while (reader->at < reader->end) {
    const uint8_t *start = reader->at;
    uint32_t code = od_decode(reader);
    od_character found = od_characters[od_blocks[code / OD_BLOCK]][code % OD_BLOCK];
    if (found.kind == OD_DROPPED) continue;
    if (length > 0 && !od_joins[previous][found.kind]) {
      if (found.kind != OD_SPACE) reader->at = start;
      break;
    }
    if (found.kind == OD_SPACE) continue;
    if (length < OD_WORD_LENGTH) {
      symbols[length++] = (int32_t)((code + found.shift) * OD_SYMBOL_FACTOR % OD_SYMBOL_MODULUS);
    }
    previous = found.kind;
  }
  return length;
}

#endif
