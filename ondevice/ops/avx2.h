/* Compiles the file that OD_SOURCE names a second time, for AVX2, with no compiler flag. */
#define OD_AVX2
#include "simd.h"

#ifdef OD_HAS_AVX2
#include <immintrin.h>
#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma,f16c"))), apply_to = function)
#else
#pragma GCC target("avx2,fma,f16c")
#endif
#include OD_SOURCE
#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
