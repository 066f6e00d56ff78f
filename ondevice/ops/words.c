#define OD_DEFINE_TABLES
#include "words.h"

#include <string.h>

int od_can_read(const od_reading *reading) {
  return reading->max_bytes >= 1 && reading->max_bytes <= OD_MAX_BYTES && reading->max_words >= 1 &&
         reading->max_words <= OD_MAX_WORDS && reading->folding >= 1 &&
         reading->folding <= OD_FOLDINGS;
}

od_reader od_open_text(const uint8_t *text, size_t size, const od_reading *reading) {
  static const uint8_t zeros[32] = {0};
  if (size > (size_t)reading->max_bytes) size = (size_t)reading->max_bytes;
  while (size >= 32 && memcmp(text + size - 32, zeros, 32) == 0) size -= 32; /* padding */
  if (size == 0) text = zeros; /* It may be NULL. */
  return (od_reader){text, text + size, 0, reading->max_words, reading->folding};
}

/* Reads one code point. A byte that starts no valid sequence reads as OD_CHARACTERS_END. */
static inline uint32_t decode(od_reader *reader) {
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

/* See ondevice/projection/trie.py. */
static inline od_character look_up(uint32_t key) {
  uint32_t branch = od_roots[key / OD_LEAF / OD_BRANCH];
  uint32_t leaf = od_branches[OD_BRANCH * branch + key / OD_LEAF % OD_BRANCH];
  return od_characters[od_leaves[OD_LEAF * leaf + key % OD_LEAF]];
}

int od_next_word(od_reader *reader, od_word *word) {
  if (reader->words_read == reader->max_words) return 0;
  od_reader rest = *reader;
  const uint32_t first_key = (uint32_t)(reader->folding - 1) * OD_CHARACTERS_END;
  int length = 0;
  unsigned previous = OD_SPACE;
  memset(word, 0, sizeof *word);
  while (rest.at < rest.end) {
    const uint8_t *start = rest.at;
    uint32_t code = decode(&rest);
    if (code == OD_CHARACTERS_END) continue;
    const od_character found = look_up(first_key + code);
    if (found.kind == OD_DROPPED) continue;
    if (length > 0 && !od_joins[previous][found.kind]) {
      if (found.kind != OD_SPACE) rest.at = start;
      break;
    }
    if (found.kind == OD_SPACE) continue;
    if (length < OD_WORD_LENGTH) {
      uint32_t folded = code * found.is_relative + found.first;
      word->padded[++length] = (int32_t)(folded * OD_SYMBOL_FACTOR % OD_SYMBOL_MODULUS);
    }
    for (int i = 0; i < OD_LONGEST_TAIL && found.tail[i] && length < OD_WORD_LENGTH; i++) {
      word->padded[++length] = found.tail[i];
    }
    previous = found.kind;
  }
  word->length = length;
  reader->at = rest.at;
  if (length == 0 && reader->words_read > 0) return 0;
  reader->words_read++;
  return 1;
}
