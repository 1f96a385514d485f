/* Property tests that need no Python, so that every kernel is checked on the device itself. */
#include "runtime/context.h"
#include "runtime/registry.h"
#include "tools/lite_test/cases.h"

#include <stdio.h>
#include <string.h>

enum { MAX_RANK = 5, MAX_KERNELS = 256 };

/* A view that touches the first and the last byte of its memory. */
typedef struct {
    ptrdiff_t strides[MAX_RANK];
    size_t origin, bytes;
} placement;

static size_t pick(uint64_t *random, const size_t *choices, size_t count) {
    return choices[random_below(random, count)];
}

/* Mostly dense, as those are the views that reach the vector kernels. */
static placement random_placement(uint64_t *random, int rank, const size_t *shape, size_t width,
                                  bool shuffles, bool broadcasts) {
    int order[MAX_RANK] = {0, 1, 2, 3, 4};
    for (int i = rank - 1; shuffles && i > 0; i--) {
        const int j = (int)random_below(random, (size_t)i + 1), axis = order[i];
        order[i] = order[j];
        order[j] = axis;
    }
    placement view = {.bytes = width};
    size_t stride = width;
    for (int i = rank - 1; i >= 0; i--) {
        const int axis = order[i];
        if (broadcasts && one_in(random, 30)) continue;
        if (one_in(random, 10)) stride += width * (1 + random_below(random, 3));
        /* Power-of-two strides are staged through buffers. */
        if (i == rank - 2 && stride < 4096 && shape[axis] <= 200 && rank == 2 && one_in(random, 4))
            stride = 4096;
        const bool backwards = one_in(random, 10);
        view.strides[axis] = backwards ? -(ptrdiff_t)stride : (ptrdiff_t)stride;
        view.origin += backwards ? (shape[axis] - 1) * stride : 0;
        view.bytes += (shape[axis] - 1) * stride;
        stride *= shape[axis];
    }
    return view;
}

typedef struct {
    uint8_t *src, *dst, *expected; /* each at its view's first element */
    array_pair whole;              /* the gaps in the destination must stay as they were */
} operands;

static operands make_operands(random_case *c, placement from, placement to) {
    const bool at_end = one_in(c->random, 2);
    uint8_t *src = new_buffer(&c->pool, from.bytes, at_end);
    uint8_t *dst = new_buffer(&c->pool, to.bytes, at_end);
    fill_random_bytes(src, from.bytes, c->random);
    fill_random_bytes(dst, to.bytes, c->random);
    uint8_t *expected = memcpy(new_buffer(&c->pool, to.bytes, false), dst, to.bytes);
    return (operands){src + from.origin,
                      dst + to.origin,
                      expected + to.origin,
                      {expected, dst, to.bytes, 1, LITE_UINT8}};
}

static comparison check_view(random_case *c, lite_copy_desc *view, placement from, placement to) {
    view->src_strides = from.strides;
    view->dst_strides = to.strides;
    const operands o = make_operands(c, from, to);
    reference_copy(view, o.src, o.expected);
    lite_copy_plan *plan;
    require_ok(lite_copy_plan_create(c->context, view, &plan));
    uint8_t *whole = o.dst - to.origin;
    const uint8_t *before = memcpy(new_buffer(&c->pool, to.bytes, false), whole, to.bytes);
    const size_t odds = one_in(c->random, 10) ? 1 : 20;
    uint32_t candidate = 0;
    comparison check;
    do { /* the first guess, and all other candidates or a sample of them */
        memcpy(whole, before, to.bytes);
        require_ok(lite_copy_run_candidate(c->context, plan, candidate, o.src, o.dst));
        check = compare_bits(&o.whole);
        if (check.mismatches) break;
        do candidate = lite_copy_next_candidate(c->context, plan, candidate);
        while (candidate && !one_in(c->random, odds));
    } while (candidate);
    char schedule[LITE_PLAN_TEXT_BYTES];
    c->kernel = lite_copy_describe(c->context, plan, candidate, schedule);
    if (check.mismatches) fprintf(stderr, "by the schedule %s:\n", schedule);
    lite_copy_plan_free(plan);
    return check;
}

static comparison check_copy(random_case *c) {
    static const size_t widths[] = {1, 1, 1, 2, 2, 4, 4, 4, 8, 8, 3, 6, 12, 16, 24, 48, 100};
    static const size_t ranks[] = {0, 1, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4, 5};
    static const size_t longest[MAX_RANK + 1] = {1, 3000, 300, 40, 16, 9};
    uint64_t *random = c->random;
    const size_t width = pick(random, widths, LITE_COUNT(widths));
    const int rank = (int)pick(random, ranks, LITE_COUNT(ranks));
    size_t shape[MAX_RANK], written[MAX_RANK];
    for (int i = 0; i < rank; i++)
        written[i] = shape[i] = 1 + random_below(random, one_in(random, 3) ? 8 : longest[rank]);
    /* Whole cache lines each way have kernels of their own. */
    for (int i = 0, is_round = rank == 2 && one_in(random, 3); is_round && i < rank; i++)
        written[i] = shape[i] = lite_round_up(shape[i], width < 4 ? 64 / width : 16);
    const size_t padding = rank && one_in(random, 8) ? 8 - shape[rank - 1] % 8 : 0;
    if (padding) written[rank - 1] += padding;
    const placement from = random_placement(random, rank, shape, width, true, true);
    const placement to = random_placement(random, rank, written, width, one_in(random, 4), false);
    return check_view(c, &(lite_copy_desc){rank, shape, NULL, NULL, width, padding}, from, to);
}

/* 2 to 16 slots in a pixel, not all of which need have a plane. */
static comparison check_few_channels(random_case *c) {
    uint64_t *random = c->random;
    const size_t width = (size_t)1 << random_below(random, 4);
    const size_t slots = 2 + random_below(random, one_in(random, 4) ? 15 : 7),
                 pixels = lite_round_up(1 + random_below(random, 900), one_in(random, 3) ? 64 : 1);
    const size_t live = one_in(random, 3) ? 1 + random_below(random, slots) : slots;
    const size_t shape[2] = {pixels, live};
    const bool to_pixels = one_in(random, 2);
    const placement planar = {
        {(ptrdiff_t)width, (ptrdiff_t)(pixels * width)}, 0, live * pixels * width};
    const placement packed = {{(ptrdiff_t)(slots * width), (ptrdiff_t)width},
                              0,
                              ((pixels - 1) * slots + (to_pixels ? slots : live)) * width};
    lite_copy_desc view = {2, shape, NULL, NULL, width, to_pixels ? slots - live : 0};
    return check_view(c, &view, to_pixels ? planar : packed, to_pixels ? packed : planar);
}

const char *kernel_for(const lite_context *context, const char *operation) {
    return lite_kernel_next(&(lite_kernel_cursor){.isa = context->isa}, operation)->info.name;
}

static comparison check_image(random_case *c) {
    uint64_t *random = c->random;
    static const size_t channel_counts[] = {1, 3, 3, 4};
    lite_image_desc image = {.shape = {1 + random_below(random, 2), 1 + random_below(random, 6),
                                       1 + random_below(random, 400),
                                       pick(random, channel_counts, 4)}};
    image.swap_rb = image.shape[3] >= 3 && one_in(random, 2);
    fill_random_floats((uint8_t *)image.gain, 4, random);
    fill_random_floats((uint8_t *)image.offset, 4, random);
    const placement from = random_placement(random, 4, image.shape, 1, one_in(random, 4), true);
    const placement to =
        random_placement(random, 4, image.shape, sizeof(float), one_in(random, 2), false);
    memcpy(image.src_strides, from.strides, sizeof image.src_strides);
    memcpy(image.dst_strides, to.strides, sizeof image.dst_strides);

    const operands o = make_operands(c, from, to);
    require_ok(lite_image_to_tensor(c->context, &image, o.src, o.dst));
    reference_image_to_tensor(&image, o.src, o.expected);
    c->kernel = kernel_for(c->context, "image_to_tensor");
    return compare_bits(&o.whole);
}

static comparison check_any(random_case *c) {
    if (one_in(c->random, 3)) return check_random_step(c);
    if (one_in(c->random, 10)) return check_image(c);
    if (one_in(c->random, 10)) return check_random_frame(c);
    return one_in(c->random, 3) ? check_few_channels(c) : check_copy(c);
}

void run_random_cases(const settings *options, report *out) {
    lite_context *contexts[3]; /* plain; threaded; threaded and streaming */
    require_ok(lite_context_create(&contexts[0]));
    for (int i = 1; i < 3; i++) {
        contexts[i] = make_context(&options->timing, i + 1);
        lite_context_tuning(contexts[i])->parallel_floor = 0;
    }
    lite_context_tuning(contexts[2])->stream_floor = 0;
    for (int i = 0; i < 3; i++) lite_context_tuning(contexts[i])->search_floor = 0;
    uint64_t random = (uint64_t)options->seed;
    size_t runs_by_kernel[MAX_KERNELS] = {0};
    for (; (int64_t)out->runs < options->random_cases; out->runs++) {
        random_case c = {contexts[out->runs % 3], &random};
        const comparison check = check_any(&c);
        report_check(out, &check);
        if (check.mismatches)
            fprintf(stderr, "random case %zu FAILED in %s: %zu mismatches\n", out->runs, c.kernel,
                    check.mismatches);
        for (size_t i = 0; i < MAX_KERNELS && lite_kernel_at(i); i++)
            runs_by_kernel[i] += !strcmp(lite_kernel_at(i)->name, c.kernel);
        free_buffers(&c.pool);
    }
    for (int i = 0; i < 3; i++) lite_context_free(contexts[i]);
    for (size_t i = 0; !out->json && i < MAX_KERNELS && lite_kernel_at(i); i++)
        printf("%-26s %zu runs\n", lite_kernel_at(i)->name, runs_by_kernel[i]);
}
