/* Reads how a variant's parts follow each other, and what a run carries to the next. */
#include "model/model.h"

static const int64_t *read_numbers(lite_reader *r, const char *what, size_t count, size_t end) {
    const int64_t *numbers = r->next;
    for (size_t i = 0; !r->failed && i < count; i++) lite_read_word(r, what, 0, (int64_t)end - 1);
    return numbers;
}

static void read_route(lite_reader *r, const lite_loaded_variant *variant, const lite_stage *stage,
                       lite_stage_route *route) {
    route->part = lite_read_size(r, "a route's part", 0, (int64_t)variant->part_count - 1);
    route->next_stage = lite_read_size(r, "a route's stage", 0, (int64_t)variant->stage_count - 1);
    if (r->failed) return;
    const lite_model_part *part = variant->parts[route->part];
    route->inputs = read_numbers(r, "the feed of an input", part->input_count, stage->feed_count);
    route->sources =
        read_numbers(r, "the source of a feed", variant->stages[route->next_stage].feed_count,
                     stage->feed_count + part->output_count);
    for (size_t i = 0; !r->failed && i < part->input_count; i++)
        lite_reader_require(r, !i || route->inputs[i] > route->inputs[i - 1],
                            "a route's inputs are not in the order of its feeds");
}

static lite_status list_steps(lite_loaded_variant *variant, lite_budget *budget) {
    lite_variant *info = &variant->info;
    if (!(variant->first_steps = lite_new_array(budget, variant->part_count, sizeof(size_t))))
        return lite_no_memory();
    for (size_t i = 0; i < variant->part_count; i++) {
        const lite_program *program = variant->parts[i]->program;
        const size_t arena = (size_t)program->buffer_bytes[lite_arena_buffer(variant->parts[i])];
        variant->first_steps[i] = info->step_count;
        info->step_count += program->step_count;
        info->arena_bytes = lite_max(info->arena_bytes, arena);
    }
    if (!(info->steps = variant->steps =
              lite_new_array(budget, info->step_count, sizeof *info->steps)))
        return lite_no_memory();
    lite_step_info *next = variant->steps;
    for (size_t i = 0; i < variant->part_count; i++) {
        const lite_model_part *part = variant->parts[i];
        for (size_t j = 0; j < part->program->step_count; j++) {
            const lite_program_step *step = &part->program->steps[j];
            *next++ = (lite_step_info){step->kind->name, step->kernel, step->layers,
                                       part->operators[j], lite_uses_halves(step)};
        }
    }
    return LITE_OK;
}

lite_status lite_read_stages(lite_reader *r, lite_loaded_variant *variant, lite_budget *budget) {
    const size_t count = lite_read_size(r, "the count of stages", 2, r->end - r->next);
    if (!(variant->stages = lite_new_array(budget, count, sizeof *variant->stages)))
        return lite_no_memory();
    variant->stage_count = count;
    lite_stage *first = variant->stages, *last = first + count - 1;
    first->feed_count = variant->info.input_count;
    last->feed_count = variant->info.output_count;
    for (lite_stage *stage = first + 1; stage < last; stage++)
        stage->feed_count = lite_read_count(r, "the count of a stage's feeds");
    for (lite_stage *stage = first; !r->failed && stage < last; stage++) {
        stage->route_count = lite_read_count(r, "the count of a stage's routes");
        if (!(stage->routes = lite_new_array(budget, stage->route_count, sizeof *stage->routes)))
            return lite_no_memory();
        for (size_t i = 0; i < stage->route_count; i++)
            read_route(r, variant, stage, &stage->routes[i]);
    }
    return r->failed ? lite_verdict_of(r) : list_steps(variant, budget);
}

void lite_read_carries(lite_reader *r, lite_model *model, const lite_variant *counts) {
    const size_t count = lite_read_count(r, "the count of carried values");
    model->carries = (const lite_carry *)r->next;
    int64_t input = -1;
    for (size_t i = 0; !r->failed && i < count; i++) {
        lite_read_word(r, "a carried output", 0, (int64_t)counts->output_count - 1);
        input = lite_read_word(r, "a carried input", input + 1, (int64_t)counts->input_count - 1);
    }
    model->carry_count = r->failed ? 0 : count;
}
