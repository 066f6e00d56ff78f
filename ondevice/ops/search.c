/* The corrector's shortlist, as in ondevice/corrector/search.py, and each candidate's evidence.
 *
 * Eight typed words are searched at once, one in each lane of a vector.
 */
#include <stdlib.h>
#include <string.h>

#include "evidence.h"
#include "ops.h"

enum {
  TRAITS = 8,
  VALUES = 64,
  CODES = TRAITS / 2,
  PARTS = 8,
  SHORTLIST = 24,
  LANES = 8,
  MARK = 32,
  LARGEST_COST = INT16_MAX / TRAITS - 1,
  LARGEST_PART = 1 << 16,
};

typedef int16_t lanes __attribute__((vector_size(2 * LANES), aligned(2)));
typedef lanes pair_table[VALUES * VALUES];

/* costs: [words, TRAITS, VALUES]. Returns 0 if one is out of range. */
static int fill_tables(const float *costs, int words, pair_table *tables) {
  lanes rows[TRAITS * VALUES] = {0};
  for (int lane = 0; lane < words; lane++) {
    for (int i = 0; i < TRAITS * VALUES; i++) {
      float cost = costs[lane * TRAITS * VALUES + i];
      if (!(cost >= 0 && cost <= LARGEST_COST)) return 0;
      rows[i][lane] = (int16_t)cost;
    }
  }
  for (int code = 0; code < CODES; code++) {
    const lanes *high = rows + 2 * code * VALUES, *low = high + VALUES;
    for (int i = 0; i < VALUES; i++) {
      for (int j = 0; j < VALUES; j++) tables[code][i * VALUES + j] = high[i] + low[j];
    }
  }
  return 1;
}

/* word: CODES little-endian 16-bit numbers. */
static inline lanes distance(pair_table *tables, const uint8_t *word) {
  lanes sum = {0};
#pragma GCC unroll 4
  for (int code = 0; code < CODES; code++) {
    sum += tables[code][(word[2 * code] | word[2 * code + 1] << 8) % (VALUES * VALUES)];
  }
  return sum;
}

/* `ranked` holds distance * LARGEST_PART + place, in order. The last one drops out. */
static void insert(int32_t ranked[SHORTLIST], int32_t entry) {
  int at = SHORTLIST - 1;
  for (; at > 0 && ranked[at - 1] > entry; at--) ranked[at] = ranked[at - 1];
  ranked[at] = entry;
}

static void scan(pair_table *tables, const uint8_t *codes, int size, int words, int32_t *found) {
  int32_t ranked[LANES][SHORTLIST];
  lanes worst = {0};
  for (int lane = 0; lane < words; lane++) {
    worst[lane] = INT16_MAX;
    for (int i = 0; i < SHORTLIST; i++) ranked[lane][i] = INT32_MAX;
  }
  for (int place = 0; place < size; place++) {
    lanes nearest = distance(tables, codes + (size_t)place * 2 * CODES);
#pragma GCC unroll 8
    for (int part = 1; part < PARTS; part++) {
      lanes other = distance(tables, codes + (size_t)(part * size + place) * 2 * CODES);
      nearest ^= (nearest ^ other) & (other < nearest);
    }
    lanes better = nearest < worst;
    uint64_t any[2];
    memcpy(any, &better, sizeof any);
    if (!(any[0] | any[1])) continue;
    for (int lane = 0; lane < words; lane++) {
      if (!better[lane]) continue;
      insert(ranked[lane], nearest[lane] * LARGEST_PART + place);
      worst[lane] = (int16_t)(ranked[lane][SHORTLIST - 1] / LARGEST_PART);
    }
  }
  for (int lane = 0; lane < words; lane++) {
    for (int i = 0; i < SHORTLIST; i++) {
      *found++ = ranked[lane][i] / LARGEST_PART % PARTS * size + ranked[lane][i] % LARGEST_PART;
    }
  }
}

/* Inputs 2 to 6: the typed words' letters [words, LETTERS]; the vocabulary's entries end to end,
 * where each ends, and each one's length plus MARK if it is marked; the number of letters [1].
 * Outputs 1 to 4, with a row for each candidate: its mark, shape, pairs and counts. */
static const char *describe(od_call *call, const int32_t *found, int64_t words) {
  static const char *const damaged = "the search op's vocabulary is wrong: the file is damaged";
  const od_tensor *in = call->inputs;
  if (in[2].rank != 2 || in[2].dims[0] != words || in[2].dims[1] != LETTERS) return damaged;
  for (int i = 3; i < 7; i++) {
    if (in[i].rank != 1 || in[i].dims[0] < 1) return damaged;
  }
  const int32_t *letters = in[2].data, *ends = in[4].data, kinds = *(const int32_t *)in[6].data;
  const uint8_t *entries = in[3].data, *forms = in[5].data;
  int64_t size = in[5].dims[0];
  if (in[4].dims[0] != size || kinds < 1 || kinds > VALUES) return damaged;

  static const int widths[] = {1, 1, PAIRS, COUNTS};
  float *out[4];
  for (int i = 0; i < 4; i++) {
    int64_t dims[] = {words * SHORTLIST, widths[i]};
    if (!(out[i] = call->output(call, i + 1, 2, dims))) return "cannot allocate the evidence";
  }
  for (int64_t word = 0; word < words; word++, letters += LETTERS) {
    spelling typed = {0};
    for (; typed.length < LETTERS && letters[typed.length]; typed.length++) {
      typed.padded[MARGIN + typed.length] = (uint8_t)letters[typed.length];
    }
    for (int64_t row = word * SHORTLIST; row < (word + 1) * SHORTLIST; row++) {
      int64_t id = found[row] < size ? found[row] : size - 1, start = id ? ends[id - 1] : 0;
      spelling candidate = {.length = forms[id] % MARK};
      if (candidate.length > LETTERS || start < 0 || start + candidate.length > in[3].dims[0]) {
        return damaged;
      }
      memcpy(candidate.padded + MARGIN, entries + start, (size_t)candidate.length);
      out[0][row] = (float)(forms[id] / MARK);
      out[1][row] =
          (float)compare(&typed, &candidate, kinds, out[2] + row * PAIRS, out[3] + row * COUNTS);
    }
  }
  return NULL;
}

/* Inputs 0 and 1: costs [words, TRAITS * VALUES], codes [vocabulary, 2 * CODES].
 * Output 0: word ids [words, SHORTLIST]. */
static const char *run(od_call *call) {
  const od_tensor *costs = &call->inputs[0], *codes = &call->inputs[1];
  if (costs->rank != 2 || costs->dims[0] < 1 || costs->dims[1] != TRAITS * VALUES ||
      codes->rank != 2 || codes->dims[1] != 2 * CODES || codes->dims[0] % PARTS != 0 ||
      codes->dims[0] < PARTS * SHORTLIST || codes->dims[0] > PARTS * LARGEST_PART) {
    return "the search op's tensors have the wrong shapes: the model file is damaged";
  }
  int64_t dims[] = {costs->dims[0], SHORTLIST};
  int32_t *found = call->output(call, 0, 2, dims);
  pair_table *tables = found ? malloc(CODES * sizeof(pair_table)) : NULL;
  if (!tables) return "cannot allocate memory for the search";
  const char *error = NULL;
  for (int64_t first = 0; first < dims[0] && !error; first += LANES) {
    int words = dims[0] - first < LANES ? (int)(dims[0] - first) : LANES;
    if (fill_tables((const float *)costs->data + first * TRAITS * VALUES, words, tables)) {
      scan(tables, codes->data, (int)(codes->dims[0] / PARTS), words, found + first * SHORTLIST);
    } else {
      error = "a search cost is out of range: the model file is damaged";
    }
  }
  free(tables);
  return error ? error : describe(call, found, dims[0]);
}

const od_op od_search_op = {
    .name = "OndeviceSearch",
    .input_count = 7,
    .output_count = 5,
    .inputs = {OD_FLOAT32, OD_UINT8, OD_INT32, OD_UINT8, OD_INT32, OD_UINT8, OD_INT32},
    .outputs = {OD_INT32, OD_FLOAT32, OD_FLOAT32, OD_FLOAT32, OD_FLOAT32},
    .run = run,
};
