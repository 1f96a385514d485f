/* Lets CPUs without AVX-512 test its kernels. These go lane by lane, in calls so that they compile
 * quickly. */
#pragma once

#include <math.h>

#define STAND_IN static __attribute__((noinline, unused))

STAND_IN vf32 vf32_fma(vf32 a, vf32 b, vf32 c) {
    for (int i = 0; i < VF32_COUNT; i++) c[i] = fmaf(a[i], b[i], c[i]);
    return c;
}

STAND_IN vf32 vf32_sqrt(vf32 a) {
    for (int i = 0; i < VF32_COUNT; i++) a[i] = sqrtf(a[i]);
    return a;
}

STAND_IN vf32 vf32_floor(vf32 a) {
    for (int i = 0; i < VF32_COUNT; i++) a[i] = floorf(a[i]);
    return a;
}

STAND_IN vf32 vf32_less(vf32 a, vf32 b) { return (vf32)(a < b); }
STAND_IN vf32 vf32_less_equal(vf32 a, vf32 b) { return (vf32)(a <= b); }
STAND_IN vf32 vf32_equal(vf32 a, vf32 b) { return (vf32)(a == b); }
STAND_IN vf32 vf32_max(vf32 a, vf32 b) { return vf32_select((vf32)((a > b) | (a != a)), a, b); }
STAND_IN vf32 vf32_min(vf32 a, vf32 b) { return vf32_select((vf32)((a < b) | (a != a)), a, b); }
STAND_IN vf32 vf32_at_least(vf32 x, vf32 low) { return vf32_select(vf32_less(x, low), low, x); }
STAND_IN vf32 vf32_at_most(vf32 x, vf32 high) { return vf32_select(vf32_less(high, x), high, x); }

STAND_IN void vf32_stream(float *p, vf32 v) {
    if ((uintptr_t)p % sizeof v) __builtin_trap();
    vf32_store(p, v);
}

STAND_IN vf32 vf32_repeat_quad(const float *p) {
    vf32 v;
    for (int i = 0; i < VF32_COUNT; i++) v[i] = p[i % 4];
    return v;
}

STAND_IN vf32 vf32_add_neighbours(vf32 a, vf32 b) {
    vf32 v;
    for (int i = 0; i < VF32_COUNT / 2; i++) {
        v[i] = a[2 * i] + a[2 * i + 1];
        v[VF32_COUNT / 2 + i] = b[2 * i] + b[2 * i + 1];
    }
    return v;
}

STAND_IN vf32 vf32_load_u8(const uint8_t *p) {
    vf32 v;
    for (int i = 0; i < VF32_COUNT; i++) v[i] = p[i];
    return v;
}

STAND_IN vec vec_load_halves(const void *low, const void *high) {
    vec v;
    memcpy(&v, low, sizeof v / 2);
    memcpy((char *)&v + sizeof v / 2, high, sizeof v / 2);
    return v;
}

STAND_IN void vec_store_halves(void *low, void *high, vec v) {
    memcpy(low, &v, sizeof v / 2);
    memcpy(high, (char *)&v + sizeof v / 2, sizeof v / 2);
}

STAND_IN vec zip_from(int first, vec a, vec b, int width) {
    vec v;
    for (int i = 0; i < (int)sizeof v; i++) {
        const int lane = i / LANE_BYTES * LANE_BYTES, element = i % LANE_BYTES / width;
        ((char *)&v)[i] =
            ((char *)(element % 2 ? &b : &a))[lane + first + element / 2 * width + i % width];
    }
    return v;
}

STAND_IN vec vec_zip_low(vec a, vec b, int width) { return zip_from(0, a, b, width); }
STAND_IN vec vec_zip_high(vec a, vec b, int width) { return zip_from(LANE_BYTES / 2, a, b, width); }

STAND_IN vec vec_join_lanes(vec a, vec b, bool odd) {
    vec v;
    for (int i = 0; i < 8; i++) v[i] = (i / 2 % 2 ? b : a)[i / 4 * 4 + 2 * odd + i % 2];
    return v;
}
