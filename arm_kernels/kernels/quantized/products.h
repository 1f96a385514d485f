/* What "qgemm" and "qdepthwise" kernels do: multiply a band of pixels by one panel of weights.
 *
 * The band is first staged: copied to scratch memory with its padding, in the kernel's own
 * elements. Those are either words about the zero point, or bytes, whose zero point goes into the
 * bias. */
#pragma once

#include "kernels/quantized/levels.h"

enum { LITE_WIDEST_PANEL = 64 };
/* A depthwise kernel reads the inputs of a multiple of so many pixels in each row. Its runs have 1,
 * 3 or 5 taps, and the longer ones a stride of 1 or 2. */
enum { LITE_DEPTHWISE_PIXELS = 4, LITE_LONGEST_DEPTHWISE_RUN = 5, LITE_MOST_SLIDING_LINES = 16 };

/* What becomes of a sum once it has its bias. */
typedef enum { LITE_TO_LEVELS, LITE_TO_SUMS, LITE_TO_FLOATS } lite_outcome;

/* Bytes to the next row, and to the next pixel. */
typedef struct {
    ptrdiff_t row, pixel;
} lite_band_steps;

static inline ptrdiff_t lite_band_offset(lite_band_steps steps, size_t y, size_t x) {
    return lite_offset(y, steps.row) + lite_offset(x, steps.pixel);
}

/* What a kernel that slides reads in place of a staged band. The windows' places are `dilation`
 * columns apart, and those outside the `width` are padding. */
typedef struct {
    const uint8_t *const *starts; /* for each row of results, that of each run's line */
    size_t weighted;              /* how many of the runs have weights */
    size_t channel, width;
    ptrdiff_t first_column, dilation;
    lite_levels levels;
} lite_qlines;

typedef struct {
    size_t height, width, cols; /* cols is at most the panel's width */
    const uint8_t *input;
    const lite_qlines *lines;
    uint8_t *result;
    lite_band_steps input_steps, result_steps;
    /* Each sum takes `run_bytes` of input from each of these distances behind its pixel. */
    const uint32_t *runs;
    size_t run_count, run_bytes;
    size_t run_taps, stride; /* for a depthwise kernel, whose runs are a multiple of lane_depth */
    bool is_folded;          /* so only every lane_depth-th tap of its last runs has weights */
    /* [runs][depth / lane_depth][cols, in whole units][lane_depth], or for a depthwise kernel what
     * it arranges of [runs / lane_depth][run_taps][lane_depth][panel_cols]. */
    const uint8_t *weights;
    const uint32_t *bias;        /* this and the next are as wide as a panel */
    const uint32_t *shared_sums; /* NULL, or a unit of columns for each pixel, to add to all */
    const float *multipliers;
    const float *offsets; /* as wide again, and added behind the multipliers; or NULL */
    bool fetches_ahead;   /* as the weights behind these may not be in L2 */
    lite_outcome outcome;
    lite_levels levels;
    bool only_shrinks; /* it gives levels, with no offsets, and no multiplier is beyond 1/2 */
} lite_qproduct;

/* The sides of Winograd's squares, in the terms of common/squares.h. */
enum { LITE_SMALL_SQUARE = 2, LITE_LARGE_SQUARE = 4, LITE_MOST_REACH = LITE_LARGE_SQUARE + 2 };

/* A band's squares on the way to or from those products, as [points][squares][channels]. */
typedef struct {
    uint8_t *data;
    size_t side, square_bytes, point_bytes;
} lite_qpoints;

typedef struct {
    size_t panel_cols, col_unit; /* a last panel has only as many units as it needs */
    size_t element_bytes;
    size_t lane_depth, step_depth; /* a run's depth is a multiple of both */
    int lowest_weight;             /* for bytes; the highest is 127 */
    int largest_weight;            /* unless 0, it takes no layer with a greater magnitude */
    uint8_t flip;                  /* turns a level into a staged byte */
    bool reads_past_runs;          /* so its input must be staged */
    bool slides;                   /* so it takes lines, and never stages */
    unsigned speed;                /* about how many products a cycle gives */
    void (*stage)(uint8_t *dst, const uint8_t *src, size_t pixels, ptrdiff_t stride,
                  size_t channels, lite_levels levels);
    void (*multiply)(const lite_qproduct *product);
    void (*arrange)(uint8_t *weights, size_t bytes); /* only depthwise kernels have it */
    /* Only other kernels on words have these. */
    void (*to_points)(const lite_qproduct *band, const lite_qpoints *points);
    void (*from_points)(const lite_qproduct *band, const lite_qpoints *points);
} lite_qproduct_functions;
