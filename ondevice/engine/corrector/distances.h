/* The inner loop of the corrector's search, which the compiler turns into vector code. */
#ifndef ONDEVICE_DISTANCES_H
#define ONDEVICE_DISTANCES_H

#include "../../ops/simd.h"

/* The traits of search.py, with its four of six bits for the letters present as three of eight. */
enum { OD_PRESENT, OD_REPEATED = 3, OD_FIRST, OD_LAST, OD_TIER, OD_TRAITS };
enum { OD_PARTS = 8, OD_BLOCK_PLACES = 32 };

#ifdef OD_WASM
/* As below, which clang does not turn into vector code for WebAssembly. */
static inline void od_distances(const uint8_t *traits, int blocks, const uint8_t *typed,
                                uint8_t *nearest, uint8_t *parts) {
  typedef uint8_t bytes OD_VECTOR;
  for (int first = 0; first < blocks * OD_BLOCK_PLACES; first += (int)sizeof(bytes)) {
    const int place = first % OD_BLOCK_PLACES;
    const uint8_t *row = traits + (first - place) * OD_PARTS * OD_TRAITS + place;
    v128_t least = wasm_i8x16_splat(-1), best = wasm_i8x16_splat(0);
    for (int8_t part = 0; part < OD_PARTS; part++) {
      bytes differences[OD_TRAITS], counts[OD_FIRST];
      OD_UNROLL
      for (int trait = 0; trait < OD_TRAITS; trait++, row += OD_BLOCK_PLACES) {
        differences[trait] = (bytes)wasm_v128_load(row) ^ typed[trait];
        if (trait < OD_FIRST) counts[trait] = (bytes)wasm_i8x16_popcnt((v128_t)differences[trait]);
      }
      bytes present = counts[OD_PRESENT] + counts[OD_PRESENT + 1] + counts[OD_PRESENT + 2];
      bytes fives = present + counts[OD_REPEATED] + ((bytes)(differences[OD_FIRST] != 0) & 1);
      bytes rest = present + ((bytes)(differences[OD_LAST] != 0) & 3) + differences[OD_TIER];
      /* Bytes have no product, so this multiplies pairs. None is large enough to carry. */
      v128_t distance = (v128_t)((bytes)((od_shorts)fives * 5) + rest);
      best = wasm_v128_bitselect(wasm_i8x16_splat(part), best, wasm_u8x16_lt(distance, least));
      least = wasm_u8x16_min(distance, least);
    }
    wasm_v128_store(nearest + first, least);
    wasm_v128_store(parts + first, best);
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
