/* The projection, bit-sliced. ondevice/projection/reference.py is the specification.
 *
 * A `lanes` vector holds 256 of a feature's signs, one bit each, set where the sign is negative:
 * byte i, bit j of vector g is A[i] * B[8 g + j]. Adders made of logic operations count the
 * negative signs of all 256 at once, with one vector ("plane") for each binary digit of the count.
 */
#include <string.h>
#ifdef __ARM_NEON
#include <arm_neon.h>
#endif

#include "ops.h"
#include "words.h"

/* Everything is inlined into `project`, which is compiled once for each instruction set. */
#define INLINE static inline __attribute__((always_inline))

typedef uint8_t lanes __attribute__((vector_size(OD_A_COLUMNS)));
typedef uint32_t wide_lanes __attribute__((vector_size(OD_A_COLUMNS)));

enum {
  GROUPS = OD_B_COLUMNS / 8,
  STEP = 8, /* features added at a time */
  WORD_FEATURES = OD_GRAMS * OD_WORD_LENGTH + 1,
  WORD_PLANES = 7,
  TEXT_PLANES = 19,
};
_Static_assert(WORD_FEATURES / 2 < 1 << (WORD_PLANES - 1), "a word's count must fit");
_Static_assert(WORD_FEATURES * OD_MAX_WORDS / 2 < 1 << (TEXT_PLANES - 1), "a text's too");

typedef struct {
  int32_t bits, per_word, max_bytes, max_words;
} settings;

typedef struct {
  int count;
  uint32_t a[WORD_FEATURES + STEP], b[WORD_FEATURES + STEP]; /* rows of A and of B */
} features;

typedef lanes counters[GROUPS][TEXT_PLANES];

INLINE void add_feature(features *found, int32_t hash) {
  /* A multiple of both row counts makes the hash positive and leaves its remainders alone. */
  uint32_t positive = (uint32_t)(hash + OD_A_ROWS * OD_B_ROWS * 128);
  found->a[found->count] = positive % OD_A_ROWS;
  found->b[found->count++] = positive % OD_B_ROWS;
}

/* `word` has a 0 on either side of its `length` symbols. */
INLINE void add_grams(features *found, const int32_t *word, int length) {
  for (int letter = 0; letter < length; letter++) {
#pragma GCC unroll 8
    for (int gram = 0; gram < OD_GRAMS; gram++) {
      int size = od_gram_sizes[gram];
      const int32_t *first = word + letter - (size > 1);
      if (size == 4 && letter == 0) { /* A word has one 4-gram too few and one 2-gram over. */
        add_feature(found, od_grams[1][0] * word[length - 1]);
        continue;
      }
      if (size == 4) first--;
      int32_t hash = 0;
#pragma GCC unroll 4
      for (int i = 0; i < size; i++) hash += od_grams[gram][i] * first[i];
      add_feature(found, hash);
    }
  }
}

/* Starts each counter so that its top digit turns 1 once most of `total` signs are negative. */
INLINE void reset(counters counts, int planes, int total) {
  int start = (1 << (planes - 1)) - (total / 2 + 1);
  for (int plane = 0; plane < planes; plane++) {
    lanes digit = (lanes){0} - (uint8_t)(start >> plane & 1);
    for (int group = 0; group < GROUPS; group++) counts[group][plane] = digit;
  }
}

/* A full adder: leaves the low digit of sum + x + y in `sum`, and the high one in `x`. */
INLINE void add_three(lanes *sum, lanes *x, const lanes *y) {
  lanes odd = *x ^ *y;
#ifdef __ARM_NEON /* The high digit is `sum` where x and y differ, else x: one instruction. */
  typedef union {
    lanes whole;
    uint8x16_t halves[2];
  } registers;
  registers differ = {odd}, old = {*sum}, high = {*x};
  for (int i = 0; i < 2; i++) {
    high.halves[i] = vbslq_u8(differ.halves[i], old.halves[i], high.halves[i]);
  }
  *x = high.whole;
#else
  *x = (*x & *y) | (odd & *sum);
#endif
  *sum ^= odd;
}

INLINE void count_negatives(counters counts, int planes, features *found) {
  for (int i = 0; i < STEP; i++) { /* The last row of each table has no negative sign. */
    found->a[found->count + i] = OD_A_ROWS;
    found->b[found->count + i] = OD_B_ROWS;
  }
  for (int first = 0; first < found->count; first += STEP) {
#pragma GCC unroll 8
    for (int group = 0; group < GROUPS; group++) {
      lanes *digits = counts[group], signs[STEP];
#pragma GCC unroll 8
      for (int i = 0; i < STEP; i++) {
        memcpy(&signs[i], od_a[found->a[first + i]], sizeof(lanes));
        signs[i] ^= (lanes)((wide_lanes){0} + od_b[found->b[first + i]][group]);
      }
      add_three(&digits[0], &signs[0], &signs[1]);
      add_three(&digits[0], &signs[2], &signs[3]);
      add_three(&digits[0], &signs[4], &signs[5]);
      add_three(&digits[0], &signs[6], &signs[7]);
      add_three(&digits[1], &signs[0], &signs[2]);
      add_three(&digits[1], &signs[4], &signs[6]);
      add_three(&digits[2], &signs[0], &signs[4]);
#pragma GCC unroll 16
      for (int plane = 3; plane < planes; plane++) {
        lanes carry = digits[plane] & signs[0];
        digits[plane] ^= signs[0];
        signs[0] = carry;
      }
    }
  }
}

INLINE void write_row(counters counts, int planes, int bits, uint8_t *row) {
  for (int column = 0; column * OD_A_COLUMNS < bits; column++) {
    wide_lanes ones = ~(wide_lanes)counts[column / 8][planes - 1] >> (column % 8) & 0x01010101;
    int left = bits - column * OD_A_COLUMNS;
    if (left >= OD_A_COLUMNS) {
      memcpy(row + column * OD_A_COLUMNS, &ones, OD_A_COLUMNS);
    } else {
      memcpy(row + column * OD_A_COLUMNS, &ones, (size_t)left);
    }
  }
}

/* Counts the words that are read, and their letters. Text without words is one empty word. */
static int measure(od_reader reader, int max_words, int *letters) {
  int32_t symbols[OD_WORD_LENGTH];
  int words = 0, length;
  *letters = 0;
  while (words < max_words && (length = od_next_word(&reader, symbols)) > 0) {
    words++;
    *letters += length;
  }
  return words > 0 ? words : 1;
}

INLINE void project_words(od_reader reader, int words, int bits, uint8_t *rows) {
  counters counts;
  features found;
  for (int i = 0; i < words; i++) {
    int32_t padded[OD_WORD_LENGTH + 2] = {0};
    found.count = 0;
    add_grams(&found, padded + 1, od_next_word(&reader, padded + 1));
    reset(counts, WORD_PLANES, found.count);
    count_negatives(counts, WORD_PLANES, &found);
    write_row(counts, WORD_PLANES, bits, rows + (size_t)i * (size_t)bits);
  }
}

INLINE void project_text(od_reader reader, const settings *chosen, uint8_t *row) {
  counters counts;
  features found;
  int letters, words = measure(reader, chosen->max_words, &letters);
  int32_t pair = 0;
  reset(counts, TEXT_PLANES, OD_GRAMS * letters + words);
  for (int i = 0; i < words; i++) {
    int32_t padded[OD_WORD_LENGTH + 2] = {0}, *word = padded + 1;
    found.count = 0;
    add_grams(&found, word, od_next_word(&reader, word));
    for (int j = 0; j < OD_WORD_LENGTH; j++) pair += od_pair_second[j] * word[j];
    add_feature(&found, pair);
    pair = 0;
    for (int j = 0; j < OD_WORD_LENGTH; j++) pair += od_pair_first[j] * word[j];
    count_negatives(counts, TEXT_PLANES, &found);
  }
  write_row(counts, TEXT_PLANES, chosen->bits, row);
}

INLINE void project(od_reader reader, const settings *chosen, int count, uint8_t *rows) {
  if (chosen->per_word) {
    project_words(reader, count, chosen->bits, rows);
  } else {
    project_text(reader, chosen, rows);
  }
}

#if defined(__x86_64__) && !defined(OD_PORTABLE)
#define HAS_AVX2_PATH
__attribute__((target("avx2"))) static void project_avx2(od_reader reader, const settings *chosen,
                                                         int count, uint8_t *rows) {
  project(reader, chosen, count, rows);
}
#endif

static void project_here(od_reader reader, const settings *chosen, int count, uint8_t *rows) {
#ifdef HAS_AVX2_PATH
  if (__builtin_cpu_supports("avx2")) {
    project_avx2(reader, chosen, count, rows);
    return;
  }
#endif
  project(reader, chosen, count, rows);
}

static int count_rows(od_reader reader, const settings *chosen) {
  int letters;
  return chosen->per_word ? measure(reader, chosen->max_words, &letters) : 1;
}

/* In: texts [batch, n], settings [4]. Out: bits [batch, rows, K], each text's rows [batch]. */
static const char *run(od_call *call) {
  const od_tensor *texts = &call->inputs[0], *options = &call->inputs[1];
  if (texts->rank != 2 || texts->dims[0] < 1 || texts->dims[1] < 1) return OD_NO_TEXT;
  if (options->rank != 1 || options->dims[0] != 4) return "the op needs four settings";
  settings chosen;
  memcpy(&chosen, options->data, sizeof chosen);
  if (chosen.bits < 1 || chosen.bits > OD_MAX_BITS || chosen.per_word < 0 || chosen.per_word > 1 ||
      chosen.max_bytes < 1 || chosen.max_bytes > OD_MAX_BYTES || chosen.max_words < 1 ||
      chosen.max_words > OD_MAX_WORDS) {
    return "a projection setting is out of range: the model file is damaged";
  }

  int64_t dims[] = {texts->dims[0], 1, chosen.bits};
  int32_t *counts = call->output(call, 1, 1, dims);
  if (!counts) return "cannot allocate the row counts";
  for (int64_t i = 0; i < dims[0]; i++) {
    counts[i] = count_rows(od_open_text(texts, i, chosen.max_bytes), &chosen);
    if (counts[i] > dims[1]) dims[1] = counts[i];
  }
  uint8_t *rows = call->output(call, 0, 3, dims);
  if (!rows) return "cannot allocate the bits";
  for (int64_t i = 0; i < dims[0]; i++, rows += dims[1] * dims[2]) {
    project_here(od_open_text(texts, i, chosen.max_bytes), &chosen, counts[i], rows);
    memset(rows + counts[i] * dims[2], 0, (size_t)((dims[1] - counts[i]) * dims[2]));
  }
  return NULL;
}

const od_op od_projection_op = {
    "OndeviceProjection", 2, 2, {OD_UINT8, OD_INT32}, {OD_UINT8, OD_INT32}, run,
};
