/* Writes boxes by byte shuffles. Compiled once per vector instruction set. */
#include "kernels/layout/block.h"
#include "simd/vec.h"

/* Boxes go side by side and share each pattern. */
enum { BOXES = 4, VECTORS = BOXES / VEC_LANES, STRIP_BOXES = 32 };

typedef struct {
    const uint8_t *src[BOXES];
    uint8_t *dst[BOXES];
} batch;

LITE_INLINE vec picked(const batch *b, int vector, ptrdiff_t start, lane_pattern picks) {
    const uint8_t *const *src = b->src + vector * VEC_LANES;
    return vec_shuffle(vec_load_lanes(src[0] + start, src[VEC_LANES - 1] + start), picks);
}

LITE_NOINLINE void move_batch(const lite_boxes *boxes, const batch *waiting) {
    const batch b = *waiting;
    const size_t last = boxes->bytes - LANE_BYTES;
    for (size_t lane = 0, window = 0;; lane++) {
        vec v[VECTORS];
        LITE_UNROLL
        for (int i = 0; i < VECTORS; i++) v[i] = vec_zero();
        do {
            lane_pattern picks;
            memcpy(&picks, boxes->picks[window], sizeof picks);
            LITE_UNROLL
            for (int i = 0; i < VECTORS; i++) v[i] |= picked(&b, i, boxes->starts[window], picks);
        } while (++window < boxes->lane_ends[lane]);
        const size_t at = lite_min(lane * LANE_BYTES, last);
        LITE_UNROLL
        for (int i = 0; i < VECTORS; i++) {
            uint8_t *const *dst = b.dst + i * VEC_LANES;
            vec_store_lanes(dst[0] + at, dst[VEC_LANES - 1] - dst[0], v[i]);
        }
        if (at == last) return;
    }
}

static void move(const lite_block *block, const uint8_t *src, uint8_t *dst) {
    const lite_boxes *boxes = &block->tables->boxes;
    const lite_axis planes = block->planes, cols = block->cols;
    /* Planes that share source lines take turns, a strip at a time. */
    const size_t step = boxes->cols,
                 strip = lite_abs(planes.src) < LITE_CACHE_LINE ? STRIP_BOXES * step : cols.count;
    batch b;
    int count = 0;
    for (size_t first = 0; first < cols.count; first += strip)
        for (size_t p = 0; p < planes.count; p++)
            for (size_t c = first; c < lite_min(first + strip, cols.count); c += step) {
                const size_t col = lite_min(c, cols.count - step);
                b.src[count] = src + lite_offset(p, planes.src) + lite_offset(col, cols.src);
                b.dst[count] = dst + lite_offset(p, planes.dst) + lite_offset(col, cols.dst);
                count = (count + 1) % BOXES;
                if (!count) move_batch(boxes, &b);
            }
    if (!count) return;
    for (; count < BOXES; count++) {
        b.src[count] = b.src[0];
        b.dst[count] = b.dst[0];
    }
    move_batch(boxes, &b);
}

static const lite_mover mover = {LITE_MOVES_BOXES, .move = move};

const lite_kernel LITE_FOR_ISA(lite_shuffle_kernels)[] = {
    LITE_KERNEL("shuffle", "permute", "any", "any", &mover),
    {{0}, NULL},
};
