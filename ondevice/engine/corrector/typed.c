/* What is known of each word before its context is read, as in ondevice/corrector/words.py. */
#include <string.h>

#include "corrector.h"

static int ends_apostrophe(const uint8_t *at) {
  return *at == '\'' || (*at == 0x99 && at[-1] == 0x80);
}

static int encoded_size(uint32_t code) { return 1 + (code >= 0x80) + (code >= 0x800); }

static uint8_t final_byte(uint32_t code) {
  return (uint8_t)(code < 0x80 ? code : 0x80 | (code & 0x3F));
}

static void describe(const od_vocabulary *v, const uint8_t *text, const od_word *read,
                     od_typed *word) {
  const uint8_t *typed = text + word->start, *letters = word->key.padded + MARGIN;
  const int size = word->end - word->start, length = word->key.length = read->length;
  int key_size = 0, first_foreign = length;
  for (int i = length - 1; i >= 0; i--) {
    uint32_t code = (uint32_t)read->padded[i + 1] * OD_SYMBOL_INVERSE % OD_SYMBOL_MODULUS;
    uint8_t letter = v->letter_of[smaller((int)code, v->code_points - 1)];
    word->key.padded[MARGIN + i] = letter ? letter : (uint8_t)(v->kinds - 1);
    if (letters[i] == v->kinds - 1) first_foreign = i;
    key_size += encoded_size(code);
    if (i == length - 1) word->last_capital = typed[size - 1] != final_byte(code);
    const uint8_t ends_first = typed[smaller(encoded_size(code), size) - 1];
    if (i == 0) word->first_capital = ends_first != final_byte(code);
  }
  for (int i = 1; i < size; i++) {
    word->apostrophe |= (uint8_t)ends_apostrophe(typed + i);
    word->inner_capital |= typed[i] >= 'A' && typed[i] <= 'Z';
  }
  word->marked = size != key_size;
  word->twin = od_find(v, letters, length, 1);
  word->possessive = size > 2 && length > 1 && length < LETTERS && (typed[size - 1] | 32) == 's' &&
                     ends_apostrophe(typed + size - 2) && word->twin == v->size;
  word->name = word->key;
  if (word->possessive) {
    word->name.padded[MARGIN + --word->name.length] = 0;
    word->twin = od_find(v, letters, length - 1, 1);
  }
  word->own = od_find(v, letters, word->name.length, word->apostrophe && !word->possessive);
  word->spellable = first_foreign >= word->name.length;
  word->recognized = word->own < v->size || od_in_filter(v, &word->name);
  word->strange = word->spellable && !word->recognized;
}

static int is_word_byte(int c) {
  return c >= 0x80 || (c >= '0' && c <= '9') || od_is_letter(c);
}

/* A bit for each pattern of ondevice/text/guards.py that marks this byte. */
static uint32_t marks_at(const uint8_t *text, int size, int at) {
  uint32_t marks = ~0u;
  for (int place = 0, i = at - OD_GUARD_CENTRE; place < OD_GUARD_WINDOW; place++, i++) {
    marks &= od_guard_patterns[od_byte_classes[i >= 0 && i < size ? text[i] : ' ']][place];
  }
  return marks;
}

/* As in guards.py: 1 if a placeholder that begins with `kind` opens here, and -1 if one closes. */
static int bracket(const uint8_t *text, size_t size, size_t at, int kind) {
  const int c = text[at], next = at + 1 < size ? text[at + 1] : ' ';
  if (kind == '[' && next != c) return 0;
  if (c == kind) return kind != '<' || next == '<' || od_is_letter(next);
  return -(c == kind + 2); /* In ASCII, each of the three closers comes two after its opener. */
}

int od_in_placeholder(od_placeholders *found, const uint8_t *text, size_t size, size_t at) {
  enum { LONGEST_PLACEHOLDER = 1024 };
  for (; found->read <= at; found->read++) {
    const size_t first = found->read;
    const int kind = text[first];
    if (kind != '{' && kind != '[' && kind != '<') continue;
    int depth = bracket(text, size, first, kind);
    for (size_t i = first + 1; depth && i < size && i < first + LONGEST_PLACEHOLDER; i++) {
      depth += bracket(text, size, i, kind);
      if (!depth && i >= found->end) found->end = i + 1;
    }
  }
  return at < found->end;
}

static void guard(ondevice_corrector_state *state, const uint8_t *text, int size) {
  od_typed *chunk = state->words, *word = chunk, *const after = word + state->count;
  uint32_t in_chunk = 0;
  od_placeholders placeholders = {0, 0};
  for (int at = 0, is_hyphenated = 0; at <= size; at++) {
    const uint32_t marks = marks_at(text, size, at);
    if (word < after && word->start == at) {
      word++->guarded =
          is_hyphenated || od_in_placeholder(&placeholders, text, (size_t)size, (size_t)at);
    }
    in_chunk |= marks;
    if (at < size && text[at] > ' ') {
      is_hyphenated &= !is_word_byte(text[at]);
      continue;
    }
    is_hyphenated |= (marks & OD_HYPHEN_BITS) != 0;
    for (; chunk < word; chunk++) chunk->guarded |= in_chunk != 0;
    in_chunk = 0;
  }
}

int od_read_typed(ondevice_corrector_state *state, const uint8_t *text, int size) {
  static const od_reading reading = {MAX_BYTES, MAX_WORDS, 1, 0};
  od_reader reader = od_open_text(text, (size_t)size, &reading);
  od_word read;
  state->count = state->spellable = 0;
  while (od_next_word(&reader, &read) && read.length > 0) {
    od_typed *word = &state->words[state->count++];
    memset(word, 0, offsetof(od_typed, embedding));
    word->start = (int)(reader.word_start - text);
    word->end = (int)(reader.word_end - text);
    describe(&state->model->vocabulary, text, &read, word);
    state->spellable += word->spellable;
  }
  guard(state, text, size);
  return state->count < MAX_WORDS;
}
