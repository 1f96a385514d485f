/* Runs a program's steps in order, within one job. */
#include "program/pipeline.h"
#include "program/program.h"
#include "runtime/clock.h"
#include "runtime/overflow.h"

#include <string.h>

/* Even the least step counts as some work. The clock is read once in some tens of microseconds. */
enum { WORK_PER_STEP = 1 << 10, WORK_PER_LOOK = 1 << 20 };
/* Less is over too soon for a clock to tell a few per cent. */
enum { LEAST_TIMED_WORK = 256 << 10 };
enum { MOST_FLOORS_IN_DOUBT = 16, THREADS_AXIS = LITE_SEARCH_AXES - 1 };

size_t lite_program_scratch_bytes(const lite_program *program, int threads) {
    size_t most = 0;
    for (size_t i = 0; i < program->step_count; i++) {
        const lite_program_step *step = &program->steps[i];
        const size_t each = lite_max(step->worker_scratch, step->pipeline.worker_scratch);
        const size_t workers = lite_capped_product((size_t)threads, each);
        most = lite_max(most, step->shared_scratch + lite_min(workers, PTRDIFF_MAX));
    }
    return most + LITE_CACHE_LINE;
}

const char *lite_program_kernel(const lite_program *program, size_t step) {
    return step < program->step_count ? program->steps[step].kernel : NULL;
}

lite_status lite_may_go_on(lite_run_control *control, size_t work) {
    if (atomic_load_explicit(&control->is_cancelled, memory_order_relaxed))
        return lite_fail(LITE_CANCELLED, "the run was cancelled");
    if (control->pause_after_ns &&
        control->work - control->work_at_last_look + work >= WORK_PER_LOOK) {
        const uint64_t now = lite_now_ns();
        control->work_at_last_look = control->work;
        if (!control->started_ns) control->started_ns = now;
        if (now - control->started_ns > control->pause_after_ns) {
            control->started_ns = 0;
            return LITE_PAUSED;
        }
    }
    control->work += work;
    return LITE_OK;
}

static lite_status report_overflow(const lite_program_step *step) {
    const char *layers = *step->layers ? step->layers : step->kind->name;
    return lite_fail(LITE_OVERFLOW,
                     "layer '%.380s' overflows fp16, which ends at 65504; name it in keep_float "
                     "(--keep_float) when you load or export the model",
                     layers);
}

static lite_job job_for(lite_job job, size_t work) {
    if (job.context && work < job.context->tuning.parallel_floor / LITE_STEPS_PER_FLOOR)
        job.threads = 1;
    return job;
}

static void set_up_call(lite_call *call, const lite_program *program, const lite_program_step *step,
                        const lite_job *job, const lite_program_call *whole) {
    uint8_t *scratch =
        (uint8_t *)whole->scratch + (0 - (uintptr_t)whole->scratch) % LITE_CACHE_LINE;
    *call = (lite_call){.step = step,
                        .job = job,
                        .shared_scratch = scratch,
                        .first_worker_scratch = scratch + step->shared_scratch,
                        .random_source = whole->random_source};
    for (int i = 0; i < step->view_count; i++) {
        if (!lite_has_view(step, i) || lite_is_piped(step, i)) continue;
        const lite_view *view = &step->views[i];
        const void *start = view->buffer < program->first_constant
                                ? whole->buffers[view->buffer]
                                : program->constants[view->buffer - program->first_constant];
        call->data[i] = (uint8_t *)start + view->offset;
    }
}

/* A call that a search may want timed. */
typedef struct {
    lite_search *search; /* NULL unless it does */
    lite_candidate candidate;
    int tier;
    uint64_t start_ns;
} lap;

static lap begin_lap(lite_search *search, const uint8_t alternatives[LITE_SEARCH_AXES]) {
    lite_space space = {0};
    for (int axis = 0; axis < LITE_SEARCH_AXES; axis++)
        space.lengths[0][axis] = alternatives[axis] + 1;
    lite_candidate candidate;
    if (!lite_search_begin(search, &space, &candidate)) return (lap){.candidate = candidate};
    return (lap){search, candidate, lite_current_tier(), lite_now_ns()};
}

static void end_lap(const lap *l, bool counts) {
    if (!l->search) return;
    counts &= lite_current_tier() == l->tier;
    lite_search_end(l->search, counts ? lite_now_ns() - l->start_ns : 0);
}

static bool is_worth_timing(const lite_program_step *step, const lite_tuning *tuning) {
    const uint8_t none[LITE_SEARCH_AXES] = {0};
    return tuning->searches && step->work >= LEAST_TIMED_WORK &&
           memcmp(step->alternatives, none, sizeof none);
}

static lite_status run_step(const lite_context *context, const lite_program *program,
                            const lite_program_step *step, lite_job job,
                            const lite_program_call *whole) {
    job = job_for(job, step->work);
    lite_call call;
    set_up_call(&call, program, step, &job, whole);
    const bool checks = lite_checks_overflow(step);
    lap timed = {0};
    if (is_worth_timing(step, &context->tuning))
        timed = begin_lap(&program->searches[step->number], step->alternatives);
    call.candidate = timed.candidate;
    lite_floats_enter(step->float_mode);
    if (checks) lite_exchange_overflow(false);
    lite_status status = step->kind->functions->run(&call);
    if (!status && checks && lite_has_overflowed()) status = report_overflow(step);
    end_lap(&timed, !status);
    return status;
}

static lite_status run_pipeline(const lite_program *program, const lite_program_step *steps,
                                lite_job job, const lite_program_call *whole) {
    if (steps[steps->pipeline.length - 1].is_empty) return LITE_OK;
    job = job_for(job, steps->pipeline.work);
    lite_call calls[LITE_PIPELINE_MAX_STEPS];
    for (size_t i = 0; i < steps->pipeline.length; i++)
        set_up_call(&calls[i], program, &steps[i], &job, whole);
    const lite_program_step *overflowed =
        lite_run_pipeline(calls, whole->nanoseconds ? whole->nanoseconds + steps->number : NULL);
    return overflowed ? report_overflow(overflowed) : LITE_OK;
}

/* On some machines, moving a small program's data between cores costs more than it saves. */
static bool may_be_faster_alone(const lite_context *context, const lite_program *program) {
    return context->tuning.searches &&
           program->work / MOST_FLOORS_IN_DOUBT < context->tuning.parallel_floor;
}

static lite_status run_steps(const lite_context *context, const lite_program *program, lite_job job,
                             lite_program_call *call) {
    lite_status status = LITE_OK;
    if (job.threads > 1 && call->scratch_bytes < lite_program_scratch_bytes(program, job.threads))
        job.threads = 1;
    lap timed = {0};
    if (job.threads > 1 && may_be_faster_alone(context, program) && !call->next_step &&
        call->end_step == program->step_count)
        timed = begin_lap(&program->searches[program->step_count],
                          (uint8_t[LITE_SEARCH_AXES]){[THREADS_AXIS] = 1});
    if (timed.candidate.on[THREADS_AXIS]) job.threads = 1;
    const bool had_overflowed = lite_has_overflowed();
    for (; !status && call->next_step < call->end_step; call->next_step++) {
        const lite_program_step *step = &program->steps[call->next_step];
        const size_t work = lite_max(step->work, step->pipeline.work);
        if (call->control &&
            (status = lite_may_go_on(call->control, lite_capped_sum(work, WORK_PER_STEP))))
            break;
        if (step->pipeline.length) {
            status = run_pipeline(program, step, job, call);
            call->next_step += step->pipeline.length - 1;
            continue;
        }
        const uint64_t start = call->nanoseconds ? lite_now_ns() : 0;
        if (!step->is_empty) status = run_step(context, program, step, job, call);
        /* A step that has run never has 0. */
        if (call->nanoseconds) call->nanoseconds[call->next_step] += lite_now_ns() - start + 1;
    }
    lite_exchange_overflow(had_overflowed);
    end_lap(&timed, !status);
    return status;
}

lite_status lite_program_run(lite_context *context, const lite_program *program,
                             lite_program_call *call) {
    assert(call->next_step <= call->end_step && call->end_step <= program->step_count);
    assert(call->scratch_bytes >= lite_program_scratch_bytes(program, 1));
    lite_job own;
    lite_status status = call->job ? lite_job_fit(context, program->work, true, call->job)
                                   : lite_job_begin(context, program->work, &own);
    if (status) return status;
    status = run_steps(context, program, call->job ? *call->job : own, call);
    const lite_status binding = call->job ? LITE_OK : lite_job_end(&own);
    return status ? status : binding;
}
