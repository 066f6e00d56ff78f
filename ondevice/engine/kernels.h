/* The layers: dense ones that read floats or a projection, and an LSTM.
 *
 * Every sum is taken in one fixed order, so a word's vector has the same bits whether it was
 * computed alone or beside other words. That is what lets a cache leave the scores unchanged.
 */
#ifndef ONDEVICE_KERNELS_H
#define ONDEVICE_KERNELS_H

#include "vectors.h"

enum {
  SHORT_LANES = sizeof(od_shorts) / sizeof(uint16_t),
  PANEL = OD_PANEL_VECTORS * LANES,
  TILE_PANELS = 4, /* times its rows, at most: so many sums fit the registers */
  ROWS_A_STEP = 2
};

/* ---- Dense layers */

/* One vector of a panel's line, which starts at the weight `line`. */
OD_INLINE od_floats widen(const void *integers, size_t line, int vector) {
  const size_t place = line + (size_t)vector * LANES;
#if defined(OD_AVX2)
  return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)((const uint16_t *)integers + place)));
#elif defined(OD_ARM64) /* Here and below, the line's vectors share their loads. */
  const float16x8_t halves =
      vreinterpretq_f16_u16(vld1q_u16((const uint16_t *)integers + place - vector % 2 * LANES));
  return vector == 1 ? vcvt_high_f32_f16(halves) : vcvt_f32_f16(vget_low_f16(halves));
#elif defined(OD_NEON)
  const int8x16_t bytes = vld1q_s8((const int8_t *)integers + place - vector * LANES);
  const int16x8_t shorts = vmovl_s8(vector < 2 ? vget_low_s8(bytes) : vget_high_s8(bytes));
  return vcvtq_f32_s32(vmovl_s16(vector == 1 ? vget_high_s16(shorts) : vget_low_s16(shorts)));
#else
  return load_bytes((const int8_t *)integers + place);
#endif
}

/* Left to choose an instruction, clang's newer releases run out of registers in `tile`. */
OD_INLINE od_floats add_in_place(od_floats sum, od_floats x, od_floats w) {
#ifdef OD_AVX2
  __asm__("vfmadd231ps {%2, %1, %0|%0, %1, %2}" : "+x"(sum) : "x"(x), "x"(w));
  return sum;
#else
  return multiply_add(x, w, sum);
#endif
}

/* `rows` inputs against `panels` panels, in registers. The first three arguments are constants.
 * It reads the `count` inputs that `used` lists, or all of them if that is NULL. */
OD_INLINE void tile(int is_integer, int rows, int panels, const od_dense *layer, int first,
                    float *const *x, float *const *y, const uint32_t *used, size_t count) {
  od_floats sums[TILE_PANELS * OD_PANEL_VECTORS];
  const size_t inputs = (size_t)layer->inputs;
  const int vectors = panels * OD_PANEL_VECTORS;
  OD_UNROLL
  for (int i = 0; i < rows * vectors; i++) sums[i] = splat(0);
  for (size_t next = 0; next < (used ? count : inputs); next++) {
    const size_t input = used ? used[next] : next;
    od_floats w[OD_PANEL_VECTORS]; /* With the sums and one input, these fill 16 registers. */
    OD_UNROLL
    for (int i = 0; i < rows * vectors; i++) { /* Nested loops make clang spill the sums. */
      const int v = i % OD_PANEL_VECTORS, row = i / OD_PANEL_VECTORS % rows;
      const int panel = i / OD_PANEL_VECTORS / rows;
      const size_t line = (size_t)(first + panel * PANEL) * inputs + input * PANEL;
      if (row == 0 && is_integer) w[v] = widen(layer->weights, line, v);
      if (row == 0 && !is_integer) w[v] = load((const float *)layer->weights + line + v * LANES);
      sums[i] = add_in_place(sums[i], splat(x[row][input]), w[v]);
    }
  }
  const float *scale = layer->scale + first, *bias = layer->bias + first;
  OD_UNROLL
  for (int i = 0; i < rows * vectors; i++) {
    const int row = i / OD_PANEL_VECTORS % rows;
    const int at = i / OD_PANEL_VECTORS / rows * PANEL + i % OD_PANEL_VECTORS * LANES;
    save(y[row] + first + at, multiply_add(sums[i], load(scale + at), load(bias + at)));
  }
}

/* The last tile may overlap the one before it. */
OD_INLINE void tiles(int is_integer, int rows, int panels, const od_dense *layer, float *const *x,
                     float *const *y, const uint32_t *used, size_t count) {
  const int width = panels * PANEL, last = layer->outputs - width;
  for (int next = 0; next < layer->outputs; next += width) {
    tile(is_integer, rows, panels, layer, next < last ? next : last, x, y, used, count);
  }
}

/* Reads each of `x[0]` to `x[count - 1]`, and writes `layer->outputs` floats to its `y`. */
static inline void dense(const od_dense *layer, int count, float *const *x, float *const *y) {
#ifdef OD_HAS_DOT_PRODUCTS
  if (layer->packing == OD_FOURS) {
    od_dense_by_dot_products(layer, count, x, y);
    return;
  }
#endif
  for (int rows; count > 0; count -= rows, x += rows, y += rows) {
    const int panels = layer->outputs / PANEL;
    rows = count == 5 || count == 6 ? 3 : count < TILE_PANELS ? count : TILE_PANELS;
    if (layer->packing == OD_FLOATS) {
      rows = 1;
      if (panels > 1) tiles(0, 1, 2, layer, x, y, NULL, 0);
      if (panels == 1) tiles(0, 1, 1, layer, x, y, NULL, 0);
    } else if (rows == 4) {
      tiles(1, 4, 1, layer, x, y, NULL, 0);
    } else if (rows == 3) {
      tiles(1, 3, 1, layer, x, y, NULL, 0);
    } else if (rows == 2 && panels > 1) { /* Few rows need more panels to keep the CPU busy. */
      tiles(1, 2, 2, layer, x, y, NULL, 0);
    } else {
      rows = 1;
      if (panels > 3) tiles(1, 1, 4, layer, x, y, NULL, 0);
      if (panels == 2 || panels == 3) tiles(1, 1, 2, layer, x, y, NULL, 0);
      if (panels == 1) tiles(1, 1, 1, layer, x, y, NULL, 0);
    }
  }
}

/* `dense` for one row that a ReLU has left mostly zeros. `used` is room for `layer->inputs`. */
static inline void sparse_dense(const od_dense *layer, float *x, uint32_t *used, float *y) {
  size_t count = 0;
  if (layer->packing == OD_FLOATS || layer->packing == OD_FOURS || layer->outputs < 4 * PANEL) {
    dense(layer, 1, &x, &y);
    return;
  }
  for (int input = 0; input < layer->inputs; input++) {
    used[count] = (uint32_t)input;
    count += x[input] != 0;
  }
  tiles(1, 1, 4, layer, &x, &y, used, count);
}

/* ---- Dense layers that read a projection */

/* Lists where the rows of a group's 0 bits start, and returns their count. */
OD_INLINE int list_zeros(const od_bit_dense *layer, const od_projection *bits, size_t group,
                         uint16_t *rows) {
  enum { VECTORS = sizeof(od_eight_shorts) < 16 ? 8 : 1 };
  const od_eight_shorts step = (od_eight_shorts){0} + (uint16_t)(8 * layer->panel);
  od_eight_shorts first = {0};
  uint16_t *next = rows;
  uint8_t zeros[OD_A_COLUMNS];
  for (int i = 0; i < OD_A_COLUMNS; i++) {
    zeros[i] = (uint8_t)~bits->groups[group][i] & layer->used.groups[group][i];
  }
  for (const uint8_t *four = zeros; four < zeros + OD_A_COLUMNS; four += 4) {
    OD_UNROLL
    for (int i = 0; i < 4; i++, first = (od_eight_shorts)(first + step)) {
      const size_t byte = four[i];
      for (int v = 0; v < VECTORS; v++) {
        od_eight_shorts starts;
        memcpy(&starts, layer->starts[byte] + v, sizeof starts);
        starts = (od_eight_shorts)(starts + first);
        memcpy(next + v, &starts, sizeof starts);
      }
      next += layer->counts[byte];
    }
  }
  for (int i = 0; i < ROWS_A_STEP; i++) next[i] = (uint16_t)(OD_GROUP_BITS * layer->panel);
  return (int)(next - rows);
}

/* Adds the listed rows of a panel of `blocks` blocks, which is a constant, to `y`.
 *
 * Pairs of weights are added up modulo 2^16, and their high bytes apart. The low bytes' sum is then
 * the difference. A group has 256 rows, so neither of the two overflows. */
OD_INLINE void add_pairs(int blocks, const uint16_t *panel, const uint16_t *rows, int count,
                         float *y) {
  enum { PAIRS = OD_BLOCK / 2, MOST = OD_PANEL_BLOCKS * PAIRS };
  const int vectors = blocks * PAIRS / SHORT_LANES;
  od_shorts whole[MOST / SHORT_LANES], high[MOST / SHORT_LANES];
  OD_UNROLL
  for (int v = 0; v < vectors; v++) whole[v] = high[v] = (od_shorts){0};
  for (const uint16_t *next = rows; next < rows + count; next += ROWS_A_STEP) {
    OD_UNROLL
    for (int i = 0; i < ROWS_A_STEP; i++) {
      const uint8_t *row = (const uint8_t *)panel + next[i];
      OD_UNROLL
      for (int v = 0; v < vectors; v++) {
        od_shorts pairs;
        memcpy(&pairs, row + (size_t)v * sizeof pairs, sizeof pairs);
        whole[v] = (od_shorts)(whole[v] + pairs);
        high[v] = (od_shorts)(high[v] + (pairs >> 8));
      }
    }
  }
  int16_t sums[2][MOST];
  OD_UNROLL
  for (int v = 0; v < vectors; v++) {
    const uint16_t added = (uint16_t)(128 * count);
    const od_shorts sides[] = {(od_shorts)(whole[v] - (high[v] << 8) - added),
                               (od_shorts)(high[v] - added)};
    memcpy(sums[0] + v * SHORT_LANES, &sides[0], sizeof *sides);
    memcpy(sums[1] + v * SHORT_LANES, &sides[1], sizeof *sides);
  }
  for (int block = 0; block < blocks; block++, y += OD_BLOCK) {
    for (int i = 0; i < PAIRS; i++) y[i] += sums[0][block * PAIRS + i];
    for (int i = 0; i < PAIRS; i++) y[PAIRS + i] += sums[1][block * PAIRS + i];
  }
}

static inline void add_group(const od_bit_dense *layer, const od_projection *bits, size_t group,
                             float *y) {
  uint16_t rows[OD_GROUP_BITS + 8];
  const int count = list_zeros(layer, bits, group, rows);
  for (int first = 0; first < layer->stride; first += layer->panel, y += layer->panel) {
    const size_t start = od_panel_start(layer, group, first);
    const int columns = layer->stride - first < layer->panel ? layer->stride - first : layer->panel;
    if (layer->floats) {
      for (int i = 0; i < count; i++) {
        const float *row = layer->floats + start + rows[i];
        for (int j = 0; j < columns; j += LANES) save(y + j, load(y + j) + load(row + j));
      }
    } else if (columns == OD_BLOCK) {
      add_pairs(1, layer->pairs + start / 2, rows, count, y);
    } else if (columns == 2 * OD_BLOCK) {
      add_pairs(2, layer->pairs + start / 2, rows, count, y);
    } else {
      add_pairs(3, layer->pairs + start / 2, rows, count, y);
    }
  }
}

/* Reads each of `bits[0]` to `bits[count - 1]`, and writes `layer->stride` floats to its `y`. With
 * integer weights the sums are exact. All take a group in turn, while it is in the first cache. */
static inline void bit_dense(const od_bit_dense *layer, int count, const od_projection *bits,
                             float *const *y) {
  for (int k = 0; k < count; k++) memset(y[k], 0, (size_t)layer->stride * sizeof **y);
  for (size_t group = 0; group < layer->groups; group++) {
    for (int k = 0; k < count; k++) add_group(layer, bits + k, group, y[k]);
  }
  for (int k = 0; k < count; k++) {
    for (int i = 0; i < layer->stride; i += LANES) {
      save(y[k] + i, multiply_add(load(y[k] + i), load(layer->scale + i), load(layer->bias + i)));
    }
  }
}

/* ---- LSTM */

/* One direction, whose gates are input, forget, cell and output. For each of `steps` steps it reads
 * the input's share of the gates and writes `recurrent->inputs` floats, and then moves on by the
 * two strides, which are negative to go backwards. Each of `work` has room for the gates. */
static inline void lstm(const od_dense *recurrent, int steps, const float *given,
                        ptrdiff_t given_stride, float *out, ptrdiff_t out_stride,
                        float *const work[3]) {
  const int units = recurrent->inputs;
  float *output = work[0], *cell = work[1], *gates = work[2];
  for (int i = 0; i < units; i += LANES) save(cell + i, splat(0));
  for (int step = 0; step < steps; step++) {
    const float *share = given + step * given_stride;
    if (step > 0) dense(recurrent, 1, &output, &gates);
    for (int i = 0; i < 4 * units; i += LANES) {
      save(gates + i, step > 0 ? load(gates + i) + load(share + i) : load(share + i));
    }
    for (int i = 0; i < units; i += LANES) {
      od_floats added = sigmoid(load(gates + i)) * hyperbolic_tangent(load(gates + 2 * units + i));
      save(cell + i, multiply_add(sigmoid(load(gates + units + i)), load(cell + i), added));
    }
    for (int i = 0; i < units; i += LANES) {
      save(output + i, sigmoid(load(gates + 3 * units + i)) * hyperbolic_tangent(load(cell + i)));
    }
    memcpy(out + step * out_stride, output, (size_t)units * sizeof *output);
  }
}

#endif
