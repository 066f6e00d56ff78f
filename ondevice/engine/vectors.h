/* Arithmetic on rows of floats, for whichever vectors simd.h gives the file that includes this.
 * Arrays have room up to a whole number of vectors. */
#ifndef ONDEVICE_VECTORS_H
#define ONDEVICE_VECTORS_H

#include <math.h>

#include "../ops/simd.h"
#include "layers.h"

enum { LANES = sizeof(od_floats) / sizeof(float) };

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
#elif defined(OD_ARM64)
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

OD_INLINE od_floats load_bytes(const int8_t *at) {
#if defined(OD_AVX2)
  return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)at)));
#elif defined(OD_NEON)
  return vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(vld1_s8(at)))));
#elif defined(OD_WASM)
  v128_t bytes = wasm_v128_load32_zero(at); /* clang 14 would convert extended lanes one by one. */
  bytes = wasm_i8x16_shuffle(bytes, bytes, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3);
  return (od_floats)wasm_f32x4_convert_i32x4(wasm_i32x4_shr(bytes, 24));
#elif defined(OD_VECTORS)
  return OD_CONVERT(((od_integers){at[0], at[1], at[2], at[3]}), od_floats);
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
  float lanes[LANES];
  save(lanes, x);
  OD_UNROLL
  for (int i = LANES - 1; i > 0; i--) lanes[(i - 1) & i] += lanes[i]; /* a tree, not a chain */
  return lanes[0];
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

static inline float largest(const float *x, int count) {
  od_floats tops = splat(*x);
  float lanes[LANES], top = *x;
  for (; count >= LANES; count -= LANES, x += LANES) tops = maximum(load(x), tops);
  save(lanes, tops);
  for (int i = 0; i < count; i++) top = x[i] > top ? x[i] : top;
  for (int i = 0; i < LANES; i++) top = lanes[i] > top ? lanes[i] : top;
  return top;
}

static inline void relu(float *x, int count) {
  for (int i = 0; i < count; i += LANES) save(x + i, maximum(load(x + i), splat(0)));
}

static inline void softmax(float *x, int count) {
  const float top = largest(x, count);
  for (int i = 0; i < count; i += LANES) save(x + i, exponential(load(x + i) - top));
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

#endif
