/* The layers' arithmetic, for whichever vectors simd.h gives the file that includes this.
 *
 * Every sum is taken in one fixed order, so a word's vector has the same bits whether it was
 * computed alone or beside other words. That is what lets a cache leave the scores unchanged.
 * Arrays have room up to a whole number of vectors.
 */
#ifndef ONDEVICE_KERNELS_H
#define ONDEVICE_KERNELS_H

#include <math.h>

#include "../ops/simd.h"
#include "layers.h"

enum {
  LANES = sizeof(od_floats) / sizeof(float),
  SHORT_LANES = sizeof(od_shorts) / sizeof(uint16_t),
  PANEL = OD_PANEL_VECTORS * LANES,
  TILE_ROWS = 4
};

OD_INLINE od_floats load(const float *at) {
  od_floats x;
  memcpy(&x, at, sizeof x);
  return x;
}

OD_INLINE void save(float *at, od_floats x) { memcpy(at, &x, sizeof x); }

OD_INLINE od_floats splat(float x) { return x - (od_floats){0}; }

OD_INLINE od_floats multiply_add(od_floats a, od_floats b, od_floats c) {
#if defined(OD_AVX2)
  return _mm256_fmadd_ps(a, b, c);
#elif defined(OD_NEON) && defined(__aarch64__)
  return vfmaq_f32(c, a, b);
#else
  return a * b + c;
#endif
}

OD_INLINE od_floats maximum(od_floats a, od_floats b) {
#if defined(OD_AVX2)
  return _mm256_max_ps(a, b);
#elif defined(OD_NEON)
  return vmaxq_f32(a, b);
#elif defined(OD_WASM)
  return (od_floats)wasm_f32x4_pmax((v128_t)b, (v128_t)a);
#elif defined(OD_VECTORS)
  od_bits first = (od_bits)(a > b);
  return (od_floats)((first & (od_bits)a) | (~first & (od_bits)b));
#else
  return a > b ? a : b;
#endif
}

OD_INLINE od_floats square_root(od_floats x) {
#if defined(OD_AVX2)
  return _mm256_sqrt_ps(x);
#elif defined(OD_WASM)
  return (od_floats)wasm_f32x4_sqrt((v128_t)x);
#else
  float lanes[LANES];
  save(lanes, x);
  for (int i = 0; i < LANES; i++) lanes[i] = sqrtf(lanes[i]);
  return load(lanes);
#endif
}

OD_INLINE od_floats widen(const int8_t *at) {
#if defined(OD_AVX2)
  return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)at)));
#elif defined(OD_NEON)
  int32_t four;
  memcpy(&four, at, sizeof four);
  return vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_s32(vdup_n_s32(four))))));
#elif defined(OD_WASM)
  v128_t bytes = wasm_v128_load32_zero(at); /* clang 14 would convert extended lanes one by one. */
  bytes = wasm_i8x16_shuffle(bytes, bytes, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3);
  return (od_floats)wasm_f32x4_convert_i32x4(wasm_i32x4_shr(bytes, 24));
#elif defined(OD_VECTORS)
  typedef int32_t integers OD_VECTOR;
  return __builtin_convertvector((integers){at[0], at[1], at[2], at[3]}, od_floats);
#else
  return *at;
#endif
}

/* e^x to a few parts in ten million, for x held between -87 and 87. */
OD_INLINE od_floats exponential(od_floats x) {
  const float shifter = 12582912; /* Adding 1.5 * 2^23 rounds to a whole number in the low bits. */
  x = -maximum(-maximum(x, splat(-87)), splat(-87));
  od_floats shifted = multiply_add(x, splat(1.44269504f), splat(shifter)), n = shifted - shifter;
  od_floats rest = multiply_add(n, splat(2.12194440e-4f), multiply_add(n, splat(-0.693359375f), x));
  od_floats series = splat(1.0f / 720), power;
  static const float terms[] = {1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1, 1};
  OD_UNROLL
  for (int i = 0; i < 6; i++) series = multiply_add(series, rest, splat(terms[i]));
  od_bits bits;
  memcpy(&bits, &shifted, sizeof bits);
  bits = (bits + 127) << 23;
  memcpy(&power, &bits, sizeof bits);
  return series * power;
}

OD_INLINE od_floats sigmoid(od_floats x) { return 1 / (1 + exponential(-x)); }

OD_INLINE od_floats hyperbolic_tangent(od_floats x) { return 2 * sigmoid(2 * x) - 1; }

OD_INLINE float add_lanes(od_floats x) {
  float lanes[LANES], sum = 0;
  save(lanes, x);
  for (int i = 0; i < LANES; i++) sum += lanes[i];
  return sum;
}

static inline float total(const float *x, int count) {
  od_floats sums = splat(0);
  float rest = 0;
  for (; count >= LANES; count -= LANES, x += LANES) sums += load(x);
  for (int i = 0; i < count; i++) rest += x[i];
  return add_lanes(sums) + rest;
}

static inline float dot(const float *x, const float *y, int count) {
  od_floats sums = splat(0);
  float rest = 0;
  for (; count >= LANES; count -= LANES, x += LANES, y += LANES) {
    sums = multiply_add(load(x), load(y), sums);
  }
  for (int i = 0; i < count; i++) rest += x[i] * y[i];
  return add_lanes(sums) + rest;
}

static inline void relu(float *x, int count) {
  for (int i = 0; i < count; i += LANES) save(x + i, maximum(load(x + i), splat(0)));
}

static inline void softmax(float *x, int count) {
  float largest = x[0];
  for (int i = 1; i < count; i++) largest = x[i] > largest ? x[i] : largest;
  for (int i = 0; i < count; i += LANES) save(x + i, exponential(load(x + i) - largest));
  float sum = total(x, count);
  for (int i = 0; i < count; i += LANES) save(x + i, load(x + i) / sum);
}

/* It leaves zeros in the rest of the last vector. */
static inline void normalize(const od_norm *norm, float *x) {
  int width = norm->width;
  float mean = total(x, width) / (float)width;
  for (int i = 0; i < width; i += LANES) save(x + i, load(x + i) - mean);
  float inverse = 1 / sqrtf(dot(x, x, width) / (float)width + *norm->epsilon);
  for (int i = 0; i < width; i += LANES) {
    save(x + i, multiply_add(load(x + i) * inverse, load(norm->gamma + i), load(norm->beta + i)));
  }
}

/* ---- Dense layers */

OD_INLINE void finish(const od_dense *layer, int at, od_floats sums, float *y) {
  save(y + at, multiply_add(sums, load(layer->scale + at), load(layer->bias + at)));
}

/* `rows` inputs against `panels` panels, in registers. The first three arguments are constants. */
OD_INLINE void tile(int is_integer, int rows, int panels, const od_dense *layer, int first,
                    float *const *x, float *const *y) {
  od_floats sums[TILE_ROWS][2 * OD_PANEL_VECTORS];
  const size_t inputs = (size_t)layer->inputs, start = (size_t)first * inputs;
  const int vectors = panels * OD_PANEL_VECTORS;
  const od_weights weights = layer->weights;
  OD_UNROLL
  for (int i = 0; i < rows * vectors; i++) sums[i / vectors][i % vectors] = splat(0);
  for (size_t input = 0; input < inputs; input++) {
    OD_UNROLL
    for (int v = 0; v < vectors; v++) {
      size_t line = (size_t)(v / OD_PANEL_VECTORS) * inputs + input;
      size_t place = start + line * PANEL + (size_t)(v % OD_PANEL_VECTORS) * LANES;
      od_floats w = is_integer ? widen(weights.integers + place) : load(weights.floats + place);
      OD_UNROLL
      for (int r = 0; r < rows; r++) sums[r][v] = multiply_add(splat(x[r][input]), w, sums[r][v]);
    }
  }
  OD_UNROLL
  for (int i = 0; i < rows * vectors; i++) {
    finish(layer, first + i % vectors * LANES, sums[i / vectors][i % vectors], y[i / vectors]);
  }
}

OD_INLINE void tiles(int is_integer, int rows, const od_dense *layer, float *const *x,
                     float *const *y) {
  int first = 0;
  /* One row has too few sums in a panel to keep the multipliers busy. */
  for (; rows == 1 && first + 2 * PANEL <= layer->outputs; first += 2 * PANEL) {
    tile(is_integer, 1, 2, layer, first, x, y);
  }
  for (; first < layer->outputs; first += PANEL) tile(is_integer, rows, 1, layer, first, x, y);
}

/* Reads each of `x[0]` to `x[count - 1]`, and writes `layer->outputs` floats to its `y`. */
static inline void dense(const od_dense *layer, int count, float *const *x, float *const *y) {
  while (count > 0) {
    int rows = count == 5 || count == 6 ? 3 : count < TILE_ROWS ? count : TILE_ROWS;
    if (!layer->weights.integers) {
      rows = 1;
      tiles(0, 1, layer, x, y);
    } else if (rows == 1) {
      tiles(1, 1, layer, x, y);
    } else if (rows == 2) {
      tiles(1, 2, layer, x, y);
    } else if (rows == 3) {
      tiles(1, 3, layer, x, y);
    } else {
      tiles(1, 4, layer, x, y);
    }
    count -= rows, x += rows, y += rows;
  }
}

/* `dense` for one row that a ReLU has left mostly zeros. `used` is room for `layer->inputs`. */
static inline void sparse_dense(const od_dense *layer, float *x, uint32_t *used, float *y) {
  enum { VECTORS = 3 * OD_PANEL_VECTORS };
  const size_t inputs = (size_t)layer->inputs;
  int count = 0;
  if (!layer->weights.integers || layer->outputs < 3 * PANEL) {
    dense(layer, 1, &x, &y);
    return;
  }
  for (uint32_t input = 0; input < inputs; input++) used[count] = input, count += x[input] != 0;
  for (int next = 0; next < layer->outputs; next += 3 * PANEL) {
    const int first = next + 3 * PANEL < layer->outputs ? next : layer->outputs - 3 * PANEL;
    od_floats sums[VECTORS];
    OD_UNROLL
    for (int v = 0; v < VECTORS; v++) sums[v] = splat(0);
    for (int i = 0; i < count; i++) {
      const int8_t *line = layer->weights.integers + (size_t)first * inputs + used[i] * PANEL;
      OD_UNROLL
      for (size_t v = 0; v < VECTORS; v++) {
        size_t place = v / OD_PANEL_VECTORS * inputs * PANEL + v % OD_PANEL_VECTORS * LANES;
        sums[v] = multiply_add(splat(x[used[i]]), widen(line + place), sums[v]);
      }
    }
    OD_UNROLL
    for (int v = 0; v < VECTORS; v++) finish(layer, first + v * LANES, sums[v], y);
  }
}

/* Adds the listed rows of pairs to `y`, for `vectors` vectors from the pair `first` on.
 *
 * Whole pairs are added up modulo 2^16, and their high bytes apart. The low bytes' sum is then the
 * difference. A group has at most 256 rows, so neither of the two overflows. */
OD_INLINE void add_pairs(int vectors, const uint16_t *group, size_t half, size_t first,
                         const uint8_t *rows, int count, float *y) {
  od_shorts whole[4], high[4];
  OD_UNROLL
  for (int v = 0; v < vectors; v++) whole[v] = high[v] = (od_shorts){0};
  for (int i = 0; i < count; i++) {
    const uint16_t *row = group + rows[i] * half + first;
    OD_UNROLL
    for (int v = 0; v < vectors; v++) {
      od_shorts pairs;
      memcpy(&pairs, row + v * SHORT_LANES, sizeof pairs);
      whole[v] = (od_shorts)(whole[v] + pairs);
      high[v] = (od_shorts)(high[v] + (pairs >> 8));
    }
  }
  uint16_t sums[2][4 * SHORT_LANES];
  OD_UNROLL
  for (int v = 0; v < vectors; v++) {
    od_shorts low = (od_shorts)(whole[v] - (high[v] << 8));
    memcpy(sums[0] + v * SHORT_LANES, &low, sizeof low);
    memcpy(sums[1] + v * SHORT_LANES, &high[v], sizeof low);
  }
  for (size_t side = 0; side < 2; side++) {
    float *to = y + side * half + first;
    for (int i = 0; i < vectors * SHORT_LANES; i++) to[i] += (float)(sums[side][i] - 128 * count);
  }
}

/* Writes `layer->stride` floats. With integer weights the sums are exact. */
static inline void bit_dense(const od_bit_dense *layer, const od_projection *bits, float *y) {
  const size_t stride = (size_t)layer->stride, half = stride / 2;
  memset(y, 0, stride * sizeof *y);
  for (size_t group = 0; group < OD_GROUPS; group++) {
    uint8_t rows[8 * OD_A_COLUMNS + 8];
    int count = 0;
    for (uint64_t i = 0; i < OD_A_COLUMNS; i++) {
      unsigned byte = bits->groups[group][i] & layer->used.groups[group][i];
      uint64_t places;
      memcpy(&places, layer->places[byte], sizeof places);
      places += i * 0x0808080808080808u;
      memcpy(rows + count, &places, sizeof places);
      count += layer->counts[byte];
    }
    const size_t first_row = group * 8 * OD_A_COLUMNS;
    for (int i = 0; layer->floats && i < count; i++) {
      const float *row = layer->floats + (first_row + rows[i]) * stride;
      for (size_t j = 0; j < stride; j += LANES) save(y + j, load(y + j) + load(row + j));
    }
    for (size_t first = 0; layer->pairs && first < half;) {
      const uint16_t *pairs = layer->pairs + first_row * half;
      size_t left = (half - first) / SHORT_LANES, vectors = left < 4 ? left : 4;
      if (vectors == 1) add_pairs(1, pairs, half, first, rows, count, y);
      if (vectors == 2) add_pairs(2, pairs, half, first, rows, count, y);
      if (vectors == 3) add_pairs(3, pairs, half, first, rows, count, y);
      if (vectors == 4) add_pairs(4, pairs, half, first, rows, count, y);
      first += vectors * SHORT_LANES;
    }
  }
  for (size_t i = 0; i < stride; i += LANES) {
    save(y + i, multiply_add(load(y + i), load(layer->scale + i), load(layer->bias + i)));
  }
}

#endif
