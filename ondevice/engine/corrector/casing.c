/* Case, as in ondevice/text/casing.py, and the keep list, whose words match in any case. */
#include <limits.h>

#include "corrector.h"

enum { SHARP_S = 0xDF, FINAL_SIGMA = 0x3C2, SIGMA = 0x3C3, CURLY_APOSTROPHE = 0x2019 };

/* The other case of a character that `runs` has, or 0 for any other. */
static uint32_t other_case(const od_case_run *runs, uint32_t code) {
  for (; runs->count && runs->first <= code; runs++) {
    const uint32_t place = code - runs->first;
    if (place % runs->step == 0 && place / runs->step < runs->count) {
      return (code + runs->shift) & 0xFFFF;
    }
  }
  return 0;
}

static char *put(char *out, uint32_t code) {
  const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  *out++ = (char)(more ? (0xFF80u >> more | code >> 6 * more) & 0xFF : code);
  for (int i = more - 1; i >= 0; i--) *out++ = (char)(0x80 | (code >> 6 * i & 0x3F));
  return out;
}

OD_SMALL
size_t od_restore_case(od_reader spelled, od_reader typed, int is_curly, char *const out) {
  int count = 0, capitals = 0, has_lower = 0, has_curly = 0;
  for (od_reader rest = typed; rest.at < rest.end; count++) {
    const uint32_t code = od_decode(&rest);
    capitals += other_case(od_capitals, code) != 0;
    has_lower |= other_case(od_small_letters, code) != 0;
    has_curly |= code == CURLY_APOSTROPHE;
    is_curly &= code != '\'';
  }
  const int is_shouted = count > 1 && capitals && !has_lower;
  char *next = out;
  for (int is_shared = !is_shouted; spelled.at < spelled.end;) {
    uint32_t code = od_decode(&spelled);
    int is_capital = is_shouted;
    if (code == '\'' && (has_curly || is_curly)) code = CURLY_APOSTROPHE;
    if (code != ' ' && (is_shared = is_shared && typed.at < typed.end)) {
      const uint32_t own = od_decode(&typed), lower = other_case(od_capitals, own);
      is_shared = (lower ? lower : own) == code;
      is_capital = !is_shared && lower && next == out;
      if (is_shared) code = own;
    }
    if (is_capital && code == SHARP_S) next = put(next, code = 'S');
    const uint32_t capital = is_capital ? other_case(od_small_letters, code) : 0;
    next = put(next, capital ? capital : code);
  }
  return (size_t)(next - out);
}

/* ---- The keep list is a set of 64-bit FNV-1a hashes. A collision would only spare a typo. */

/* Never 0. If the word ends in "'s", `*stem` gets the hash of the rest, and otherwise 0. */
static uint64_t folded_hash(od_reader word, uint64_t *stem) {
  uint64_t hash = 0xCBF29CE484222325u, before_apostrophe = 0;
  *stem = 0;
  while (word.at < word.end) {
    const uint32_t typed = od_decode(&word), lower = other_case(od_capitals, typed);
    uint32_t code = lower ? lower : typed;
    if (code == CURLY_APOSTROPHE) code = '\'';
    if (code == FINAL_SIGMA) code = SIGMA;
    *stem = code == 's' ? before_apostrophe : 0;
    before_apostrophe = code == '\'' ? hash | 1 : 0;
    hash = (hash ^ code) * 0x100000001B3u;
  }
  return hash | 1;
}

/* The slot that holds `hash`, or the empty one for it. */
static uint64_t *slot_of(const od_keep_list *list, uint64_t hash) {
  size_t at = (size_t)(hash >> 24) & list->mask;
  while (list->slots[at] && list->slots[at] != hash) at = (at + 1) & list->mask;
  return &list->slots[at];
}

/* Cuts `lines` into words as a text is cut, and counts them. Adds them if `list` has slots. */
OD_SMALL
static size_t add_words(od_keep_list *list, const char *lines, size_t size) {
  static const od_reading unlimited = {INT_MAX, INT_MAX, 1, 0};
  od_reader reader = od_open_text((const uint8_t *)lines, size, &unlimited);
  size_t count = 0;
  for (od_word word; od_next_word(&reader, &word) && word.length > 0; count++) {
    if (!list->slots) continue;
    const od_reader typed = {.at = reader.word_start, .end = reader.word_end};
    uint64_t stem;
    const uint64_t hash = folded_hash(typed, &stem);
    *slot_of(list, hash) = hash;
  }
  return count;
}

OD_SMALL
ondevice_status ondevice_corrector_keep(ondevice_corrector_state *state, const char *lines,
                                        size_t size) {
  od_keep_list list = {.mask = 1};
  if (size > INT_MAX / 4) return ONDEVICE_NO_MEMORY;
  const size_t count = size > 0 ? add_words(&list, lines, size) : 0;
  if (count > 0) {
    while (list.mask < 2 * count) list.mask = 2 * list.mask + 1;
    list.slots = od_allocate(&list.memory, list.mask + 1, sizeof *list.slots);
    if (!list.slots) return ONDEVICE_NO_MEMORY;
    add_words(&list, lines, size);
  }
  od_free_all(state->kept.memory);
  state->kept = list;
  return ONDEVICE_OK;
}

int od_is_kept(const od_keep_list *list, od_reader word) {
  if (!list->slots) return 0;
  uint64_t stem;
  const uint64_t hash = folded_hash(word, &stem);
  return *slot_of(list, hash) || (stem && *slot_of(list, stem));
}
