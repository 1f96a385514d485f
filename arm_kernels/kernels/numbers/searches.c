/* Each lane follows a line of its own. Compiled once per instruction set. */
#include "kernels/numbers/searches.h"

#include "simd/lanes.h"

LITE_INLINE vf32 is_better(vf32 x, vf32 best, bool takes_last) {
    return (vf32)(takes_last ? ~(vi32)vf32_equal(x, x) | (vi32)vf32_less_equal(best, x)
                             : (vi32)vf32_equal(best, best) & ~(vi32)vf32_less_equal(x, best));
}

LITE_INLINE vi32 best_places(const lite_search *how, const float *src, ptrdiff_t lane_step,
                             bool takes_last) {
    const int32_t flip = how->seeks_least ? INT32_MIN : 0;
    vf32 best = vf32_splat(-__builtin_inff()), places = vf32_splat(0);
    vi32 place = {0};
    for (size_t i = 0; i < how->length; i++, place += 1) {
        const float *at = src + lite_step(i, how->step);
        const vf32 loaded = lane_step == 1 ? vf32_load(at) : vf32_load_strided(at, lane_step);
        const vf32 x = (vf32)((vi32)loaded ^ flip), wins = is_better(x, best, takes_last);
        best = vf32_select(wins, x, best), places = vf32_select(wins, (vf32)place, places);
    }
    return (vi32)places;
}

/* Lines that do not fill a vector go one by one. */
static void search(const lite_search *how, uint8_t *places, const float *src, size_t lines) {
    for (size_t line = 0, lanes; line < lines; line += lanes) {
        lanes = lines - line < VF32_COUNT ? 1 : VF32_COUNT;
        const float *first = src + lite_step(line, how->line_step);
        const ptrdiff_t lane_step = lanes > 1 ? how->line_step : 0;
        const vi32 found = how->takes_last ? best_places(how, first, lane_step, true)
                                           : best_places(how, first, lane_step, false);
        for (size_t i = 0; i < lanes; i++)
            memcpy(places + lite_step(line + i, how->result_stride), &(int64_t){found[i]},
                   sizeof(int64_t));
    }
}

static const lite_search_functions functions = {search};

const lite_kernel LITE_FOR_ISA(lite_search_kernels)[] = {
    LITE_KERNEL("search_fp32", "search", "fp32", "any", &functions),
    {{0}, NULL},
};
