/* A gram table's hashes and slots, which the custom op and the engine share.
 * `table_features` and `slots` in ondevice/projection/reference.py are the specification. */
#ifndef ONDEVICE_GRAM_HASHES_H
#define ONDEVICE_GRAM_HASHES_H

#include <string.h>

#include "simd.h"
#include "words.h"

enum {
  OD_OUTLINE = 4, /* symbols: a word's first two and last two */
  OD_WORD_HASHES = OD_OUTLINES + (OD_LONGEST_GRAM - 1) * (OD_WORD_LENGTH + 1) + 2 /* at most */
};

/* What the next word's hashes need of the words before it. It starts as zeros. */
typedef struct {
  int32_t pair, outlines[OD_OUTLINE_SPAN];
} od_gram_context;

/* `od_dot` for constant weights, which the compiler then writes into the code. */
OD_INLINE int32_t od_weigh(const int32_t *weights, const int32_t *symbols, int count) {
  int32_t sum = 0;
  OD_UNROLL
  for (int i = 0; i < OD_OUTLINE_SPAN; i++) sum += i < count ? weights[i] * symbols[i] : 0;
  return sum;
}

/* Writes a word's hashes, and returns how many it has. */
static inline int od_hash_word(od_gram_context *context, od_word word, int32_t *hashes) {
  int32_t *symbols = word.padded + 1;
  int count = 0, length = word.length;
  if (length == 0) return 0;
  for (int i = 0; i < length; i++) {
    uint32_t symbol = (uint32_t)symbols[i];
    symbols[i] = (int32_t)(symbol * (1 + symbol % OD_SCRAMBLE_MODULUS) % OD_SYMBOL_MODULUS);
  }
  int32_t *recent = context->outlines;
  const int32_t outline[] = {symbols[0], symbols[1], symbols[length - 2], symbols[length - 1]};
  memmove(recent, recent + OD_OUTLINE, (OD_OUTLINE_SPAN - OD_OUTLINE) * sizeof *recent);
  memcpy(recent + OD_OUTLINE_SPAN - OD_OUTLINE, outline, sizeof outline);
  OD_UNROLL
  for (int i = 0; i < OD_OUTLINES; i++) {
    hashes[i] = od_weigh(od_outlines[i], recent, OD_OUTLINE_SPAN);
  }
  for (int first = 0; first <= length; first++) { /* The CPU mispredicts the end of each loop. */
    count = OD_OUTLINES;
    OD_UNROLL
    for (int size = 2; size <= OD_LONGEST_GRAM; size++) {
      const int grams = length + 3 > size ? length + 3 - size : 0;
      if (first < grams) {
        hashes[count + first] = od_weigh(od_table_grams[size - 2], word.padded + first, size);
      }
      count += grams;
    }
  }
  hashes[count++] = context->pair + od_dot(od_pair_second, symbols, OD_WORD_LENGTH);
  hashes[count++] = context->pair = od_dot(od_pair_first, symbols, OD_WORD_LENGTH);
  return count;
}

/* Finds each of a text's slots once. */
typedef struct {
  const uint8_t *keys;
  uint32_t size, offset;
  uint32_t inverse, shift; /* which divide a number below 2^27 by the size, exactly */
  uint32_t seen[OD_MAX_SLOTS / 32];
} od_matcher;

/* Slot 0, which every text has, counts as seen. */
static inline void od_start_matching(od_matcher *matcher, const uint8_t *keys, uint32_t size) {
  uint32_t both = size * OD_KEY_MODULUS;
  matcher->keys = keys;
  matcher->size = size;
  /* A multiple of both moduli makes a hash positive and leaves its remainders alone. */
  matcher->offset = ((1u << 24) / both + 1) * both;
  for (matcher->shift = 27; 1u << (matcher->shift - 27) < size;) matcher->shift++;
  matcher->inverse = (uint32_t)((double)((uint64_t)1 << matcher->shift) / size) + 1;
  memset(matcher->seen, 0, (size + 31) / 32 * sizeof *matcher->seen);
  matcher->seen[0] = 1;
}

/* Writes a hash's slot, and returns whether that has its key. */
static inline int od_matches(const od_matcher *matcher, int32_t hash, uint32_t *slot) {
  const uint32_t positive = (uint32_t)hash + matcher->offset;
  const uint32_t quotient = (uint32_t)((uint64_t)positive * matcher->inverse >> matcher->shift);
  *slot = positive - quotient * matcher->size;
  return matcher->keys[*slot] == positive % OD_KEY_MODULUS;
}

/* Whether a slot is seen for the first time. */
static inline int od_is_new(od_matcher *matcher, uint32_t slot) {
  const uint32_t before = matcher->seen[slot / 32];
  matcher->seen[slot / 32] = before | 1u << slot % 32;
  return ~before >> slot % 32 & 1;
}

#endif
