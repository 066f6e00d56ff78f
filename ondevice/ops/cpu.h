/* Asks the processor which kernels it can run. The compiler's own test needs its run-time library,
 * which not every platform has. */
#ifndef ONDEVICE_CPU_H
#define ONDEVICE_CPU_H

#include "simd.h"

#ifdef OD_HAS_AVX2
#include <cpuid.h>

/* In a virtual machine this takes as long as many predictions, so ask once. */
static inline int od_runs_avx2(void) {
  const unsigned needed = bit_FMA | bit_F16C | bit_OSXSAVE | bit_AVX;
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) || (c & needed) != needed) return 0;
  __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0)); /* The system must save the wide registers. */
  return (a & 6) == 6 && __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_AVX2;
}
#endif

#if defined(OD_HAS_DOT_PRODUCTS) && defined(__ARM_FEATURE_DOTPROD)
static inline int od_runs_dot_products(void) { return 1; }
#elif defined(OD_HAS_DOT_PRODUCTS)
#include <sys/auxv.h>

/* Linux sets HWCAP_ASIMDDP, which older headers lack, only if every core has them. */
static inline int od_runs_dot_products(void) { return getauxval(AT_HWCAP) >> 20 & 1; }
#else
static inline int od_runs_dot_products(void) { return 0; }
#endif

#endif
