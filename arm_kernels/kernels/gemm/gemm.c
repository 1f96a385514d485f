#include "kernels/gemm/gemm.h"

enum {
    /* It decides the order of sums, so it is the same for every cache. */
    SLICE_DEPTH = 512,
    MAX_SWEPT_PIXELS = 240,
    MAX_BLOCK_PIXELS = 4096,
    /* Fewer would leave tiles low: along a line, and down the columns beside the padding. */
    LEAST_PIXELS = 24,
    LEAST_LINES = 6,
    LEAST_OWN_PIXELS = 48, /* whose products hide the fetching of the weights */
    TASKS_PER_THREAD = 4,
    MULTIPLIES_PER_BYTE = 2,
    ROWS_PER_FETCH = 3, /* reading the weights takes as long as their products with so many rows */
};

/* Only x86 widens panels of halves ahead, and only as many as stay in L2. */
#if defined(__x86_64__)
enum { MOST_ROOM_BYTES = 512 << 10 };
#else
enum { MOST_ROOM_BYTES = 0 };
#endif

enum { SWEEP_AXIS = 1, BLOCK_AXIS }; /* of the search */

/* ---- Where things are ---- */

void lite_gemm_set_batch(lite_gemm *g, lite_view views[LITE_GEMM_VIEWS], int rank) {
    views[LITE_RESULT].rank = rank;
    lite_loops_init(&g->batch, views, LITE_GEMM_VIEWS);
}

void lite_gemm_merge_pixels(lite_gemm *g, lite_view views[LITE_GEMM_VIEWS], int rank) {
    lite_gemm_set_batch(g, views, rank);
    g->window = lite_window_over_line(g->batch.shape[0]);
    g->window.height = lite_window_over_line(g->batch.shape[1]).width;
    for (int v = 0; v < LITE_GEMM_VIEWS; v++) {
        g->strides[v][LITE_WIDTH] = g->batch.strides[v][0];
        g->strides[v][LITE_HEIGHT] = g->batch.strides[v][1];
    }
    g->batch.shape[0] = g->batch.shape[1] = 1;
}

lite_gemm_problem lite_gemm_locate(const lite_gemm *g, uint8_t *const *data, size_t image,
                                   size_t group) {
    const size_t depth = (size_t)g->window.depth.out;
    lite_gemm_problem problem = {.z = (ptrdiff_t)(image % depth)};
    lite_loops_seek(&g->batch, 0, image / depth, data, problem.data);
    for (int v = 0; group && v < LITE_GEMM_VIEWS; v++)
        if (problem.data[v]) problem.data[v] += lite_offset(group, g->group_strides[v]);
    return problem;
}

/* ---- Packing B ---- */

lite_panel_source lite_gemm_source(const lite_gemm *g, uint8_t *const *data) {
    const lite_source_axis taps = {g->window.taps, g->b_strides.tap};
    const lite_source_axis inputs = {g->inputs, g->b_strides.input};
    return (lite_panel_source){.b = data[GEMM_WEIGHTS],
                               .cols = {g->outputs, g->b_strides.output},
                               .outer = g->is_planar ? inputs : taps,
                               .inner = g->is_planar ? taps : inputs,
                               .scales = (const float *)data[GEMM_SCALES]};
}

/* In bytes. Packed, B is [group][slice of K][panel][k][slot]. */
static size_t packed_offset(const lite_gemm *g, size_t group, size_t first_k, size_t panel) {
    const size_t depth = lite_min(g->slices.size, g->k - first_k);
    return ((group * g->k + first_k) * g->panels.slots +
            depth * lite_panel_slot(&g->panels, panel)) *
           g->panels.element_bytes;
}

static void pack_slice(const lite_gemm *g, const lite_gemm_problem *problem, size_t first_k,
                       size_t first_panel, size_t end_panel, uint8_t *packed) {
    lite_panel_source source = lite_gemm_source(g, problem->data);
    if (g->slices.count > 1) {
        assert(source.outer.count == 1);
        source.b += lite_offset(first_k, source.inner.stride);
        source.inner.count = lite_min(g->slices.size, g->k - first_k);
    }
    lite_pack_panels(&g->panels, first_panel, end_panel, source, packed);
}

static void pack_part(const lite_program_step *step, uint8_t *const *data, size_t part,
                      uint8_t *whole) {
    const lite_gemm *g = step->state;
    const size_t panel = part % g->panels.count, slice = part / g->panels.count;
    const size_t first_k = slice % g->slices.count * g->slices.size,
                 group = slice / g->slices.count;
    const lite_gemm_problem problem = lite_gemm_locate(g, data, 0, group);
    pack_slice(g, &problem, first_k, panel, panel + 1,
               whole + packed_offset(g, group, first_k, panel));
}

/* ---- Running ---- */

/* Spreads the prefetching of as many weights as a sweep has over the products before it. */
static void prefetch_next(const lite_gemm *g, lite_sweep *s) {
    const size_t slots =
        lite_panel_slot(&g->panels, s->end_panel) - lite_panel_slot(&g->panels, s->first_panel);
    s->fetch = (uintptr_t)(s->b + slots * (s->end_k - s->first_k) * g->panels.element_bytes);
    s->fetch_step = lite_fetch_step(&g->panels, lite_length(s->lines) * lite_length(s->pixels));
}

static void multiply_block(const lite_call *call, const lite_block *block, uint8_t *scratch) {
    const lite_gemm *g = call->step->state;
    const lite_gemm_problem problem = lite_gemm_locate(g, call->data, block->image, block->group);
    lite_sweep s = {g, &problem, block->lines, block->pixels, .spans = (lite_span *)scratch};
    const size_t sweep = g->sweep_panels[call->candidate.on[SWEEP_AXIS]];
    for (; s.first_k < g->k; s.first_k = s.end_k) {
        s.end_k = lite_min(s.first_k + g->slices.size, g->k);
        for (s.end_panel = block->first_panel; s.end_panel < block->end_panel;) {
            s.first_panel = s.end_panel;
            s.end_panel = lite_min(s.first_panel + sweep, block->end_panel);
            if (g->packing.parts) {
                s.b = lite_packed(&g->packing, call) +
                      packed_offset(g, block->group, s.first_k, s.first_panel);
                prefetch_next(g, &s);
            } else {
                pack_slice(g, &problem, s.first_k, s.first_panel, s.end_panel,
                           scratch + g->span_bytes + g->room_bytes);
                s.b = scratch + g->span_bytes + g->room_bytes;
                s.fetch = (uintptr_t)s.b;
            }
            lite_multiply_sweep(&s);
        }
    }
}

/* Into blocks of about `pixels`, each with all the panels. */
static lite_division cut_images(const lite_gemm *g, size_t pixels) {
    const size_t height = (size_t)g->window.height.out, width = (size_t)g->window.width.out;
    const size_t across = lite_max(pixels / lite_min(height, LEAST_LINES), LEAST_PIXELS);
    lite_division d = {g->images, g->groups, .panels = lite_cut_into(g->panels.count, 1)};
    d.pixels = lite_cut_evenly(width, across, g->panels.kernel->tile_rows);
    d.lines = lite_cut_evenly(height, lite_divide_up(pixels, d.pixels.size), 1);
    return d;
}

static size_t image_pixels(const lite_gemm *g) {
    return (size_t)g->window.height.out * (size_t)g->window.width.out;
}

/* A thread that keeps its pixels from layer to layer finds them in its own cache. But it then reads
 * all the weights, so with few pixels the threads share out the panels first. */
static lite_division divide(const lite_gemm *g, size_t block_pixels, size_t tasks, size_t threads) {
    lite_division d = cut_images(g, block_pixels);
    if (lite_block_count(&d) >= tasks) return d;
    const size_t pixels = image_pixels(g), problems = g->images * g->groups;
    const size_t panel_parts = pixels < g->outputs * g->window.taps ? g->panels.count : 1;
    size_t parts = lite_divide_up(tasks, problems * panel_parts);
    if (problems < threads && pixels >= threads * LEAST_OWN_PIXELS)
        parts = lite_round_up(lite_max(parts, lite_block_count(&d)), threads);
    if (parts * problems > lite_block_count(&d))
        d = cut_images(
            g, lite_min(lite_max(lite_divide_up(pixels, parts), LEAST_PIXELS), block_pixels));
    d.panels = lite_cut_into(g->panels.count, lite_divide_up(tasks, lite_block_count(&d)));
    return d;
}

lite_status lite_gemm_run(const lite_call *call) {
    const lite_gemm *g = call->step->state;
    lite_pack_unless_constant(&g->packing, call);
    const size_t tasks = lite_min(lite_job_tasks(call->job, call->step->work),
                                  TASKS_PER_THREAD * (size_t)call->job->threads);
    const lite_division d = divide(g, g->block_pixels[call->candidate.on[BLOCK_AXIS]], tasks,
                                   (size_t)call->job->threads);
    lite_compute_blocks(call, &d, multiply_block);
    return LITE_OK;
}

void lite_gemm_run_area(const lite_call *call, const lite_area *area, uint8_t *scratch) {
    const lite_gemm *g = call->step->state;
    lite_block block = {area->image, .end_panel = g->panels.count, area->lines, area->pixels};
    for (; block.group < g->groups; block.group++) multiply_block(call, &block, scratch);
}

/* ---- Planning ---- */

static bool has_adjacent_lines(const lite_gemm *g) {
    const lite_window *w = &g->window;
    bool is_even = w->width.out > 1 && w->height.stride == 1 && w->width.stride == 1;
    for (int v = 0; v < LITE_GEMM_VIEWS; v++)
        is_even &= g->strides[v][LITE_HEIGHT] == w->width.out * g->strides[v][LITE_WIDTH];
    return is_even;
}

static lite_status check_halves(const lite_gemm *g, const lite_program_step *step) {
    if (lite_writes_halves(step) && lite_has_view(step, GEMM_SCALES))
        return lite_refuse_view(step, GEMM_SCALES, "cannot go with a float16 result");
    if (lite_widens_weights(step, GEMM_WEIGHTS) &&
        !(g->shares_b && lite_is_constant(step, GEMM_WEIGHTS, GEMM_SCALES)))
        return lite_refuse_widening(step, GEMM_WEIGHTS);
    return LITE_OK;
}

/* Small groups become the panels of one product, whose tiles then use whole cache lines. */
static void join_groups(lite_gemm *g) {
    if (g->panels.count > 1 || g->panels.is_narrow ||
        g->group_strides[GEMM_WEIGHTS] != lite_offset(g->outputs, g->b_strides.output))
        return;
    lite_group_panels(&g->panels, g->groups, g->group_strides[LITE_INPUT]);
    g->outputs *= g->groups;
    g->groups = 1;
}

lite_status lite_gemm_init(lite_gemm *g, const lite_program_step *step,
                           const lite_context *context) {
    const lite_kernel_cursor kernels = lite_kernels_for(step, context);
    const size_t element_bytes = step->views[LITE_INPUT].element_bytes;
    g->images = lite_loops_count(&g->batch, 0) * (size_t)g->window.depth.out;
    g->k = g->window.taps * g->inputs;
    g->is_planar = g->inputs > 1 && g->channel_stride != (ptrdiff_t)element_bytes;
    g->is_one_span = lite_window_is_pointwise(&g->window) && !g->is_planar;
    g->joins_lines = g->is_one_span && has_adjacent_lines(g);
    const size_t tap_depth = g->is_planar ? 1 : g->inputs;
    g->joins_taps = g->window.width.dilation == 1 &&
                    g->strides[LITE_INPUT][LITE_WIDTH] == (ptrdiff_t)(tap_depth * element_bytes);
    const size_t joined = g->joins_taps ? (size_t)g->window.width.size : 1;
    const bool is_packed_at_load = g->shares_b && lite_is_constant(step, GEMM_WEIGHTS, GEMM_SCALES);
    const lite_matrix_form form = {g->k, g->outputs, tap_depth * joined,
                                   .has_quads = is_packed_at_load && tap_depth % 4 == 0 &&
                                                !lite_has_view(step, GEMM_ROW_BIAS)};
    lite_panels_init(&g->panels, form, kernels);
    if (g->groups > 1) join_groups(g);
    assert(g->panels.element_bytes == element_bytes);
    lite_finisher_init(&g->finisher, &g->epilogue, kernels);
    return check_halves(g, step);
}

static size_t panels_within(const lite_gemm *g, size_t bytes) {
    const size_t fitting = bytes / g->panels.element_bytes / g->panels.panel_slots / g->slices.size;
    return lite_min(lite_max(fitting, 1), g->panels.count);
}

static size_t pixels_within(const lite_gemm *g, size_t bytes, size_t most) {
    if (g->panels.count == 1 && g->groups == 1) return MAX_BLOCK_PIXELS; /* none is read twice */
    /* Neighbouring windows overlap, so a result brings in about one stride of the image. */
    const lite_window_axis *h = &g->window.height, *w = &g->window.width;
    const size_t fresh_taps =
        lite_min((size_t)h->stride, (size_t)h->size) * lite_min((size_t)w->stride, (size_t)w->size);
    const size_t inputs = g->inputs * (g->panels.is_grouped ? g->panels.count : 1);
    const size_t depth = g->slices.count > 1 ? g->slices.size : fresh_taps * inputs;
    return lite_min(lite_max(bytes / g->panels.element_bytes / depth, LEAST_PIXELS), most);
}

/* At first guess a sweep's panels stay in L1 while a block's rows pass, and those in L2 for all the
 * sweeps. The others keep the panels in L2, and have longer blocks. */
static void choose_blocks(lite_gemm *g, lite_caches caches) {
    /* Between slices the sums wait in the result, where halves would round them. */
    const bool may_slice =
        g->is_one_span && !g->panels.is_narrow && g->panels.element_bytes == sizeof(float);
    g->slices = lite_cut_evenly(g->k, may_slice ? SLICE_DEPTH : g->k, 16);
    g->sweep_panels[0] = panels_within(g, caches.l1_bytes * 5 / 8);
    g->sweep_panels[1] = panels_within(g, caches.l2_bytes / 6);
    const size_t most = lite_window_is_pointwise(&g->window) ? MAX_SWEPT_PIXELS : MAX_BLOCK_PIXELS;
    g->block_pixels[0] = pixels_within(g, caches.l2_bytes * 3 / 8, most);
    g->block_pixels[1] = pixels_within(g, caches.l2_bytes / 2, MAX_BLOCK_PIXELS);
}

/* For weights that are packed whole, as the others' scratch holds one sweep of the first guess. */
static void offer_blocks(lite_program_step *step) {
    lite_gemm *g = step->state;
    if (image_pixels(g) == 1) /* it uses no weight twice */
        g->sweep_panels[0] = g->sweep_panels[1] = g->panels.count;
    step->alternatives[SWEEP_AXIS] = g->sweep_panels[1] > g->sweep_panels[0];
    step->alternatives[BLOCK_AXIS] =
        lite_min(g->block_pixels[1], image_pixels(g)) > g->block_pixels[0];
}

size_t lite_gemm_work(const lite_gemm *g) {
    const size_t rows = g->images * image_pixels(g) + ROWS_PER_FETCH;
    return lite_capped_product(rows * g->groups * g->outputs,
                               g->k / MULTIPLIES_PER_BYTE + g->panels.element_bytes);
}

/* Whether to pack all of B ahead, rather than again for each block that uses it. */
static bool packs_whole(const lite_gemm *g, const lite_program_step *step) {
    const lite_division d = cut_images(g, g->block_pixels[0]);
    const bool packing_is_cheap = g->b_strides.output == (ptrdiff_t)g->panels.element_bytes;
    return g->shares_b && (lite_is_constant(step, GEMM_WEIGHTS, GEMM_SCALES) ||
                           lite_block_count(&d) / g->groups > (packing_is_cheap ? 4 : 1));
}

lite_status lite_gemm_prepare(lite_program_step *step, const lite_context *context) {
    lite_gemm *g = step->state;
    const lite_panels *panels = &g->panels;
    const size_t bytes =
        lite_capped_product(g->groups * g->k, panels->slots * panels->element_bytes);
    if (bytes > PTRDIFF_MAX / 8) return lite_no_memory();
    choose_blocks(g, lite_context_caches(context));
    step->kernel = panels->kernel_name;
    step->work = lite_gemm_work(g);
    const size_t spans = g->is_planar ? g->k : g->window.taps;
    g->span_bytes = lite_round_up(spans * sizeof(lite_span), LITE_CACHE_LINE);
    const size_t room = g->sweep_panels[0] * panels->kernel->panel_cols * g->k * sizeof(float);
    g->room_bytes = lite_writes_halves(step) && room <= MOST_ROOM_BYTES ? room : 0;
    step->worker_scratch = g->span_bytes + g->room_bytes;
    if (!packs_whole(g, step)) {
        g->block_pixels[0] = g->block_pixels[1]; /* as each block packs them again */
        const size_t slots =
            lite_min((g->sweep_panels[0] + 1) * panels->panel_slots, panels->slots);
        step->worker_scratch += slots * g->slices.size * panels->element_bytes;
        return LITE_OK;
    }
    offer_blocks(step);
    g->packing = (lite_packing){.weights = GEMM_WEIGHTS,
                                .companion = GEMM_SCALES,
                                .bytes = bytes,
                                .parts = g->groups * g->slices.count * panels->count,
                                .pack = pack_part};
    const uintptr_t form[] = {
        (uintptr_t)panels->kernel, g->groups,    g->window.taps, g->inputs, g->outputs,
        panels->panel_cols,        g->is_planar, g->slices.size};
    return lite_packing_prepare(&g->packing, step, form, sizeof form);
}
