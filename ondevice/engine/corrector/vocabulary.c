/* The corrector's words: finding one by its letters, and the nearest ones to a typo. */
#include <string.h>

#include "corrector.h"

enum { MARK = 32, LETTER_CLASSES = 24, MOST_PROBES = 512, PLACE_BITS = 17 };

/* A slot has an id plus 1 in these bits. The rest are its hash's, to spare most comparisons. */
#define ID_MASK 0x1FFFFFu

static uint32_t hash_of(const uint8_t *letters, int length, int apostrophe) {
  uint32_t hash = (uint32_t)apostrophe;
  for (int i = 0; i < length; i++) hash = (hash * 67 + letters[i]) * 0x9E3779B1u;
  return hash ^ hash >> 15;
}

/* The slot that holds a name, or the empty one for it. NULL if there is neither. */
static uint32_t *slot_of(const od_vocabulary *v, const uint8_t *letters, int length,
                         int apostrophe) {
  const uint32_t hash = hash_of(letters, length, apostrophe);
  for (uint32_t probe = 0; probe < MOST_PROBES; probe++) {
    uint32_t *slot = &v->slots[(hash + probe) & v->slot_mask];
    if (!*slot) return slot;
    if ((*slot ^ hash) & ~ID_MASK) continue;
    const od_entry *entry = &v->entries[(*slot & ID_MASK) - 1];
    if (entry->length == length && (entry->mark == APOSTROPHE_MARK) == apostrophe &&
        memcmp(v->letters + entry->start, letters, (size_t)length) == 0) {
      return slot;
    }
  }
  return NULL;
}

int od_find(const od_vocabulary *v, const uint8_t *letters, int length, int apostrophe) {
  const uint32_t *slot = length > 0 ? slot_of(v, letters, length, apostrophe) : NULL;
  return slot && *slot ? (int)(*slot & ID_MASK) - 1 : v->size;
}

int od_in_filter(const od_vocabulary *v, const spelling *name) {
  for (int probe = 0; probe < FILTER_PROBES; probe++) {
    uint32_t bit = 0;
    for (int place = 0; place < LETTERS; place++) {
      int row = place * v->kinds + name->padded[MARGIN + place];
      const uint8_t *term = v->probes + 4 * (row * FILTER_PROBES + probe);
      bit += (uint32_t)term[0] | (uint32_t)term[1] << 8 | (uint32_t)term[2] << 16;
    }
    bit %= v->filter_bits;
    if (!(v->filter[bit / 8] >> bit % 8 & 1)) return 0;
  }
  return 1;
}

void od_letters(const od_vocabulary *v, int id, spelling *word) {
  *word = (spelling){v->entries[id].length, {0}};
  memcpy(word->padded + MARGIN, v->letters + v->entries[id].start, (size_t)word->length);
}

size_t od_spell(const od_vocabulary *v, int id, char *out) {
  const od_entry entry = v->entries[id];
  const size_t skipped = entry.size > entry.length ? entry.length : 0, size = entry.size - skipped;
  const uint8_t *letters = v->letters + entry.start + skipped;
  for (size_t i = 0; i < size; i++) out[i] = (char)v->byte_of[letters[i]];
  return size;
}

static void find_traits(const uint8_t *letters, int length, uint8_t traits[OD_TRAITS]) {
  uint32_t present = 0;
  memset(traits, 0, OD_TRAITS);
  for (int i = 0; i < length; i++) {
    int rank = letters[i] - 1, kind = rank < LETTER_CLASSES ? rank : LETTER_CLASSES - 1 - rank % 8;
    int group = kind % 12 < 6 ? kind % 12 : 11 - kind % 12;
    traits[OD_REPEATED] |= (uint8_t)((present >> kind & 1) << group);
    present |= 1u << kind;
  }
  for (int i = 0; i < 3; i++) traits[OD_PRESENT + i] = (uint8_t)(present >> 8 * i);
  traits[OD_FIRST] = letters[0];
  traits[OD_LAST] = letters[length - 1];
}

static int blocks(const od_vocabulary *v) {
  return od_round_up(v->places, OD_BLOCK_PLACES) / OD_BLOCK_PLACES;
}

/* A distance within which there are enough places, and seldom twice as many: of the least ones in
 * each column of the blocks, the one that would end a shortlist. */
static uint8_t bound(const uint8_t *nearest, int blocks) {
  uint8_t least[OD_BLOCK_PLACES], found = UINT8_MAX;
  memset(least, UINT8_MAX, sizeof least);
  for (; blocks > 0; blocks--, nearest += OD_BLOCK_PLACES) {
    uint8_t row[OD_BLOCK_PLACES]; /* GCC vectorizes the loop only for a copy. */
    memcpy(row, nearest, sizeof row);
    for (int i = 0; i < OD_BLOCK_PLACES; i++) least[i] = row[i] < least[i] ? row[i] : least[i];
  }
  for (int column = 0; column < OD_BLOCK_PLACES; column++) {
    uint8_t within = 0;
    for (int i = 0; i < OD_BLOCK_PLACES; i++) {
      within = (uint8_t)(within + (least[i] <= least[column]));
    }
    found = within >= SHORTLIST && least[column] < found ? least[column] : found;
  }
  return found;
}

/* Never 0 if one of the eight bytes is at most `most`. */
static uint64_t may_have(const uint8_t *bytes, uint8_t most) {
  const uint64_t ones = 0x0101010101010101u;
  uint64_t eight;
  memcpy(&eight, bytes, sizeof eight);
  return most > 127 || (ones * (most + 128u) - (eight & ones * 127)) & ones * 128;
}

void od_shortlist(ondevice_corrector_state *state, od_typed *word) {
  const od_vocabulary *v = &state->model->vocabulary;
  uint8_t typed[OD_TRAITS];
  uint32_t ranked[SHORTLIST];
  find_traits(word->name.padded + MARGIN, word->name.length, typed);
  state->model->kernels->distances(v->traits, blocks(v), typed, state->nearest, state->parts);
  memset(ranked, 0xFF, sizeof ranked);
  uint8_t *const nearest = state->nearest;
  memset(nearest + v->places, UINT8_MAX, (size_t)(blocks(v) * OD_BLOCK_PLACES - v->places));
  const uint8_t worst = bound(nearest, blocks(v));
  for (int first = 0; first < v->places; first += 8) {
    if (!may_have(nearest + first, worst)) continue;
    for (int place = first; place < first + 8; place++) {
      if (nearest[place] > worst) continue;
      const uint32_t distance = (uint32_t)(nearest[place] * OD_PARTS + state->parts[place]);
      const uint32_t entry = distance << PLACE_BITS | (uint32_t)place;
      int at = SHORTLIST - 1;
      if (entry > ranked[at]) continue;
      for (; at > 0 && ranked[at - 1] > entry; at--) ranked[at] = ranked[at - 1];
      ranked[at] = entry;
    }
  }
  for (int i = 0; i < SHORTLIST; i++) {
    int part = (int)(ranked[i] >> PLACE_BITS) % OD_PARTS;
    word->candidates[i] = part * v->places + (int)(ranked[i] % (1u << PLACE_BITS));
  }
}

OD_SMALL
static void prepare_search(od_index *index, od_vocabulary *v) {
  static const int tiers[] = {100, 250, 600, 1500, 3500, 8000, 16000};
  v->places = od_round_up(v->size, OD_PARTS) / OD_PARTS;
  if (v->places < SHORTLIST) v->places = SHORTLIST;
  v->traits = od_keep(index, (size_t)blocks(v), OD_PARTS * OD_TRAITS * OD_BLOCK_PLACES);
  for (int rank = 0, tier = 0; v->traits && rank < v->places * OD_PARTS; rank++) {
    const od_entry entry = v->entries[smaller(rank, v->size - 1)];
    const int part = rank / v->places, place = rank % v->places;
    uint8_t traits[OD_TRAITS], *block = v->traits + place % OD_BLOCK_PLACES;
    block += (place / OD_BLOCK_PLACES * OD_PARTS + part) * OD_TRAITS * OD_BLOCK_PLACES;
    find_traits(v->letters + entry.start, entry.length, traits);
    tier += tier < 7 && rank == tiers[tier];
    traits[OD_TIER] = (uint8_t)(2 * tier);
    for (int i = 0; i < OD_TRAITS; i++) block[i * OD_BLOCK_PLACES] = traits[i];
  }
}

OD_SMALL
void od_read_vocabulary(od_index *index, od_vocabulary *v) {
  v->kinds = od_setting(index, "letter_kinds");
  v->size = od_matrix(index, "sizes", 1, 0).columns;
  if (!od_require(index, v->kinds >= 3 && v->kinds <= 64)) return;
  const int bytes = od_matrix(index, "entries", 1, 0).columns;
  const int filter_bytes = od_matrix(index, "filter", 1, 0).columns;
  const uint8_t *sizes = od_read_bytes(index, "sizes", 1, v->size, 256);
  const uint8_t *forms = od_read_bytes(index, "forms", 1, v->size, 3 * MARK);
  v->letters = od_read_bytes(index, "entries", 1, bytes, 256);
  v->byte_of = od_read_bytes(index, "byte_of", 1, 256, 256);
  v->rarity = od_read_bytes(index, "rarity", 1, v->size + 1, 256);
  v->code_points = od_matrix(index, "letter_of", 1, 0).columns;
  v->letter_of = od_read_bytes(index, "letter_of", 1, v->code_points, v->kinds);
  v->filter = od_read_bytes(index, "filter", 1, filter_bytes, 256);
  v->filter_bits = 8 * (uint32_t)filter_bytes;
  v->probes = od_read_bytes(index, "probes", 1, LETTERS * v->kinds * FILTER_PROBES * 4, 256);
  while (v->slot_mask < 2 * (uint32_t)v->size) v->slot_mask = 2 * v->slot_mask + 1;
  v->slots = od_keep(index, (size_t)v->slot_mask + 1, sizeof *v->slots);
  v->entries = od_keep(index, (size_t)v->size, sizeof *v->entries);
  for (int id = 0, start = 0; v->entries && id < v->size; start += sizes[id++]) {
    const od_entry entry = {(uint32_t)start, forms[id] % MARK, sizes[id], forms[id] / MARK};
    int fits = entry.length >= 1 && entry.length <= LETTERS && entry.length <= entry.size &&
               entry.size - entry.length <= LONGEST_SPELLING && start + entry.size <= bytes;
    for (int i = 0; fits && i < entry.length; i++) {
      fits = v->letters[start + i] >= 1 && v->letters[start + i] < v->kinds;
    }
    if (!od_require(index, fits)) return;
    v->entries[id] = entry;
    const uint8_t *letters = v->letters + start;
    const int apostrophe = entry.mark == APOSTROPHE_MARK;
    uint32_t *slot = slot_of(v, letters, entry.length, apostrophe);
    if (slot) *slot = (hash_of(letters, entry.length, apostrophe) & ~ID_MASK) | ((uint32_t)id + 1);
  }
  prepare_search(index, v);
}
