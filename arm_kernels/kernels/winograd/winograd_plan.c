/* Chooses the size of the squares by a model of their cost, and packs the weights for it. */
#include "kernels/winograd/winograd.h"

#include <float.h>

enum {
    USUAL_L2_BYTES = 512 << 10, /* for the choice of squares, which must not depend on the cores */
    LEAST_BATCHED = 24,         /* with fewer squares, products would wait for their weights */
    MOST_STORED_WEIGHTS = 1 << 20,
    WIDEST_PANEL = 80,
    /* The transforms of inputs, weights and sums enlarge them at most 225, 49 and 256 times. */
    MOST_GROWTH = 1 << 22,
    MOST_HALF_WEIGHT_GROWTH = 23,
};

/* Costs, in the time of one multiply-add of vectors. */
enum {
    PRODUCT_OVERHEAD = 4,   /* for each vector of sums */
    TRANSFORM_COST = 6,     /* for each point of a vector of channels, into or out of a product */
    STORED_WEIGHT_COST = 3, /* for each vector of weights that a batch meets */
    TRANSFORMED_WEIGHT_COST = 4,
    WIDE_STORE_COST = 2, /* more, for vectors that take two turns to store */
    /* In a model, large weights come from beyond L2, and products hide only some of that. */
    FETCHED_BYTES_PER_COST = 4,
    FREELY_FETCHED_BYTES = 256 << 10,
};

static bool every_window_meets_image(const lite_window_axis *axis) {
    return axis->pad_before < axis->size && lite_window_position(axis, axis->out - 1, 0) < axis->in;
}

static bool applies(const lite_gemm *g) {
    const lite_window *window = &g->window;
    return lite_window_suits_squares(window) && window->depth.stride == 1 &&
           every_window_meets_image(&window->depth) && every_window_meets_image(&window->height) &&
           every_window_meets_image(&window->width) && g->groups == 1 && !g->is_planar &&
           !g->panels.is_narrow && !g->panels.is_grouped;
}

static double stored_weights(const lite_winograd *w) {
    return (double)w->squares.points * (double)w->gemm.inputs * (double)w->gemm.panels.slots;
}

/* A batch's transformed values stay in L2. */
static void cut_batches(lite_winograd *w, size_t l2_bytes) {
    const lite_gemm *g = &w->gemm;
    const size_t row = lite_round_up(lite_max(g->inputs, g->outputs), w->kernel->lanes);
    const size_t width = g->panels.element_bytes;
    const size_t fitting = l2_bytes / 4 / width / row / w->squares.points;
    const lite_cut even =
        lite_cut_evenly(g->images * w->squares.count, lite_max(fitting, LEAST_BATCHED),
                        g->panels.kernel->tile_rows);
    w->batches = lite_cut_by(even.total, lite_min(even.size, LITE_WINOGRAD_MOST_BATCHED));
    w->point_elements = lite_point_bytes(w->batches.size * row * width) / width;
}

static void plan_for(lite_winograd *w, const lite_winograd_functions *kernel, bool may_store) {
    w->kernel = kernel;
    w->squares = lite_squares_over(&w->gemm.window, kernel->side);
    w->stores_weights = may_store && stored_weights(w) <= MOST_STORED_WEIGHTS;
    cut_batches(w, USUAL_L2_BYTES);
}

static double sum_vectors(const lite_gemm *g) {
    return (double)g->panels.slots / (double)g->panels.kernel->lanes;
}

static lite_workload by_squares(const lite_winograd *w) {
    const lite_gemm *g = &w->gemm;
    const size_t lanes = w->kernel->lanes;
    const size_t slices = w->stores_weights ? 1 : lite_divide_up(g->inputs, LITE_WINOGRAD_SLICE);
    const size_t transforms = lite_divide_up(g->inputs, lanes) + lite_divide_up(g->outputs, lanes);
    const bool is_wide = lanes * sizeof(float) == LITE_CACHE_LINE;
    const int weight_cost = w->stores_weights ? STORED_WEIGHT_COST
                                              : TRANSFORMED_WEIGHT_COST + is_wide * WIDE_STORE_COST;
    return (lite_workload){.products = (double)w->squares.points,
                           .rows = (double)w->batches.total,
                           .weights = (double)g->inputs * sum_vectors(g),
                           .row_cost = PRODUCT_OVERHEAD * (double)slices * sum_vectors(g) +
                                       TRANSFORM_COST * (double)transforms,
                           .weight_cost = (double)w->batches.count * weight_cost};
}

/* Padding costs the direct product nothing. */
static double taps_on_image(const lite_window_axis *axis) {
    return 2 * (double)axis->out + (double)lite_length(axis->interior);
}

static lite_workload directly(const lite_gemm *g) {
    return (lite_workload){.products = 1,
                           .rows = (double)g->images * taps_on_image(&g->window.height) *
                                   taps_on_image(&g->window.width),
                           .weights = (double)g->inputs * sum_vectors(g),
                           .weight_cost = 9 * STORED_WEIGHT_COST};
}

/* Halves are priced as floats, or they would give up the memory that they save. */
static double fetching_cost(const lite_gemm *g, size_t matrices) {
    const double elements = (double)matrices * (double)g->inputs * (double)g->panels.slots;
    return fmax(elements * sizeof(float) - FREELY_FETCHED_BYTES, 0) / FETCHED_BYTES_PER_COST;
}

bool lite_winograd_choose(lite_program_step *step, const lite_context *context) {
    lite_winograd *w = step->state, candidate = *w;
    const lite_gemm *g = &w->gemm;
    if (!lite_is_constant(step, GEMM_WEIGHTS, GEMM_SCALES) || !applies(g)) return false;
    if (step->example) { /* at other lengths, the weights keep the form that they were packed in */
        const lite_winograd *example = step->example->state;
        if (example->kernel) plan_for(w, example->kernel, example->stores_weights);
        step->kernel = step->example->kernel;
        return w->kernel;
    }
    double least = lite_cost(directly(g)) + fetching_cost(g, 9);
    lite_kernel_cursor cursor = lite_kernels_for(step, context);
    const lite_kernel *kernel =
        lite_kernel_next_for(&cursor, "winograd", lite_min(g->inputs, g->outputs));
    for (const size_t isa = cursor.isa; kernel && cursor.isa == isa;
         kernel = lite_kernel_next(&cursor, "winograd")) {
        if (lite_min(g->inputs, g->outputs) < kernel->lanes) break;
        for (int may_store = false; may_store <= true; may_store++) {
            plan_for(&candidate, kernel->functions, may_store);
            const double cost =
                lite_cost(by_squares(&candidate)) +
                fetching_cost(g, candidate.stores_weights ? candidate.squares.points : 9);
            if (cost >= least) continue;
            least = cost;
            *w = candidate;
            step->kernel = kernel->info.name;
        }
    }
    return w->kernel;
}

/* Packed weights are nine matrices of taps, any of points, and the largest tap. */
static size_t packed_matrices(const lite_winograd *w) {
    return 9 + (w->stores_weights ? w->squares.points : 0);
}

static void pack_panel(const lite_program_step *step, uint8_t *const *data, size_t panel,
                       uint8_t *whole) {
    const lite_winograd *w = step->state;
    const lite_panels *panels = &w->gemm.panels;
    const size_t inputs = w->gemm.inputs, slot = lite_panel_slot(panels, panel);
    const size_t width = lite_panel_slot(panels, panel + 1) - slot, matrix = inputs * panels->slots;
    const size_t bytes = panels->element_bytes;
    float *largest_tap = (float *)(whole + packed_matrices(w) * matrix * bytes);
    for (size_t input = 0; input < inputs; input += LITE_WINOGRAD_SLICE) {
        lite_panel_source source = lite_gemm_source(&w->gemm, data);
        source.b += lite_offset(input, source.inner.stride);
        source.inner.count = lite_min(LITE_WINOGRAD_SLICE, inputs - input);
        const size_t offset = slot * inputs + input * width, count = source.inner.count * width;
        uint8_t *taps = whole + 9 * offset * bytes;
        lite_pack_panels(panels, panel, panel + 1, source, taps);
        const float largest = w->kernel->find_largest(taps, 9 * count);
        if (isnan(largest) || largest > *largest_tap) *largest_tap = largest;
        for (size_t column = 0; w->stores_weights && column < w->squares.reach; column++)
            w->kernel->transform_weights(
                whole + ((9 + column * w->squares.reach) * matrix + offset) * bytes, matrix, taps,
                count, column);
    }
}

/* For halves, such a bound would rule out nearly all inputs, so runs watch for overflow. */
static float input_limit(size_t inputs, float largest_tap, bool has_halves) {
    if (has_halves)
        return largest_tap <= LITE_LARGEST_HALF / MOST_HALF_WEIGHT_GROWTH ? LITE_LARGEST_HALF : -1;
    const double growth = MOST_GROWTH * (1 + (double)inputs * largest_tap);
    return growth <= FLT_MAX ? (float)(FLT_MAX / growth) : -1;
}

lite_status lite_winograd_prepare(lite_program_step *step, const lite_context *context) {
    lite_winograd *w = step->state;
    lite_gemm *g = &w->gemm;
    if (stored_weights(w) > (double)(PTRDIFF_MAX / 32)) return lite_no_memory();
    const size_t points = w->squares.points, matrix = g->inputs * g->panels.slots;
    const size_t bytes = g->panels.element_bytes, all_bytes = packed_matrices(w) * matrix * bytes;
    g->packing = (lite_packing){.weights = GEMM_WEIGHTS,
                                .companion = GEMM_SCALES,
                                .bytes = all_bytes + sizeof(float),
                                .parts = g->panels.count,
                                .pack = pack_panel};
    const uintptr_t form[] = {(uintptr_t)g->panels.kernel, g->inputs, g->outputs,
                              packed_matrices(w)};
    const lite_status status = lite_packing_prepare(&g->packing, step, form, sizeof form);
    if (status) return status;
    w->taps = g->packing.constant;
    w->weights = w->taps + 9 * matrix * bytes;
    w->input_limit =
        input_limit(g->inputs, *(const float *)(w->taps + all_bytes), lite_writes_halves(step));

    const lite_caches caches = lite_context_caches(context);
    cut_batches(w, caches.l2_bytes);
    w->sweep_panels =
        lite_max(caches.l1_bytes * 5 / 8 / bytes / g->inputs / g->panels.panel_slots, 1);
    size_t elements = (points + 1) * w->point_elements;
    assert(g->panels.kernel->panel_cols + g->panels.kernel->lanes <= WIDEST_PANEL);
    if (!w->stores_weights)
        elements +=
            (w->squares.reach * LITE_WINOGRAD_SLICE + points * w->batches.size) * WIDEST_PANEL;
    step->worker_scratch = elements * bytes;
    step->work = lite_gemm_work(g) / 3;
    return LITE_OK;
}
