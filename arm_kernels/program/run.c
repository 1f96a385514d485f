/* Runs a program's steps in order, within one job. */
#include "program/program.h"
#include "runtime/clock.h"
#include "runtime/overflow.h"

/* Within a job the workers are awake, so a step needs only this part of the parallel floor. */
enum { STEPS_PER_FLOOR = 4 };

size_t lite_program_scratch_bytes(const lite_program *program, int threads) {
    size_t most = 0;
    for (size_t i = 0; i < program->step_count; i++) {
        const lite_program_step *step = &program->steps[i];
        const size_t workers = lite_capped_product((size_t)threads, step->worker_scratch);
        most = lite_max(most, step->shared_scratch + lite_min(workers, PTRDIFF_MAX));
    }
    return most + LITE_CACHE_LINE;
}

const char *lite_program_kernel(const lite_program *program, size_t step) {
    return step < program->step_count ? program->steps[step].kernel : NULL;
}

static lite_status report_overflow(const lite_program_step *step) {
    const char *layers = step->layers && *step->layers ? step->layers : step->kind->name;
    return lite_fail(LITE_OVERFLOW,
                     "layer '%.380s' overflows fp16, which ends at 65504; name it in keep_float "
                     "(--keep_float) when you load or export the model",
                     layers);
}

static lite_status run_step(const lite_program_step *step, lite_job job, void *const *buffers,
                            uint8_t *scratch, lite_random_source *random_source) {
    if (job.context && step->work < job.context->tuning.parallel_floor / STEPS_PER_FLOOR)
        job.threads = 1;
    lite_call call = {.step = step,
                      .job = &job,
                      .shared_scratch = scratch,
                      .first_worker_scratch = scratch + step->shared_scratch,
                      .random_source = random_source};
    for (int i = 0; i < step->view_count; i++) {
        if (!lite_has_view(step, i)) continue;
        const lite_view *view = &step->views[i];
        call.data[i] = view->constant ? (uint8_t *)view->constant
                                      : (uint8_t *)buffers[view->buffer] + view->offset;
    }
    lite_floats_enter(step->float_mode);
    if (!lite_checks_overflow(step)) return step->kind->functions->run(&call);
    lite_exchange_overflow(false);
    const lite_status status = step->kind->functions->run(&call);
    return !status && lite_has_overflowed() ? report_overflow(step) : status;
}

lite_status lite_program_run(lite_context *context, const lite_program *program,
                             lite_step_range steps, void *const *buffers, void *scratch,
                             size_t scratch_bytes, lite_random_source *random_source,
                             uint64_t *nanoseconds) {
    assert(steps.first <= steps.end && steps.end <= program->step_count);
    assert(scratch_bytes >= lite_program_scratch_bytes(program, 1));
    lite_job job;
    lite_status status = lite_job_begin(context, program->largest_work, &job);
    if (status) return status;
    if (job.threads > 1 && scratch_bytes < lite_program_scratch_bytes(program, job.threads))
        job.threads = 1;
    const bool had_overflowed = lite_has_overflowed();
    uint8_t *aligned = (uint8_t *)scratch + (0 - (uintptr_t)scratch) % LITE_CACHE_LINE;
    for (size_t i = steps.first; !status && i < steps.end; i++) {
        const uint64_t start = nanoseconds ? lite_now_ns() : 0;
        status = run_step(&program->steps[i], job, buffers, aligned, random_source);
        if (nanoseconds) nanoseconds[i - steps.first] = lite_now_ns() - start;
    }
    lite_exchange_overflow(had_overflowed);
    const lite_status binding = lite_job_end(&job);
    return status ? status : binding;
}
