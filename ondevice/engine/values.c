/* Which listed value a slot's words mean. ondevice/runtime/slot_values.py is the reference. */
#include "slots.h"

enum { LONGEST = 200, SLIP = 2, REPLACEMENT = 3, NEVER = 10000, SYMBOL = 0xFFFF };

static int is_digit(uint32_t folded) {
  int found = 0;
  for (uint32_t digit = '0'; digit <= '9'; digit++) {
    found |= (folded & SYMBOL) == digit * OD_SYMBOL_FACTOR % OD_SYMBOL_MODULUS;
  }
  return found;
}

static int is_same(uint32_t a, uint32_t b) { return ((a ^ b) & SYMBOL) == 0; }

static int smaller(int a, int b) { return a < b ? a : b; }

/* Returns the length of the word that `word` starts, and writes what typing it may cost. */
static int measure(const uint32_t *word, const uint32_t *end, int *allowance) {
  int length = 0, has_digit = 0;
  do has_digit |= is_digit(word[length++]);
  while (word + length < end && !(word[length] & OD_STARTS_WORD));
  *allowance = length < 4 || has_digit ? 0 : length < 6 ? SLIP : REPLACEMENT + SLIP * (length >= 10);
  return length;
}

static uint64_t letters_of(const uint32_t *symbols, int length) {
  uint64_t letters = 0;
  for (int i = 0; i < length; i++) letters |= (uint64_t)1 << ((symbols[i] & SYMBOL) * 40503 >> 10 & 63);
  return letters;
}

OD_SMALL
void od_read_values(od_index *index, od_tagger *tagger, int folding) {
  const od_strings *const lists = index->slot_lists; /* the names, and then a list for each value */
  size_t phrases = 0, symbols = 0;
  uint32_t folded[LONGEST];
  od_require_strings(index, od_setting(index, "tag_strings"));
  if (!od_require(index, index->slot_list_count > 0)) return;
  for (size_t i = 1; i < index->slot_list_count && od_require(index, lists[i].count > 1); i++) {
    for (int k = 1; k < lists[i].count; k++, phrases++) {
      const od_label phrase = lists[i].items[k];
      symbols += (size_t)od_fold(phrase.text, phrase.size, folding, folded, LONGEST);
    }
  }
  tagger->names = lists[0];
  tagger->values.items = od_keep(index, index->slot_list_count, sizeof(od_label));
  tagger->phrases = od_keep(index, phrases, sizeof *tagger->phrases);
  uint32_t *next = od_keep(index, symbols, sizeof *next);
  for (size_t i = 1; next && i < index->slot_list_count; i++) {
    const od_label *const items = lists[i].items, *names = tagger->names.items;
    int name = tagger->names.count - 1;
    while (name >= 0 && (names[name].size != items->size ||
                         memcmp(names[name].text, items->text, items->size) != 0)) {
      name--;
    }
    for (int k = 1; k < lists[i].count; k++) {
      const int length = od_fold(items[k].text, items[k].size, folding, folded, LONGEST);
      od_phrase phrase = {letters_of(folded, length), next, length, 0, name, tagger->values.count};
      memcpy(next, folded, (size_t)length * sizeof *next);
      for (int allowance; next < phrase.symbols + length; phrase.allowance += allowance) {
        next += measure(next, phrase.symbols + length, &allowance);
      }
      tagger->phrases[tagger->phrase_count++] = phrase;
    }
    tagger->values.items[tagger->values.count++] = items[1];
  }
}

/* Writes the cost of typing a word as each start of `typed`, by optimal string alignment. */
static const int *align(const uint32_t *word, int length, const uint32_t *typed, const int *added,
                        int count, int rows[3][LONGEST + 1]) {
  int *row = rows[0], *above = rows[1], *higher = rows[2];
  row[0] = 0;
  for (int j = 0; j < count; j++) row[j + 1] = row[j] + added[j];
  for (int i = 0; i < length; i++) {
    int *const spare = higher;
    higher = above, above = row, row = spare;
    row[0] = above[0] + SLIP;
    for (int j = 0; j < count; j++) {
      const int replaced = is_same(word[i], typed[j]) ? 0 : added[j] - SLIP + REPLACEMENT;
      row[j + 1] = smaller(above[j] + replaced, smaller(above[j + 1] + SLIP, row[j] + added[j]));
      if (i && j && is_same(word[i - 1], typed[j]) && is_same(word[i], typed[j - 1])) {
        row[j + 1] = smaller(row[j + 1], higher[j - 1] + SLIP);
      }
    }
  }
  return row;
}

static int cost_of(const od_phrase *phrase, const uint32_t *typed, const int *added, int count) {
  int reached[LONGEST + 1], rows[3][LONGEST + 1], allowance; /* for each length of `typed` */
  const uint32_t *const end = phrase->symbols + phrase->length;
  for (int j = 0; j <= count; j++) reached[j] = j ? NEVER : 0;
  for (const uint32_t *word = phrase->symbols; word < end;) {
    const int length = measure(word, end, &allowance);
    for (int start = count; start >= 0; start--) { /* downwards, so that it can work in place */
      const int spent = reached[start], most = smaller(length + allowance / SLIP, count - start);
      if (spent == NEVER) continue;
      const int *costs = align(word, length, typed + start, added + start, most, rows);
      reached[start] = NEVER;
      for (int j = 1; j <= most; j++) {
        if (costs[j] <= allowance) reached[start + j] = smaller(reached[start + j], spent + costs[j]);
      }
    }
    word += length;
  }
  return reached[count];
}

int od_find_value(const od_tagger *tagger, int folding, int name, const char *text, size_t size) {
  uint32_t typed[LONGEST];
  int added[LONGEST], least = NEVER, value = -1;
  const int count = tagger->phrase_count ? od_fold(text, size, folding, typed, LONGEST) : 0;
  if (count <= 0) return -1;
  const uint64_t letters = letters_of(typed, count);
  for (int j = 0; j < count; j++) {
    const int is_alone = typed[j] & OD_STARTS_WORD && (j + 1 == count || typed[j + 1] & OD_STARTS_WORD);
    added[j] = is_digit(typed[j]) || (is_alone && typed[j] & OD_IS_LETTER) ? NEVER : SLIP;
  }
  for (size_t i = 0; i < tagger->phrase_count; i++) {
    const od_phrase *phrase = &tagger->phrases[i];
    const int most = smaller(phrase->allowance, least);
    if (phrase->name != name || SLIP * abs(phrase->length - count) > most) continue;
    uint64_t unshared = phrase->letters ^ letters; /* Each of these costs at least 1. */
    for (int left = most; left > 0 && unshared; left--) unshared &= unshared - 1;
    const int cost = unshared ? NEVER : cost_of(phrase, typed, added, count);
    if (cost < least) least = cost, value = phrase->value;
    if (cost == least && value != phrase->value) value = -1;
  }
  return value;
}
