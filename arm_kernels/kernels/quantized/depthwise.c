/* A product in which each column reads its own channel, and each run is one tap. */
#include "kernels/quantized/ends.h"

enum { USUAL_TAPS = 9 };

/* An odd last tap is paired with zeros. */
LITE_INLINE void add_taps(vsum sums[2], const uint8_t *pixel, const uint32_t *taps,
                          const vwords *weights, bool is_pair) {
    const vwords zeros = {0};
    const vwords x[2] = {vwords_load(pixel + taps[0]),
                         is_pair ? vwords_load(pixel + taps[1]) : zeros};
    vsum_add_two_products(sums, x, (vwords[]){weights[0], is_pair ? weights[1] : zeros});
}

/* With a constant number of taps, the weights stay in registers. */
static void multiply_usual(const lite_qproduct *product) {
    const lite_qproduct p = *product;
    const rounding how = rounding_to(p.levels);
    vwords weights[USUAL_TAPS];
    uint32_t taps[USUAL_TAPS];
    LITE_UNROLL
    for (int t = 0; t < USUAL_TAPS; t++)
        weights[t] = vwords_load(p.weights + t * sizeof(vwords)), taps[t] = p.runs[t];
    vsum bias[2] = {vsum_load(p.bias), vsum_load(p.bias + VF32_COUNT)};
    vsum_reorder(bias);
    for (size_t y = 0; y < p.height; y++)
        for (size_t x = 0; x < p.width; x++) {
            const uint8_t *pixel =
                opaque(p.input + lite_step(y, p.input_steps[0]) + lite_step(x, p.input_steps[1]));
            vsum sums[2] = {bias[0], bias[1]};
            LITE_UNROLL
            for (int t = 0; t < USUAL_TAPS; t += 2)
                add_taps(sums, pixel, taps + t, weights + t, t + 1 < USUAL_TAPS);
            vsum_reorder(sums);
            store_levels(p.result + lite_step(y, p.result_steps[0]) +
                             lite_step(x, p.result_steps[1]),
                         sums, p.multipliers, p.cols, &how);
        }
}

/* Several pixels share each load of the weights. Those past the row's end repeat its last. */
static void multiply_any(const lite_qproduct *p) {
    enum { PIXELS = 4 };
    const vwords *weights = (const vwords *)p->weights;
    vsum bias[2] = {vsum_load(p->bias), vsum_load(p->bias + VF32_COUNT)};
    vsum_reorder(bias);
    for (size_t y = 0; y < p->height; y++)
        for (size_t first = 0; first < p->width; first += PIXELS) {
            const uint8_t *pixels[PIXELS];
            uint8_t *results[PIXELS];
            vsum sums[PIXELS][2], ordered[PIXELS][2];
            LITE_UNROLL
            for (int i = 0; i < PIXELS; i++) {
                const size_t x = lite_min(first + (size_t)i, p->width - 1);
                pixels[i] =
                    p->input + lite_step(y, p->input_steps[0]) + lite_step(x, p->input_steps[1]);
                results[i] =
                    p->result + lite_step(y, p->result_steps[0]) + lite_step(x, p->result_steps[1]);
                sums[i][0] = bias[0], sums[i][1] = bias[1];
            }
            size_t t = 0;
            for (; t + 1 < p->run_count; t += 2) {
                LITE_UNROLL
                for (int i = 0; i < PIXELS; i++)
                    add_taps(sums[i], pixels[i], p->runs + t, weights + t, true);
            }
            LITE_UNROLL
            for (int i = 0; i < PIXELS; i++) {
                if (t < p->run_count) add_taps(sums[i], pixels[i], p->runs + t, weights + t, false);
                vsum_reorder(sums[i]);
                ordered[i][0] = sums[i][0], ordered[i][1] = sums[i][1];
            }
            store_pixels(p, results, lite_min(PIXELS, p->width - first), (vsum *)ordered, 2);
        }
}

static void multiply(const lite_qproduct *p) {
    if (p->run_count == USUAL_TAPS && p->outcome == LITE_TO_LEVELS)
        multiply_usual(p);
    else
        multiply_any(p);
}

static void stage(uint8_t *dst, const uint8_t *src, size_t pixels, ptrdiff_t stride,
                  size_t channels, lite_levels levels) {
    stage_pixels(sizeof(int16_t), dst, src, pixels, stride, channels, levels);
}

static const lite_qproduct_functions functions = {LEVEL_COUNT,         sizeof(int16_t), 1,       1,
                                                  .speed = VF32_COUNT, stage,           multiply};

const lite_kernel LITE_FOR_ISA(lite_qdepthwise_kernels)[] = {
    LITE_KERNEL("qdepthwise", "qdepthwise", "int8", "NHWC", &functions),
    {{0}},
};
