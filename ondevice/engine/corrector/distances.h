/* The inner loop of the corrector's search. */
#ifndef ONDEVICE_DISTANCES_H
#define ONDEVICE_DISTANCES_H

#include "../../ops/simd.h"

/* The traits of search.py, with its four of six bits for the letters present as three of eight. */
enum { OD_PRESENT, OD_REPEATED = 3, OD_FIRST, OD_LAST, OD_TIER, OD_TRAITS };
enum { OD_PARTS = 8, OD_BLOCK_PLACES = 32 };

#if defined(OD_AVX2) || defined(OD_NEON) || defined(OD_WASM)
typedef uint8_t od_bytes OD_VECTOR;

OD_INLINE od_bytes od_bit_counts(od_bytes x) {
#if defined(OD_AVX2)
  const __m256i of_half = _mm256_setr_epi64x(0x0302020102010100, 0x0403030203020201,
                                             0x0302020102010100, 0x0403030203020201);
  return (od_bytes)_mm256_shuffle_epi8(of_half, (__m256i)(x & 15)) +
         (od_bytes)_mm256_shuffle_epi8(of_half, (__m256i)(x >> 4));
#elif defined(OD_NEON)
  return vcntq_u8(x);
#else
  return (od_bytes)wasm_i8x16_popcnt((v128_t)x);
#endif
}

/* As below, for processors that count the bits of a vector quickly. */
static inline void od_distances(const uint8_t *traits, int blocks, const uint8_t *typed,
                                uint8_t *nearest, uint8_t *parts) {
  typedef int8_t signed_bytes OD_VECTOR;
  od_bytes own[OD_TRAITS];
  for (int trait = 0; trait < OD_TRAITS; trait++) own[trait] = (od_bytes){0} + typed[trait];
  for (int first = 0; first < blocks * OD_BLOCK_PLACES; first += (int)sizeof(od_bytes)) {
    const int place = first % OD_BLOCK_PLACES;
    const uint8_t *row = traits + (first - place) * OD_PARTS * OD_TRAITS + place;
    od_bytes least = (od_bytes){0} + INT8_MAX, best = {0}, part = {0};
    for (int left = OD_PARTS; left > 0; left--, part += 1) {
      od_bytes x[OD_TRAITS];
      OD_UNROLL
      for (int trait = 0; trait < OD_TRAITS; trait++, row += OD_BLOCK_PLACES) {
        memcpy(&x[trait], row, sizeof *x);
        if (trait < OD_FIRST) x[trait] = od_bit_counts(x[trait] ^ own[trait]);
      }
      const od_bytes present = x[OD_PRESENT] + x[OD_PRESENT + 1] + x[OD_PRESENT + 2];
      const od_bytes other_first = (od_bytes)(x[OD_FIRST] == own[OD_FIRST]) + 1;
      const od_bytes fives = present + x[OD_REPEATED] + other_first;
      const od_bytes rest = present + ((od_bytes)(x[OD_LAST] != own[OD_LAST]) & 3) + x[OD_TIER];
      /* Bytes have no product, so this multiplies pairs. None is large enough to carry. */
      const od_bytes distance = ((od_bytes)((od_shorts)fives * 5) + rest) ^ 128;
      const od_bytes is_nearer = (od_bytes)((signed_bytes)distance < (signed_bytes)least);
      best = (part & is_nearer) | (best & ~is_nearer);
      least = (distance & is_nearer) | (least & ~is_nearer);
    }
    least ^= 128; /* AVX2 compares only signed bytes. */
    memcpy(nearest + first, &least, sizeof least);
    memcpy(parts + first, &best, sizeof best);
  }
}
#else
/* How many bits are 1 in each half of a byte. */
static inline uint8_t od_half_counts(uint8_t x) {
  x = (uint8_t)(x - (x >> 1 & 0x55));
  return (uint8_t)((x & 0x33) + (x >> 2 & 0x33));
}

/* For each place, the least distance over the parts, and the first part that has it. */
static inline void od_distances(const uint8_t *restrict traits, int blocks,
                                const uint8_t *restrict typed, uint8_t *restrict nearest,
                                uint8_t *restrict parts) {
  for (; blocks > 0; blocks--, nearest += OD_BLOCK_PLACES, parts += OD_BLOCK_PLACES) {
    for (int i = 0; i < OD_BLOCK_PLACES; i++) nearest[i] = UINT8_MAX;
    for (uint8_t part = 0; part < OD_PARTS; part++, traits += OD_TRAITS * OD_BLOCK_PLACES) {
      for (int i = 0; i < OD_BLOCK_PLACES; i++) {
#define OD_DIFFERENCE(trait) (uint8_t)(traits[(trait) * OD_BLOCK_PLACES + i] ^ typed[trait])
        uint8_t halves = (uint8_t)(od_half_counts(OD_DIFFERENCE(OD_PRESENT)) +
                                   od_half_counts(OD_DIFFERENCE(OD_PRESENT + 1)) +
                                   od_half_counts(OD_DIFFERENCE(OD_PRESENT + 2)));
        uint8_t repeats = od_half_counts(OD_DIFFERENCE(OD_REPEATED));
        uint8_t present = (uint8_t)((halves & 15) + (halves >> 4));
        uint8_t fives = (uint8_t)(present + (repeats & 15) + (repeats >> 4) +
                                  (OD_DIFFERENCE(OD_FIRST) != 0));
        uint8_t distance = (uint8_t)(5 * fives + present + (OD_DIFFERENCE(OD_LAST) ? 3 : 0) +
                                     OD_DIFFERENCE(OD_TIER));
#undef OD_DIFFERENCE
        parts[i] = distance < nearest[i] ? part : parts[i];
        nearest[i] = distance < nearest[i] ? distance : nearest[i];
      }
    }
  }
}
#endif

#endif
