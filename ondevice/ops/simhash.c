/* SimHash, bit-sliced. ondevice/projection/reference.py is the specification.
 *
 * A vector holds many of a feature's signs, one bit each, set where the sign is negative: in group
 * g, byte i, bit j is A[i] * B[8 g + j]. Adders made of logic operations count the negative signs
 * of all of them at once, with one vector ("plane") for each binary digit of the count.
 */
#include "simhash.h"

#include "simd.h"

enum {
  PARTS = OD_A_COLUMNS / sizeof(od_bits), /* vectors in a group */
  LANES = sizeof(od_floats) / sizeof(float),
  STEP = 8,                               /* features added at a time */
  WORD_FEATURES = OD_GRAMS * OD_WORD_LENGTH + 1,
  BUFFERED = 1000, /* features, which are those of a sentence or two */
  WORD_PLANES = 7,
  SENTENCE_PLANES = 10,
  TEXT_PLANES = 19
};
typedef char a_words_count_fits[WORD_FEATURES / 2 < 1 << (WORD_PLANES - 1) ? 1 : -1];
typedef char a_sentences_count_fits[BUFFERED / 2 < 1 << (SENTENCE_PLANES - 1) ? 1 : -1];
typedef char a_texts_count_fits[WORD_FEATURES * OD_MAX_WORDS / 2 < 1 << (TEXT_PLANES - 1) ? 1 : -1];

typedef struct {
  int count;
  uint32_t a[BUFFERED + STEP], b[BUFFERED + STEP]; /* where their rows of A and of B start */
} features;

/* A hash and the multiples of `rows` beside it are below 2^24, and so exact as floats. Whatever
 * the rounding, `nearest` is less than 1 from the true quotient. */
OD_INLINE void write_rows(uint32_t *to, od_floats hashes, int rows, int row_size) {
  const float shift = 1 << 16; /* Converting rounds towards zero, so no quotient may be negative. */
  const od_integers nearest = OD_CONVERT(hashes * (1 / (float)rows) + (shift + 0.5f), od_integers);
  const od_floats multiple = (OD_CONVERT(nearest, od_floats) - shift) * (float)rows;
  od_integers rest = OD_CONVERT(hashes - multiple, od_integers);
  rest = (rest + (rest >> 31 & rows)) * row_size;
  memcpy(to, &rest, sizeof rest);
}

/* Adds the first `count` of a vector of hashes. */
OD_INLINE void add_features(features *found, od_floats hashes, int count) {
  write_rows(found->a + found->count, hashes, OD_A_ROWS, sizeof *od_a);
  write_rows(found->b + found->count, hashes, OD_B_ROWS, sizeof *od_b);
  found->count += count < LANES ? count : LANES;
}

/* Each lane hashes the n-grams that start at one symbol. */
static void add_grams(features *found, const od_word *word) {
  const int length = word->length;
  for (int first = 0; first < length; first += LANES) {
    od_floats symbols[4];
    OD_UNROLL
    for (int i = 0; i < 4; i++) {
      od_integers loaded;
      memcpy(&loaded, word->padded + first + i, sizeof loaded);
      symbols[i] = OD_CONVERT(loaded, od_floats);
    }
    OD_UNROLL
    for (int gram = 0; gram < OD_GRAMS; gram++) {
      const int size = od_gram_sizes[gram], start = size == 1; /* A lone letter is never the 0. */
      od_floats hashes = (float)od_grams[gram][0] * symbols[start];
      OD_UNROLL
      for (int i = 1; i < 4; i++) {
        if (i < size) hashes += (float)od_grams[gram][i] * symbols[i];
      }
      add_features(found, hashes, length - first - (size == 4));
    }
  }
  /* A word has one 4-gram fewer than letters, and one 2-gram more. */
  add_features(found, (od_floats){(float)(od_grams[1][0] * word->padded[length])}, length > 0);
}

/* Fills the last step with the tables' last rows, which have no negative sign. */
OD_INLINE void pad(features *found) {
  for (int i = 0; i < STEP; i++) {
    found->a[found->count + i] = OD_A_ROWS * sizeof *od_a;
    found->b[found->count + i] = OD_B_ROWS * sizeof *od_b;
  }
}

/* Starts a counter so that its top digit turns 1 once most of `total` signs are negative. */
OD_INLINE void reset(od_bits *digits, int planes, int total) {
  uint32_t start = (1u << (planes - 1)) - (uint32_t)(total / 2 + 1);
  OD_UNROLL
  for (int plane = 0; plane < planes; plane++) digits[plane] = (od_bits){0} - (start >> plane & 1);
}

/* A full adder: leaves the low digit of sum + x + y in `sum`, and the high one in `x`. */
OD_INLINE void add_three(od_bits *sum, od_bits *x, od_bits y) {
  od_bits odd = *x ^ y;
#ifdef OD_NEON /* The high digit is `sum` where x and y differ, else x: one instruction. */
  *x = vbslq_u32(odd, *sum, *x);
#else
  *x = (*x & y) | (odd & *sum);
#endif
  *sum ^= odd;
}

OD_INLINE od_bits in_every_byte(uint8_t byte) {
#ifdef OD_VECTORS
  typedef uint8_t bytes OD_VECTOR;
  return (od_bits)((bytes){0} + byte);
#else
  return byte * 0x01010101u;
#endif
}

/* Counts the negative signs of the features in one vector of the projection. */
OD_INLINE void count(od_bits *digits, int planes, const features *found, int vector) {
  const uint8_t *a = (const uint8_t *)od_a + (size_t)(vector % PARTS) * sizeof(od_bits);
  const uint8_t *b = (const uint8_t *)od_b + vector / PARTS;
  for (int first = 0; first < found->count; first += STEP) {
    od_bits signs[STEP];
    OD_UNROLL
    for (int i = 0; i < STEP; i++) {
      memcpy(&signs[i], a + found->a[first + i], sizeof(od_bits));
      signs[i] ^= in_every_byte(b[found->b[first + i]]);
    }
    add_three(&digits[0], &signs[0], signs[1]);
    add_three(&digits[0], &signs[2], signs[3]);
    add_three(&digits[0], &signs[4], signs[5]);
    add_three(&digits[0], &signs[6], signs[7]);
    add_three(&digits[1], &signs[0], signs[2]);
    add_three(&digits[1], &signs[4], signs[6]);
    add_three(&digits[2], &signs[0], signs[4]);
    OD_UNROLL
    for (int plane = 3; plane < planes; plane++) {
      od_bits carry = digits[plane] & signs[0];
      digits[plane] ^= signs[0];
      signs[0] = carry;
    }
  }
}

OD_INLINE void write_vector(od_projection *out, int vector, od_bits top_digit) {
  od_bits ones = ~top_digit;
  memcpy((uint8_t *)out + (size_t)vector * sizeof ones, &ones, sizeof ones);
}

/* With all the features at hand, the counters stay in registers. */
OD_INLINE void project(features *found, int planes, od_projection *out) {
  pad(found);
  for (int vector = 0; vector < OD_GROUPS * PARTS; vector++) {
    od_bits digits[SENTENCE_PLANES];
    reset(digits, planes, found->count);
    count(digits, planes, found, vector);
    write_vector(out, vector, digits[planes - 1]);
  }
}

void OD_KERNEL(od_project_word)(const od_word *word, od_projection *out) {
  features found;
  found.count = 0;
  add_grams(&found, word);
  project(&found, WORD_PLANES, out);
}

/* Fills the buffer with words' features, and returns whether more words may follow. */
static int read_features(od_reader *text, int32_t *before, features *found) {
  od_word word;
  found->count = 0;
  while (found->count + WORD_FEATURES <= BUFFERED) {
    if (!od_next_word(text, &word)) return 0;
    add_grams(found, &word);
    const int32_t pair = *before + od_dot(od_pair_second, word.padded + 1, OD_WORD_LENGTH);
    add_features(found, (od_floats){(float)pair}, 1);
    *before = od_dot(od_pair_first, word.padded + 1, OD_WORD_LENGTH);
  }
  return 1;
}

void OD_KERNEL(od_project_text)(od_reader text, od_projection *out) {
  features found;
  int32_t before = 0;
  if (!read_features(&text, &before, &found)) {
    project(&found, SENTENCE_PLANES, out);
    return;
  }
  od_bits counts[OD_GROUPS * PARTS][TEXT_PLANES];
  od_word word;
  int total = found.count;
  for (od_reader ahead = text; od_next_word(&ahead, &word);) total += OD_GRAMS * word.length + 1;
  for (int i = 0; i < OD_GROUPS * PARTS; i++) reset(counts[i], TEXT_PLANES, total);
  for (; found.count > 0; read_features(&text, &before, &found)) {
    pad(&found);
    for (int i = 0; i < OD_GROUPS * PARTS; i++) count(counts[i], TEXT_PLANES, &found, i);
  }
  for (int i = 0; i < OD_GROUPS * PARTS; i++) write_vector(out, i, counts[i][TEXT_PLANES - 1]);
}
