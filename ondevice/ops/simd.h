/* The vector types that the kernels are written in.
 *
 * They hold 32 bytes in the files that avx2.h compiles, and otherwise 16, which the compiler turns
 * into NEON, SSE2 or WebAssembly's SIMD. In plain C, which OD_PLAIN forces, each is one number.
 */
#ifndef ONDEVICE_SIMD_H
#define ONDEVICE_SIMD_H

#include <stdint.h>
#include <string.h>

#if defined(__GNUC__) && !defined(OD_PLAIN)
#define OD_VECTORS
#define OD_INLINE static inline __attribute__((always_inline, unused))
#ifdef __clang__ /* Given a count, clang 14 unrolls before inlining has made the bounds constant. */
#define OD_UNROLL _Pragma("clang loop unroll(full)")
#else
#define OD_UNROLL _Pragma("GCC unroll 16")
#endif
#ifdef OD_AVX2
#define OD_VECTOR __attribute__((vector_size(32)))
#else
#define OD_VECTOR __attribute__((vector_size(16)))
#endif
#else
#define OD_INLINE static inline
#define OD_UNROLL
#define OD_VECTOR
#endif

#if defined(OD_VECTORS) && defined(__ARM_NEON)
#define OD_NEON
#include <arm_neon.h>
#endif

#if defined(OD_NEON) && defined(__AARCH64EL__)
#define OD_ARM64
#endif

#if defined(OD_VECTORS) && defined(__wasm_simd128__)
#define OD_WASM
#include <wasm_simd128.h>
#endif

/* OD_PORTABLE leaves the AVX2 kernels out. */
#if defined(OD_VECTORS) && defined(__x86_64__) && !defined(OD_PORTABLE)
#define OD_HAS_AVX2
#endif

/* Arm's dot products, where the system says whether it has them or the compiler's target does. */
#if defined(OD_ARM64) && (defined(__linux__) || defined(__ARM_FEATURE_DOTPROD))
#define OD_HAS_DOT_PRODUCTS
#endif

/* Keeps apart the two compilations of one kernel. */
#ifdef OD_AVX2
#define OD_KERNEL(name) name##_avx2
#else
#define OD_KERNEL(name) name
#endif

typedef float od_floats OD_VECTOR;
typedef int32_t od_integers OD_VECTOR;
typedef uint32_t od_bits OD_VECTOR;
typedef uint16_t od_shorts OD_VECTOR;
#ifdef OD_VECTORS
typedef uint16_t od_eight_shorts __attribute__((vector_size(16)));
#else
typedef uint16_t od_eight_shorts;
#endif

/* Converts each lane, as a cast does a number. */
#ifdef OD_VECTORS
#define OD_CONVERT(x, type) __builtin_convertvector(x, type)
#else
#define OD_CONVERT(x, type) ((type)(x))
#endif

#endif
