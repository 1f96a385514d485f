#include "program/pipeline.h"

#include "runtime/clock.h"
#include "runtime/overflow.h"

enum {
    /* With fewer, a product would load its weights for too few tiles. */
    LEAST_PIXELS = 24,
    /* A thread's part spans at least so many times what it computes again at its edge. */
    LEAST_SPAN_PER_OVERLAP = 8,
    COLUMN_UNIT = 4,
    RINGS_PER_L2 = 3, /* which also holds the weights, and the images at both ends */
};

/* ---- From results back to what they read ---- */

static const int64_t *axis_params(const lite_program_step *step, int axis) {
    return step->params + step->kind->functions->window_param + (axis - LITE_D) * LITE_AXIS_PARAMS;
}

static size_t input_length(const lite_program_step *step, int axis, size_t results) {
    const int64_t *p = axis_params(step, axis);
    const uint64_t length = (results - 1) * (uint64_t)p[LITE_AXIS_STRIDE] +
                            (uint64_t)((p[LITE_AXIS_SIZE] - 1) * p[LITE_AXIS_DILATION] + 1);
    const size_t all = step->views[LITE_INPUT].shape[axis];
    return length < all ? (size_t)length : all;
}

static lite_range input_range(const lite_program_step *step, int axis, lite_range results) {
    if (results.begin >= results.end) return (lite_range){0};
    const int64_t *p = axis_params(step, axis), all = (int64_t)step->views[LITE_INPUT].shape[axis];
    const int64_t first = results.begin * p[LITE_AXIS_STRIDE] - p[LITE_AXIS_BEFORE];
    const int64_t last = (results.end - 1) * p[LITE_AXIS_STRIDE] - p[LITE_AXIS_BEFORE] +
                         (p[LITE_AXIS_SIZE] - 1) * p[LITE_AXIS_DILATION];
    if (last < 0 || first >= all) return (lite_range){0};
    return (lite_range){first > 0 ? (ptrdiff_t)first : 0, (ptrdiff_t)(last < all ? last + 1 : all)};
}

static size_t pixel_bytes(const lite_view *image) {
    return image->shape[LITE_C] * image->element_bytes;
}

static size_t line_bytes(const lite_view *image) {
    return image->shape[LITE_W] * pixel_bytes(image);
}

static const lite_view *last_result(const lite_program_step *steps) {
    return &steps[steps->pipeline.length - 1].views[LITE_RESULT];
}

/* The lines of its input that a step takes anew for so many of its result. */
static size_t fresh_lines(const lite_program_step *step, size_t lines) {
    const uint64_t fresh = lines * (uint64_t)axis_params(step, LITE_H)[LITE_AXIS_STRIDE];
    const size_t all = step->views[LITE_INPUT].shape[LITE_H];
    return fresh < all ? (size_t)fresh : all;
}

/* What the rings hold while a strip of the last result is made; or without its pixels, how large
 * they are, as each has room for whole lines. */
static size_t bytes_in_rings(const lite_program_step *steps, lite_strip strip) {
    size_t bytes = 0;
    for (const lite_program_step *step = steps + steps->pipeline.length; --step > steps;) {
        const lite_view *input = &step->views[LITE_INPUT];
        if (strip.pixels) strip.pixels = input_length(step, LITE_W, strip.pixels);
        const size_t held = input_length(step, LITE_H, strip.lines) *
                            (strip.pixels ? strip.pixels * pixel_bytes(input) : line_bytes(input));
        bytes = lite_min(bytes + lite_round_up(held, LITE_CACHE_LINE), PTRDIFF_MAX / 4);
        strip.lines = fresh_lines(step, strip.lines);
    }
    return bytes;
}

/* ---- Planning ---- */

static lite_status check_pipe(const lite_program_step *writer, const lite_program_step *reader) {
    const lite_view *result = &writer->views[LITE_RESULT], *input = &reader->views[LITE_INPUT];
    if (writer->is_empty || reader->is_empty) return LITE_OK;
    if (input->dtype != result->dtype)
        return lite_refuse_view(reader, LITE_INPUT, "has not the dtype of the result before it");
    size_t dense = result->element_bytes;
    for (int axis = LITE_C; axis >= LITE_N; dense *= result->shape[axis--]) {
        const lite_status status =
            lite_require_length(reader, LITE_INPUT, axis, result->shape[axis]);
        if (status) return status;
        if (result->shape[axis] > 1 &&
            (result->strides[axis] != (ptrdiff_t)dense || input->strides[axis] != (ptrdiff_t)dense))
            return lite_refuse_view(reader, LITE_INPUT, "is piped, but not dense on axis %d", axis);
    }
    return LITE_OK;
}

static lite_status check_member(const lite_program_step *step) {
    if (step->is_empty) return LITE_OK;
    if (step->shared_scratch)
        return lite_refuse_view(step, LITE_RESULT, "is in a pipeline, whose weights are constant");
    const lite_status status = lite_require_length(step, LITE_RESULT, LITE_D, 1);
    return status ? status : lite_require_length(step, LITE_INPUT, LITE_D, 1);
}

/* The largest strip whose rings hold no more than `bytes`. Lines are cut only if they must be. */
static lite_strip strip_within(const lite_program_step *steps, size_t bytes) {
    const size_t *shape = last_result(steps)->shape;
    lite_strip strip = {lite_min(lite_divide_up(LEAST_PIXELS, shape[LITE_W]), shape[LITE_H]),
                        shape[LITE_W]};
    while (strip.pixels >= 2 * LEAST_PIXELS && bytes_in_rings(steps, strip) > bytes)
        strip.pixels = lite_divide_up(strip.pixels, 2);
    for (size_t more = shape[LITE_H]; more; more /= 2) {
        const lite_strip higher = {lite_min(strip.lines + more, shape[LITE_H]), strip.pixels};
        if (bytes_in_rings(steps, higher) <= bytes) strip = higher;
    }
    return strip;
}

typedef struct {
    uint8_t *memory;
    ptrdiff_t lines, batch; /* that it has room for, and that are computed at a time */
    ptrdiff_t first, done;  /* the line at the start of its memory, and the end of those it holds */
} ring;

/* At the start of each worker's scratch. */
typedef struct {
    size_t next_strip; /* for which the rings are ready */
    ring rings[LITE_PIPELINE_MAX_STEPS];
    size_t first_overflow;
    uint64_t nanoseconds[LITE_PIPELINE_MAX_STEPS];
} progress;

static size_t own_scratch(const lite_program_step *steps) {
    size_t most = 0;
    for (size_t i = 0; i < steps->pipeline.length; i++)
        most = lite_max(most, steps[i].worker_scratch);
    return most;
}

static void plan(lite_program_step *steps, const lite_context *context) {
    lite_pipeline *p = &steps->pipeline;
    for (size_t i = 0; i < p->length; i++) p->work = lite_capped_sum(p->work, steps[i].work);
    const size_t *shape = last_result(steps)->shape;
    const size_t room = lite_context_caches(context).l2_bytes / RINGS_PER_L2;
    p->strip = strip_within(steps, room);
    /* Smaller images may fill the room better, and must find their scratch reserved. */
    const size_t rings =
        lite_max(bytes_in_rings(steps, (lite_strip){p->strip.lines}),
                 lite_min(bytes_in_rings(steps, (lite_strip){shape[LITE_H]}), room));
    p->worker_scratch = lite_round_up(sizeof(progress), LITE_CACHE_LINE) + own_scratch(steps) +
                        lite_round_up(rings, LITE_CACHE_LINE);
}

lite_status lite_plan_pipelines(lite_program_step *steps, size_t count,
                                const lite_context *context) {
    for (lite_program_step *first = steps, *step = steps; step < steps + count; step++) {
        const bool goes_on = lite_is_piped(step, LITE_RESULT), follows = step > first;
        step->pipeline = (lite_pipeline){0};
        if (lite_is_piped(step, LITE_INPUT) != follows)
            return lite_refuse_view(step, LITE_INPUT, "must be piped if the result before it is");
        if (goes_on && (step + 1 == steps + count || step + 1 - first == LITE_PIPELINE_MAX_STEPS))
            return lite_refuse_view(step, LITE_RESULT, "is piped, but its pipeline must end here");
        lite_status status = goes_on || follows ? check_member(step) : LITE_OK;
        if (status || (follows && (status = check_pipe(step - 1, step)))) return status;
        if (goes_on) continue;
        if (follows) first->pipeline.length = (size_t)(step + 1 - first);
        for (const lite_program_step *earlier = first; !step->is_empty && earlier < step; earlier++)
            if (earlier->is_empty) return lite_refuse_view(earlier, LITE_RESULT, "is empty");
        if (follows && !step->is_empty) plan(first, context);
        first = step + 1;
    }
    return LITE_OK;
}

/* ---- Running ---- */

/* Strips are numbered down each column of each image. */
typedef struct {
    const lite_call *calls;
    size_t length, down, across;
    bool is_timed;
} division;

static progress *progress_of(const lite_call *calls, int worker) {
    return (progress *)(calls->shared_scratch +
                        (size_t)worker * calls->step->pipeline.worker_scratch);
}

static uint8_t *scratch_after(progress *p) {
    return (uint8_t *)p + lite_round_up(sizeof *p, LITE_CACHE_LINE);
}

static void empty_rings(const lite_program_step *steps, progress *p) {
    uint8_t *next = scratch_after(p) + own_scratch(steps);
    for (size_t i = steps->pipeline.length, lines = steps->pipeline.strip.lines; --i;) {
        const size_t held = input_length(&steps[i], LITE_H, lines);
        lines = fresh_lines(&steps[i], lines);
        p->rings[i - 1] = (ring){next, (ptrdiff_t)held, (ptrdiff_t)lines};
        next += lite_round_up(held * line_bytes(&steps[i].views[LITE_INPUT]), LITE_CACHE_LINE);
    }
}

/* Gives the lines that must be computed for the ring to hold all of `wanted`. */
static lite_range make_room(ring *r, lite_range wanted) {
    assert(wanted.end - wanted.begin <= r->lines);
    if (wanted.begin == wanted.end) return wanted;
    if (wanted.begin >= r->done) r->first = r->done = wanted.begin;
    if (wanted.begin >= r->first + r->lines) r->first += r->lines;
    const lite_range fresh = {r->done, wanted.end};
    r->done = wanted.end;
    return fresh;
}

/* Where the view would start, if `line` of that image were at the start of the ring. */
static uint8_t *origin(const ring *r, const lite_view *view, size_t image, ptrdiff_t line) {
    return (uint8_t *)((uintptr_t)r->memory - image * (size_t)view->strides[LITE_N] -
                       (size_t)line * (size_t)view->strides[LITE_H]);
}

static void compute_area(const division *d, size_t i, lite_area area, progress *p) {
    lite_call call = d->calls[i];
    const lite_program_step *step = call.step;
    if (i) {
        const ring *r = &p->rings[i - 1];
        call.data[LITE_INPUT] = origin(r, &step->views[LITE_INPUT], area.image, r->first);
        area.wrap = (lite_range){r->first, r->first + r->lines};
    }
    const ring *r = i + 1 < d->length ? &p->rings[i] : NULL;
    for (const ptrdiff_t end = area.lines.end; area.lines.begin < end;) {
        area.lines.end = end;
        if (r) {
            const ptrdiff_t top =
                r->first + (area.lines.begin < r->first + r->lines ? 0 : r->lines);
            call.data[LITE_RESULT] = origin(r, &step->views[LITE_RESULT], area.image, top);
            if (top + r->lines < end) area.lines.end = top + r->lines;
        }
        step->kind->functions->run_area(&call, &area, scratch_after(p));
        area.lines.begin = area.lines.end;
    }
}

/* Computes an area of a step's result, after what it lacks of its input. Only at the top of a
 * thread's part does that take more than one batch. */
static void pull(const division *d, size_t i, lite_area area, progress *p) {
    const lite_program_step *step = d->calls[i].step;
    if (i) {
        ring *r = &p->rings[i - 1];
        const lite_range fresh = make_room(r, input_range(step, LITE_H, area.lines));
        lite_area part = {area.image, fresh, input_range(step, LITE_W, area.pixels)};
        for (; part.lines.begin < fresh.end; part.lines.begin = part.lines.end) {
            const ptrdiff_t end = part.lines.begin + r->batch;
            part.lines.end = end < fresh.end ? end : fresh.end;
            if (lite_length(part.pixels)) pull(d, i - 1, part, p);
        }
    }
    const uint64_t start = d->is_timed ? lite_now_ns() : 0;
    const bool checks = lite_checks_overflow(step);
    lite_floats_enter(step->float_mode);
    if (checks) lite_exchange_overflow(false);
    compute_area(d, i, area, p);
    if (checks && lite_has_overflowed()) p->first_overflow = lite_min(p->first_overflow, i);
    if (d->is_timed) p->nanoseconds[i] += lite_now_ns() - start;
}

/* One of `count` parts that are as equal as multiples of `unit` can be. */
static lite_range even_part(size_t total, size_t unit, size_t count, size_t index) {
    const uint64_t units = lite_divide_up(total, unit);
    return (lite_range){(ptrdiff_t)(units * index / count * unit),
                        (ptrdiff_t)lite_min((size_t)(units * (index + 1) / count) * unit, total)};
}

static void compute_strips(const void *argument, size_t begin, size_t end, int worker) {
    const division *d = argument;
    const size_t *shape = last_result(d->calls->step)->shape;
    progress *p = progress_of(d->calls, worker);
    for (size_t strip = begin; strip < end; p->next_strip = ++strip) {
        const size_t column = strip / d->down, down = strip % d->down;
        if (strip != p->next_strip || !down) empty_rings(d->calls->step, p);
        const lite_area area = {
            column / d->across, even_part(shape[LITE_H], 1, d->down, down),
            even_part(shape[LITE_W], COLUMN_UNIT, d->across, column % d->across)};
        pull(d, d->length - 1, area, p);
    }
}

/* Of the last result's lines or columns, about how many a thread computes again at its edge. */
static size_t overlap(const lite_program_step *steps, int axis) {
    size_t one = 1, two = 2;
    for (const lite_program_step *step = steps + steps->pipeline.length; --step > steps;) {
        one = input_length(step, axis, one);
        two = input_length(step, axis, two);
    }
    return two > one ? lite_divide_up(one, two - one) - 1 : one;
}

static division divide(const lite_call *calls) {
    const lite_program_step *steps = calls->step;
    const size_t *shape = last_result(steps)->shape;
    const size_t threads =
        lite_min((size_t)calls->job->threads, lite_job_tasks(calls->job, steps->pipeline.work));
    division d = {calls, steps->pipeline.length,
                  .down = lite_divide_up(shape[LITE_H], steps->pipeline.strip.lines),
                  .across = lite_divide_up(shape[LITE_W], steps->pipeline.strip.pixels)};
    size_t bands = lite_divide_up(threads, shape[LITE_N] * d.across);
    /* Many threads, or a low image, share out the columns too. */
    while (bands > 1 && shape[LITE_W] / d.across * bands > shape[LITE_H] &&
           shape[LITE_H] < bands * LEAST_SPAN_PER_OVERLAP * lite_max(overlap(steps, LITE_H), 1) &&
           2 * d.across * COLUMN_UNIT <= shape[LITE_W]) {
        d.across *= 2;
        bands = lite_divide_up(bands, 2);
    }
    if (shape[LITE_N] * d.across % threads)
        d.down = lite_min(lite_round_up(d.down, threads), shape[LITE_H]);
    return d;
}

/* The steps share the time that has passed as they shared that of the workers. */
static void share_time(const division *d, uint64_t passed, uint64_t *nanoseconds) {
    double spent[LITE_PIPELINE_MAX_STEPS] = {0}, total = 1;
    for (int worker = 0; worker < d->calls->job->threads; worker++)
        for (size_t i = 0; i < d->length; i++) {
            spent[i] += (double)progress_of(d->calls, worker)->nanoseconds[i];
            total += (double)progress_of(d->calls, worker)->nanoseconds[i];
        }
    for (size_t i = 0; i < d->length; i++)
        nanoseconds[i] += (uint64_t)((double)passed * spent[i] / total) + 1;
}

const lite_program_step *lite_run_pipeline(const lite_call *calls, uint64_t *nanoseconds) {
    const lite_program_step *steps = calls->step;
    const uint64_t start = nanoseconds ? lite_now_ns() : 0;
    division d = divide(calls);
    d.is_timed = nanoseconds;
    for (int worker = 0; worker < calls->job->threads; worker++)
        *progress_of(calls, worker) = (progress){.first_overflow = d.length};
    lite_job_loop(calls->job, last_result(steps)->shape[LITE_N] * d.across * d.down,
                  steps->pipeline.work, compute_strips, &d);
    if (nanoseconds) share_time(&d, lite_now_ns() - start, nanoseconds);
    size_t first = d.length;
    for (int worker = 0; worker < calls->job->threads; worker++)
        first = lite_min(first, progress_of(calls, worker)->first_overflow);
    return first < d.length ? &steps[first] : NULL;
}
