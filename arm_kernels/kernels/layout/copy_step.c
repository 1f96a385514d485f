/* The step that runs the copy engine. */
#include "kernels/layout/plan.h"
#include "program/step.h"

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    const lite_view *dst = &step->views[LITE_RESULT], *src = &step->views[LITE_INPUT];
    const lite_copy_desc desc = {dst->rank,    dst->shape,         src->strides,
                                 dst->strides, dst->element_bytes, 0};
    lite_copy_plan *plan =
        lite_new_state(step, sizeof *plan + lite_copy_family_bytes(context, &desc));
    if (!plan) return lite_no_memory();
    const lite_status status = lite_copy_plan_init(plan, context, &desc);
    step->kernel = plan->guess.route ? plan->guess.route->kernel->info.name : "none";
    step->work = plan->bytes;
    return status;
}

static lite_status run(const lite_call *call) {
    lite_copy_in_job(call->job, call->step->state, call->data[LITE_INPUT], call->data[LITE_RESULT]);
    return LITE_OK;
}

const lite_step_functions lite_copy_step = {prepare, run};
