/* For instruction sets that have no vector form of these. */
#pragma once

#include <math.h>

LITE_INLINE vf32 vf32_sqrt(vf32 a) {
    return (vf32){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
}
LITE_INLINE vf32 vf32_floor(vf32 a) {
    return (vf32){floorf(a[0]), floorf(a[1]), floorf(a[2]), floorf(a[3])};
}
