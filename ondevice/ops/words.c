#define OD_DEFINE_TABLES
#include "words.h"

#include <string.h>

int od_can_read(const od_reading *reading) {
  return reading->max_bytes >= 1 && reading->max_bytes <= OD_MAX_BYTES && reading->max_words >= 1 &&
         reading->max_words <= OD_MAX_WORDS && reading->folding >= 1 &&
         reading->folding <= OD_FOLDINGS && (reading->unmask == 0 || reading->unmask == 1);
}

od_reader od_open_text(const uint8_t *text, size_t size, const od_reading *reading) {
  static const uint8_t zeros[32] = {0};
  if (size > (size_t)reading->max_bytes) size = (size_t)reading->max_bytes;
  while (size >= 32 && memcmp(text + size - 32, zeros, 32) == 0) size -= 32; /* padding */
  if (size == 0) text = zeros; /* It may be NULL. */
  od_reader reader = {.at = text, .end = text + size, .max_words = reading->max_words,
                      .folding = reading->folding, .unmask = reading->unmask};
  for (int i = 0; i < 5; i++) reader.read[i].kind = reader.kept[i].kind = OD_SPACE;
  return reader;
}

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

uint32_t od_decode(od_reader *reader) { return decode(reader); }

/* See ondevice/projection/trie.py. */
static inline od_character look_up(uint32_t key) {
  uint32_t branch = od_roots[key / OD_LEAF / OD_BRANCH];
  uint32_t leaf = od_branches[OD_BRANCH * branch + key / OD_LEAF % OD_BRANCH];
  return od_characters[od_leaves[OD_LEAF * leaf + key % OD_LEAF]];
}

static inline uint16_t first_symbol(uint32_t code, od_character found) {
  uint32_t folded = code * found.is_relative + found.first;
  return (uint16_t)(folded * OD_SYMBOL_FACTOR % OD_SYMBOL_MODULUS);
}

/* Returns the word's length. */
static inline int read_word(od_reader *reader, od_word *word) {
  od_reader rest = {.at = reader->at, .end = reader->end};
  const uint32_t first_key = (uint32_t)(reader->folding - 1) * OD_CHARACTERS_END;
  int length = 0;
  unsigned previous = OD_SPACE;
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
    if (length == 0) rest.word_start = start;
    rest.word_end = rest.at;
    if (length < OD_WORD_LENGTH) word->padded[++length] = first_symbol(code, found);
    for (int i = 0; i < OD_LONGEST_TAIL && found.tail[i] && length < OD_WORD_LENGTH; i++) {
      word->padded[++length] = found.tail[i];
    }
    previous = found.kind;
  }
  reader->at = rest.at, reader->word_start = rest.word_start, reader->word_end = rest.word_end;
  return length;
}

/* From here on, see ondevice/projection/unmasking.py. Past the text's end the kind is OD_DROPPED. */
static od_folded next_folded(od_reader *reader) {
  if (reader->tail[0]) {
    const od_folded letter = {reader->tail_kind, reader->tail[0], reader->tail_left};
    memmove(reader->tail, reader->tail + 1, sizeof reader->tail - sizeof *reader->tail);
    reader->tail[OD_LONGEST_TAIL - 1] = 0;
    return letter;
  }
  while (reader->at < reader->end) {
    reader->tail_left = (uint32_t)(reader->end - reader->at);
    uint32_t code = decode(reader);
    while (code == 0 && reader->at < reader->end && *reader->at == 0) reader->at++;
    if (code == OD_CHARACTERS_END) continue;
    const od_character found = look_up((uint32_t)(reader->folding - 1) * OD_CHARACTERS_END + code);
    if (found.kind == OD_DROPPED) continue;
    memcpy(reader->tail, found.tail, sizeof reader->tail);
    const int is_marked = found.kind == OD_SINGLE && found.tail[0]; /* `kinds_of` in spec.py */
    reader->tail_kind = is_marked ? OD_CLOSER : OD_LETTER;
    const uint16_t kind = is_marked ? (uint16_t)OD_OPENER : found.kind;
    return (od_folded){kind, first_symbol(code, found), reader->tail_left};
  }
  return (od_folded){OD_DROPPED, 0, 0};
}

int od_fold(const char *text, size_t size, int folding, uint32_t *symbols, int room) {
  const uint8_t *const bytes = (const uint8_t *)text;
  od_reader reader = {.at = bytes, .end = bytes + size, .folding = folding};
  int count = 0;
  for (od_folded last = {OD_SPACE, 0, 0}, next; (next = next_folded(&reader)).kind; last = next) {
    if (next.kind == OD_SPACE) continue;
    if (count == room) return 0;
    symbols[count++] = next.symbol | (od_joins[last.kind][next.kind] ? 0u : OD_STARTS_WORD) |
                       (next.kind == OD_LETTER ? OD_IS_LETTER : 0u);
  }
  return count;
}

static int is_same_letter(od_folded a, od_folded b) {
  return a.kind == OD_LETTER && b.kind == OD_LETTER && a.symbol == b.symbol;
}

static int is_filler(const od_folded near[5]) {
  if (near[2].kind == OD_SINGLE) return near[1].kind == OD_LETTER && near[3].kind == OD_LETTER;
  return is_same_letter(near[2], near[1]) &&
         (is_same_letter(near[2], near[0]) || is_same_letter(near[2], near[3]));
}

static int is_gap(const od_folded near[5]) {
  return near[1].kind == OD_LETTER && near[2].kind == OD_SPACE && near[3].kind == OD_LETTER &&
         !od_joins[near[0].kind][OD_LETTER] && !od_joins[OD_LETTER][near[4].kind];
}

static void push(od_folded near[5], od_folded next) {
  memmove(near, near + 1, 4 * sizeof *near);
  near[4] = next;
}

/* Brings the next character that both rules keep to the middle of `kept`. */
static void advance(od_reader *reader) {
  do {
    do push(reader->read, next_folded(reader));
    while (is_filler(reader->read));
    push(reader->kept, reader->read[2]);
  } while (is_gap(reader->kept));
}

static int read_unmasked_word(od_reader *reader, od_word *word) {
  const od_folded *next = &reader->kept[2];
  while (next->kind == OD_SPACE) advance(reader);
  if (next->kind == OD_DROPPED) return 0;
  int length = 0;
  unsigned previous;
  od_reader last = {.end = reader->end};
  reader->word_start = reader->end - next->left;
  do {
    last.at = reader->end - next->left;
    if (length < OD_WORD_LENGTH) word->padded[++length] = next->symbol;
    previous = next->kind;
    advance(reader);
  } while (od_joins[previous][next->kind]);
  decode(&last);
  reader->word_end = last.at;
  return length;
}

void od_end_word(od_reader *reader) {
  const uint32_t first_key = (uint32_t)(reader->folding - 1) * OD_CHARACTERS_END;
  if (reader->unmask) { /* All up to the next character that is kept was left out of this word. */
    const uint8_t *const next = reader->end - reader->kept[2].left;
    if (next > reader->word_end) reader->word_end = next;
    return;
  }
  od_reader rest = {.at = reader->word_end, .end = reader->end};
  while (rest.at < rest.end) {
    uint32_t code = decode(&rest);
    if (code != OD_CHARACTERS_END && look_up(first_key + code).kind != OD_DROPPED) break;
    reader->word_end = rest.at;
  }
}

int od_next_word(od_reader *reader, od_word *word) {
  if (reader->words_read == reader->max_words) return 0;
  memset(word, 0, sizeof *word);
  word->length = reader->unmask ? read_unmasked_word(reader, word) : read_word(reader, word);
  if (word->length == 0 && reader->words_read > 0) return 0;
  reader->words_read++;
  return 1;
}
