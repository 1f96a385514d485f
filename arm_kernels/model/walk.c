/* One run, from stage to stage. It can stop between any two steps, and go on from there. */
#include "model/model.h"

#include <string.h>

/* What going through a stage counts as, besides its steps, for each value and each length. */
enum { WORK_PER_STAGE = 4 << 10, WORK_PER_ITEM = 256 };

static const lite_stage *stage_at(const lite_instance *instance, size_t number) {
    return &instance->variant->stages[number];
}

static bool is_last(const lite_instance *instance, size_t stage) {
    return stage == instance->variant->stage_count - 1;
}

lite_shaped_part *lite_shaped_of(const lite_instance *instance, const lite_stage_route *route) {
    return &instance->shaped[instance->variant->first_part + route->part];
}

/* ---- Choosing and preparing a part ---- */

lite_status lite_choose_route(lite_instance *instance, const lite_stage *stage,
                              const lite_value *feeds, const lite_stage_route **chosen) {
    *chosen = NULL;
    instance->progress.objection = "it has no part for them";
    for (size_t i = 0; i < stage->route_count; i++) {
        const lite_stage_route *route = &stage->routes[i];
        const lite_model_part *part = instance->variant->parts[route->part];
        lite_shaped_part *shaped = lite_shaped_of(instance, route);
        const lite_status status =
            shaped->part ? LITE_OK : lite_shaped_init(shaped, part, &instance->budget);
        if (status) return status;
        instance->control.work += part->formulas.length_count + part->check_count +
                                  WORK_PER_ITEM * (1 + lite_arena_buffer(part));
        const lite_fit_verdict verdict = lite_shaped_try(shaped, feeds, route->inputs);
        if (verdict == LITE_FITS) *chosen = route;
        if (verdict == LITE_FITS || verdict == LITE_NEEDS_ELEMENTS) return LITE_OK;
        if (!i || verdict == LITE_IS_REFUSED) instance->progress.objection = shaped->objection;
        if (verdict == LITE_IS_REFUSED && instance->model->file)
            return lite_fail(LITE_INVALID_ARGUMENT, "%s", shaped->objection);
    }
    /* Python traces the model for these very shapes, and so can word an error better. */
    if (!instance->model->file) return LITE_UNSUITED;
    return lite_fail(LITE_INVALID_ARGUMENT, "the model was not exported for these inputs: %s",
                     instance->progress.objection);
}

lite_status lite_prepare_route(lite_instance *instance, const lite_stage_route *route) {
    lite_shaped_part *shaped = lite_shaped_of(instance, route);
    const lite_context *context = instance->model->context;
    const lite_status status = lite_shaped_update(shaped, context, &instance->control);
    if (status) return status;
    const lite_program *program = lite_shaped_program(shaped);
    const int threads = lite_context_threads(context);
    if (shaped->scratch_threads != threads) {
        shaped->scratch_bytes = lite_program_scratch_bytes(program, threads);
        shaped->scratch_threads = threads;
    }
    const size_t arena_bytes = (size_t)program->buffer_bytes[lite_arena_buffer(shaped->part)];
    return lite_workspace_fit(&instance->workspace, arena_bytes, shaped->scratch_bytes,
                              instance->model->file ? &instance->budget : NULL);
}

/* A state is only replaced once the run has succeeded, so it is a user of its block till then. */
static size_t known_users(const lite_instance *instance, const lite_value *feed) {
    size_t users = 1;
    for (size_t i = 0; i < instance->model->carry_count; i++) {
        const lite_value *state = &instance->states[instance->model->carries[i].input];
        users += state->block == feed->block && lite_have_one_shape(state, feed);
    }
    return users;
}

/* A loop may do little else than move a large value, and must still come to the limit of work. */
static void count_move(lite_instance *instance, const lite_value *value, const void *old_data) {
    if (value->data != old_data) instance->control.work += lite_value_bytes(value);
}

static lite_status extend(lite_instance *instance, const lite_part_port *port, lite_value *feed,
                          lite_value *output) {
    const int axis = port->growing_axis;
    for (int i = 0; i < feed->rank; i++)
        if (i == axis ? output->shape[i] < feed->shape[i] : output->shape[i] != feed->shape[i])
            return lite_malformed("an output does not extend its input along axis %d", axis);
    const void *old_data = feed->data;
    const lite_status status =
        lite_value_make_room(&instance->store, feed, axis, output->shape[axis], port->least_room,
                             known_users(instance, feed));
    if (status) return status;
    count_move(instance, feed, old_data);
    const int64_t length = output->shape[axis];
    *output = *feed;
    output->shape[axis] = length;
    lite_value_retain(&instance->store, output);
    return LITE_OK;
}

/* Finds the outputs' shapes. Those that extend an input get their memory now, as strides follow. */
static lite_status shape_outputs(lite_instance *instance, const lite_stage_route *route) {
    lite_shaped_part *shaped = lite_shaped_of(instance, route);
    const lite_model_part *part = shaped->part;
    bool extends = false;
    for (size_t i = 0; i < part->output_count; i++) {
        const lite_part_port *port = &part->ports[part->input_count + i];
        lite_value *output = &instance->outputs[instance->output_count++];
        lite_status status = lite_shaped_output(shaped, i, output);
        if (!status && port->extended_input >= 0) {
            extends = true;
            status = extend(instance, port, &instance->feeds[route->inputs[port->extended_input]],
                            output);
        }
        if (status) return status;
    }
    if (extends && lite_shaped_try(shaped, instance->feeds, route->inputs) != LITE_FITS)
        return lite_malformed("a check depends on the room that an output has");
    return LITE_OK;
}

/* ---- Results ---- */

static const lite_value *source_of(const lite_instance *instance, const lite_stage_route *route,
                                   size_t feed) {
    const size_t source = route ? (size_t)route->sources[feed] : feed;
    return source < instance->feed_count ? &instance->feeds[source]
                                         : &instance->outputs[source - instance->feed_count];
}

/* The results are the feeds of that stage: those that the route leads to, or the present ones. */
static lite_status describe_results(lite_instance *instance, const lite_stage_route *route,
                                    size_t stage) {
    bool are_as_before = instance->result_stage == stage;
    instance->result_stage = stage;
    for (size_t i = 0; i < stage_at(instance, stage)->feed_count; i++) {
        const lite_value *value = source_of(instance, route, i);
        lite_value *result = &instance->results[i];
        const bool is_wanted = !is_last(instance, stage) || !instance->is_kept[i];
        if (result->dtype == value->dtype && result->origin == value->origin &&
            result->element_bytes == value->element_bytes && lite_have_one_shape(result, value))
            continue;
        are_as_before &= !is_wanted;
        *result = *value;
    }
    return are_as_before || !instance->announces ? LITE_OK : LITE_NEEDS_DESTINATIONS;
}

static lite_status check_destination(const lite_instance *instance, size_t result) {
    const size_t bytes = lite_value_bytes(&instance->results[result]);
    const lite_destination *to = &instance->destinations[result];
    if (!instance->model->file) return LITE_OK;
    const lite_port *port = &instance->variant->info.outputs[result];
    const lite_value *value = &instance->results[result];
    if (value->dtype != (int)port->dtype || value->element_bytes != port->element_bytes ||
        value->rank != port->rank)
        return lite_fail(LITE_BAD_FILE, "output '%.200s' comes out with another dtype or rank",
                         port->name);
    if (!to->data || bytes <= to->bytes) return LITE_OK;
    return lite_fail(LITE_INVALID_ARGUMENT, "output '%.200s' needs %zu bytes, not %zu", port->name,
                     bytes, to->bytes);
}

static void keep_states(lite_instance *instance) {
    const lite_model *model = instance->model;
    for (const lite_carry *c = model->carries; c < model->carries + model->carry_count; c++) {
        if (!instance->is_kept[c->output]) continue;
        lite_value_release(&instance->store, &instance->states[c->input]);
        instance->states[c->input] = instance->feeds[c->output];
        lite_value_retain(&instance->store, &instance->states[c->input]);
        instance->is_planned = false;
        if (model->file) instance->is_shape_given[c->input] = false;
    }
}

static lite_status deliver(lite_instance *instance) {
    const size_t stage = instance->progress.stage;
    if (instance->model->file && !is_last(instance, stage))
        return lite_fail(LITE_BAD_FILE, "a run comes to a stage that leads nowhere");
    lite_status status = describe_results(instance, NULL, stage);
    for (size_t i = 0; !status && i < instance->feed_count; i++) {
        lite_value *feed = &instance->feeds[i];
        void *to = instance->destinations[i].data;
        if ((status = check_destination(instance, i))) break;
        if (to && to != feed->data) lite_value_copy_out(feed, to);
        if (!is_last(instance, stage) || !instance->is_kept[i] || feed->block >= 0) continue;
        const lite_value borrowed = *feed;
        if (!(status = lite_value_allocate(&instance->store, feed)))
            lite_value_copy_out(&borrowed, feed->data);
    }
    if (!status && is_last(instance, stage)) keep_states(instance);
    return status;
}

/* ---- Running a part ---- */

/* A part that ends the run writes straight to the destinations. */
static lite_status place_outputs(lite_instance *instance, const lite_stage_route *route) {
    const lite_stage *next = stage_at(instance, route->next_stage);
    const bool ends =
        !next->route_count && (!instance->model->file || is_last(instance, route->next_stage));
    lite_status status = ends ? describe_results(instance, route, route->next_stage) : LITE_OK;
    for (size_t i = 0; ends && !status && i < next->feed_count; i++) {
        const bool is_kept = is_last(instance, route->next_stage) && instance->is_kept[i];
        const size_t source = (size_t)route->sources[i];
        if (source < instance->feed_count || is_kept) continue;
        lite_value *output = &instance->outputs[source - instance->feed_count];
        status = check_destination(instance, i);
        if (!output->data) output->data = instance->destinations[i].data;
    }
    for (size_t i = 0; !status && i < instance->output_count; i++)
        if (!instance->outputs[i].data)
            status = lite_value_allocate(&instance->store, &instance->outputs[i]);
    return status;
}

static lite_status bind_buffers(lite_instance *instance, const lite_stage_route *route) {
    const lite_shaped_part *shaped = lite_shaped_of(instance, route);
    const lite_model_part *part = shaped->part;
    const lite_program *program = lite_shaped_program(shaped);
    for (size_t i = 0; i < lite_arena_buffer(part); i++) {
        const bool is_input = i < part->input_count;
        lite_value *value = is_input ? &instance->feeds[route->inputs[i]]
                                     : &instance->outputs[i - part->input_count];
        const size_t bytes = (size_t)program->buffer_bytes[i];
        /* Steps find the elements of an extended input in the output. If they could also reach
         * them in the input, screening would not see what overlaps. */
        const int extended = is_input ? -1 : part->ports[i].extended_input;
        if (extended >= 0 && program->buffer_bytes[extended])
            return lite_malformed("input %d is extended, so it must have no bytes", extended);
        const void *old_data = value->data;
        const lite_status status =
            is_input && bytes ? lite_value_make_dense(&instance->store, value) : LITE_OK;
        if (status) return status;
        count_move(instance, value, old_data);
        if (is_input ? bytes > lite_value_bytes(value) : bytes != lite_value_span(value))
            return lite_malformed("buffer %zu has %zu bytes, unlike its array", i, bytes);
        instance->buffers[i] = value->data ? value->data : instance->workspace.arena.data;
        if (!is_input && value->block < 0 && shaped->needs_clearing[i - part->input_count])
            memset(value->data, 0, bytes);
    }
    instance->buffers[lite_arena_buffer(part)] = instance->workspace.arena.data;
    lite_random_source *shared = instance->model->shared_random_source;
    uint64_t *times = instance->nanoseconds;
    instance->progress.call = (lite_program_call){
        .end_step = program->step_count,
        .buffers = instance->buffers,
        .scratch = instance->workspace.scratch.data,
        .scratch_bytes = instance->workspace.scratch.bytes,
        .nanoseconds = times ? times + instance->variant->first_steps[route->part] : NULL,
        .random_source = shared ? shared : &instance->random_source,
        .control = &instance->control};
    return LITE_OK;
}

static void release_values(lite_instance *instance) {
    while (instance->feed_count)
        lite_value_release(&instance->store, &instance->feeds[--instance->feed_count]);
    while (instance->output_count)
        lite_value_release(&instance->store, &instance->outputs[--instance->output_count]);
}

static void go_to_next_stage(lite_instance *instance, const lite_stage_route *route) {
    const size_t count = stage_at(instance, route->next_stage)->feed_count;
    lite_value *next = instance->next_feeds;
    for (size_t i = 0; i < count; i++) {
        next[i] = *source_of(instance, route, i);
        lite_value_retain(&instance->store, &next[i]);
    }
    release_values(instance);
    instance->next_feeds = instance->feeds;
    instance->feeds = next;
    instance->feed_count = count;
    instance->progress = (lite_progress){route->next_stage, .warning = instance->progress.warning};
}

static lite_status enter_stage(lite_instance *instance) {
    lite_progress *at = &instance->progress;
    const lite_stage *stage = stage_at(instance, at->stage);
    const uint64_t limit = instance->model->limits.work;
    if (instance->model->file && instance->control.work > limit) return lite_refuse_work(limit);
    lite_status status =
        lite_may_go_on(&instance->control, WORK_PER_STAGE + WORK_PER_ITEM * stage->feed_count);
    if (!status) status = lite_choose_route(instance, stage, instance->feeds, &at->route);
    if (!status && !at->route) status = lite_malformed("a length is read from an absent value");
    if (!status) status = shape_outputs(instance, at->route);
    if (!status) status = lite_prepare_route(instance, at->route);
    /* A kernel may refuse lengths, such as 0, for which a trace would have chosen another step. */
    if (status == LITE_INVALID_ARGUMENT && !instance->model->file) return LITE_UNSUITED;
    return status;
}

static lite_status take_route(lite_instance *instance, lite_job *job) {
    lite_progress *at = &instance->progress;
    lite_status status = at->route ? LITE_OK : enter_stage(instance);
    if (status == LITE_UNSUITED) {
        at->is_unsuited = true;
        return LITE_OK;
    }
    if (!status && !at->has_buffers) status = place_outputs(instance, at->route);
    if (!status && !at->has_buffers) status = bind_buffers(instance, at->route);
    if (status) return status;
    at->has_buffers = true;
    const lite_program *program = lite_shaped_program(lite_shaped_of(instance, at->route));
    at->call.job = job;
    status = lite_program_run(instance->model->context, program, &at->call);
    if (!status) go_to_next_stage(instance, at->route);
    return status;
}

/* In one job, so that threads are bound once, however many parts and rounds there are. */
static lite_status take_routes(lite_instance *instance) {
    lite_progress *at = &instance->progress;
    lite_job job;
    lite_status status = lite_job_begin(instance->model->context, 0, &job);
    if (status) return status;
    while (!status && !at->is_unsuited && stage_at(instance, at->stage)->route_count)
        status = take_route(instance, &job);
    if (lite_job_end(&job)) at->warning = LITE_BIND_FAILED;
    return status;
}

lite_status lite_walk(lite_instance *instance) {
    const lite_progress *at = &instance->progress;
    lite_status status = take_routes(instance);
    if (!status) status = deliver(instance);
    if (status == LITE_PAUSED || status == LITE_NEEDS_DESTINATIONS) return status;
    release_values(instance);
    return status ? status : at->is_unsuited ? LITE_UNSUITED : at->warning;
}

static lite_status start_from_state(lite_instance *instance, size_t input) {
    lite_value *state = &instance->states[input];
    if (state->block < 0) {
        *state = instance->inputs[input];
        const lite_status status = lite_value_allocate(&instance->store, state);
        if (status) return status;
        memset(state->data, 0, lite_value_bytes(state));
    }
    instance->feeds[input] = *state;
    lite_value_retain(&instance->store, state);
    return LITE_OK;
}

lite_status lite_walk_begin(lite_instance *instance, uint64_t *nanoseconds) {
    const lite_model *model = instance->model;
    const lite_variant *info = &instance->variant->info;
    release_values(instance); /* of a run that was left paused */
    instance->progress = (lite_progress){0};
    instance->budget.is_exceeded = false;
    lite_run_control *control = &instance->control;
    atomic_store_explicit(&control->is_cancelled, false, memory_order_relaxed);
    control->started_ns = control->work = control->work_at_last_look = 0;
    if ((instance->nanoseconds = nanoseconds))
        memset(nanoseconds, 0, info->step_count * sizeof *nanoseconds);
    instance->feed_count = info->input_count;
    memcpy(instance->feeds, instance->inputs, info->input_count * sizeof *instance->feeds);
    for (const lite_carry *c = model->carries; c < model->carries + model->carry_count; c++) {
        const lite_status status = instance->inputs[c->input].data
                                       ? LITE_OK
                                       : start_from_state(instance, (size_t)c->input);
        if (status) return status;
    }
    return LITE_OK;
}
