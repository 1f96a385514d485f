/* What an ARM core's MIDR register says about its speed. */
#pragma once

static inline unsigned lite_midr(unsigned implementer, unsigned part) {
    return (implementer & 0xff) << 24 | (part & 0xfff) << 4;
}

/* Higher is faster at the same clock. */
int lite_core_class(unsigned midr);
