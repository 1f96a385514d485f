/* Any CPU: the compiler's generic vectors. vec.h describes the types and avx2.h each operation. */
#pragma once

#define VEC_CAN_STREAM 0
enum { VF32_COUNT = 4 };

typedef float vf32 __attribute__((vector_size(VF32_COUNT * sizeof(float))));

LITE_INLINE vf32 vf32_splat(float x) { return (vf32){x, x, x, x}; }
LITE_INLINE void vf32_store(void *p, vf32 v) { memcpy(p, &v, sizeof v); }
LITE_INLINE vf32 vf32_add(vf32 a, vf32 b) { return a + b; }
LITE_INLINE vf32 vf32_mul(vf32 a, vf32 b) { return a * b; }

LITE_INLINE void vf32_load_u8x4(const uint8_t *p, vf32 v[4]) {
    LITE_UNROLL
    for (int i = 0; i < 4; i++, p += VF32_COUNT) v[i] = (vf32){p[0], p[1], p[2], p[3]};
}
