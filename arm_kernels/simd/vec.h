/* The thin layer that differs between instruction sets. CMake defines LITE_ISA for each.
 *
 * `vec` holds bytes in VEC_LANES lanes of 16, and no operation crosses a lane. `width` is the size
 * of an element in bytes and is always a constant. The portable set has no `vec`.
 * `vf32` holds VF32_COUNT floats, and `vi32` as many integers or all-or-nothing masks.
 * Nothing needs alignment unless it says so. */
#pragma once

#include "runtime/common.h"

#include <string.h>

#define LITE_JOIN_NOW(a, b) a##_##b
#define LITE_JOIN(a, b) LITE_JOIN_NOW(a, b)
#define LITE_QUOTE_NOW(a) #a
#define LITE_QUOTE(a) LITE_QUOTE_NOW(a)
/* Names for what is compiled once per set: lite_tables_avx2, "transpose_x8_avx2". */
#if defined(LITE_HALF)
#define LITE_FOR_ISA(symbol) LITE_JOIN(symbol, LITE_JOIN(LITE_ISA, half))
#else
#define LITE_FOR_ISA(symbol) LITE_JOIN(symbol, LITE_ISA)
#endif
#define LITE_ISA_NAME LITE_QUOTE(LITE_ISA)
#define LITE_KERNEL(name, operation, precision, layout, functions)                                 \
    {{name "_" LITE_ISA_NAME, operation, precision, layout, LITE_ISA_NAME}, functions, VF32_COUNT}

enum { LANE_BYTES = 16 };

/* An app counts its bytes, so ARM goes without the variants of kernels that gain the least. */
#if defined(LITE_ISA_NEON)
enum { LITE_SAVES_BYTES = true };
#else
enum { LITE_SAVES_BYTES = false };
#endif

/* One byte per position in a lane. Arithmetic on constants of this type is done at compile time. */
typedef uint8_t lane_pattern __attribute__((vector_size(LANE_BYTES)));

#if defined(LITE_ISA_AVX512)
#include "simd/avx512.h"
#elif defined(LITE_ISA_AVX2)
#include "simd/avx2.h"
#elif defined(LITE_ISA_NEON)
#include "simd/neon.h"
#else
#include "simd/portable.h"
#endif

typedef int32_t vi32 __attribute__((vector_size(sizeof(vf32))));
typedef uint32_t vu32 __attribute__((vector_size(sizeof(vf32))));

LITE_INLINE vf32 vf32_clamp(vf32 x, vf32 low, vf32 high) {
    return vf32_at_most(vf32_at_least(x, low), high);
}

/* Copies fewer than `limit` elements in pieces of constant size, which need no call. */
LITE_INLINE void copy_few(void *to, const void *from, size_t count, size_t limit, size_t width) {
    LITE_UNROLL
    for (int bit = 4; bit >= 0; bit--) {
        const size_t piece = (size_t)1 << bit;
        if (piece >= limit || !(count & piece)) continue;
        memcpy(to, from, piece * width);
        to = (uint8_t *)to + piece * width;
        from = (const uint8_t *)from + piece * width;
    }
}

/* Makes the compiler step a pointer as written, not keep an offset for each use in a register. */
LITE_INLINE uint8_t *opaque(const uint8_t *pointer) {
    __asm__("" : "+r"(pointer));
    return (uint8_t *)pointer;
}

/* a * b + sum, in the sum's own register. On x86, gcc likes to overwrite a factor and then runs out
 * of registers. */
LITE_INLINE vf32 vf32_accumulate(vf32 a, vf32 b, vf32 sum) {
#if defined(LITE_ISA_AVX2) || defined(VF32_HAS_MASKS)
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(b), "v"(a));
    return sum;
#else
    return vf32_fma(a, b, sum);
#endif
}

/* The address may lie outside any buffer, since a prefetch never faults. */
LITE_INLINE void prefetch(const void *base, ptrdiff_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)offset));
}
