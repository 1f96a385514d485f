/* Brings a part to the lengths of a run. */
#include "model/part.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What decoding and preparing a step count as, so that a loop of nothing else has a limit too. */
enum { WORK_OF_PREPARING = 64 << 10 };

lite_status lite_shaped_init(lite_shaped_part *shaped, const lite_model_part *part,
                             lite_budget *budget) {
    *shaped = (lite_shaped_part){
        .part = part,
        .lengths = lite_new_array(budget, part->formulas.length_count, sizeof(int64_t)),
        .is_stale = lite_new_array(budget, part->program->step_count, sizeof(bool)),
        .needs_clearing = lite_new_array(budget, part->output_count, sizeof(bool)),
        .copy = part->patch_count ? lite_program_copy(part->program, budget) : NULL};
    if (!shaped->lengths || !shaped->is_stale || !shaped->needs_clearing ||
        (part->patch_count && !shaped->copy)) {
        lite_shaped_release(shaped);
        return lite_no_memory();
    }
    memcpy(shaped->needs_clearing, part->needs_clearing, part->output_count * sizeof(bool));
    return LITE_OK;
}

void lite_shaped_release(lite_shaped_part *shaped) {
    lite_program_free(shaped->copy);
    free(shaped->lengths);
    free(shaped->is_stale);
    free(shaped->needs_clearing);
    *shaped = (lite_shaped_part){0};
}

/* ---- Whether it fits ---- */

static bool holds(lite_relation relation, int64_t length) {
    return relation == LITE_IS_ZERO ? !length : relation == LITE_IS_NOT_ZERO ? length : length >= 0;
}

static lite_fit_verdict judge(lite_shaped_part *shaped) {
    const lite_model_part *part = shaped->part;
    const size_t known = lite_evaluate_formulas(&part->formulas, shaped->lengths);
    for (const lite_check *c = part->checks; c < part->checks + part->check_count; c++) {
        if (c->length >= known) break;
        if (holds(c->relation, shaped->lengths[c->length])) continue;
        shaped->objection = c->message;
        return c->is_required ? LITE_IS_REFUSED : LITE_DIFFERS;
    }
    shaped->objection = "a length overflows";
    return known < part->formulas.length_count ? LITE_IS_REFUSED : LITE_FITS;
}

static lite_fit_verdict read_symbol(const lite_model_part *part, const lite_symbol *symbol,
                                    const lite_value *feeds, const int64_t *chosen,
                                    int64_t *length) {
    if (symbol->source == LITE_SYMBOL_ROOM) {
        const lite_part_port *output = &part->ports[part->input_count + (size_t)symbol->array];
        *length = lite_room_along(&feeds[chosen[output->extended_input]], output->growing_axis);
        return LITE_FITS;
    }
    const lite_value *input = &feeds[chosen[symbol->array]];
    if (symbol->source == LITE_SYMBOL_AXIS) {
        *length = input->shape[symbol->place];
        return LITE_FITS;
    }
    if ((uint64_t)symbol->place >= lite_value_bytes(input) / input->element_bytes)
        return LITE_DIFFERS;
    if (!input->data) return LITE_NEEDS_ELEMENTS;
    *length = lite_value_element(input, (size_t)symbol->place);
    return LITE_FITS;
}

lite_fit_verdict lite_shaped_try(lite_shaped_part *shaped, const lite_value *feeds,
                                 const int64_t *chosen) {
    const lite_model_part *part = shaped->part;
    lite_fit_verdict verdict = LITE_FITS;
    for (size_t i = 0; i < part->input_count; i++) {
        const lite_value *input = &feeds[chosen[i]];
        const lite_part_port *port = &part->ports[i];
        if (input->dtype != port->dtype || input->element_bytes != port->element_bytes ||
            input->rank != port->shape.rank)
            verdict = LITE_DIFFERS;
    }
    for (size_t i = 0; !verdict && i < part->formulas.symbol_count; i++) {
        int64_t length = 0;
        verdict = read_symbol(part, &part->formulas.symbols[i], feeds, chosen, &length);
        shaped->is_evaluated &= shaped->lengths[i] == length;
        shaped->lengths[i] = length;
    }
    if (verdict) {
        shaped->is_evaluated = false;
        shaped->objection = "a value has another dtype, rank or size";
        return verdict;
    }
    if (!shaped->is_evaluated) {
        shaped->verdict = judge(shaped);
        shaped->is_evaluated = true;
        shaped->is_patched = !shaped->copy;
    }
    return shaped->verdict;
}

lite_status lite_shaped_output(const lite_shaped_part *shaped, size_t output, lite_value *value) {
    const lite_part_port *port = &shaped->part->ports[shaped->part->input_count + output];
    lite_value_init(value, port->dtype, port->element_bytes, port->shape.rank);
    for (int i = 0; i < value->rank; i++) value->shape[i] = shaped->lengths[port->shape.numbers[i]];
    return lite_check_shape(value);
}

/* ---- Changing its steps ---- */

static lite_status write_lengths(lite_shaped_part *shaped) {
    const lite_model_part *part = shaped->part;
    const lite_program *program = shaped->copy;
    const int64_t *first_size = program->buffer_bytes;
    size_t step = 0;
    bool has_shrunk = false;
    for (const lite_patch *p = part->patches; p < part->patches + part->patch_count; p++) {
        int64_t *word = &program->words[p->word];
        const int64_t length = shaped->lengths[p->length];
        if (*word == length) continue;
        while (step < program->step_count && (size_t)p->word >= program->steps[step].end_word)
            step++;
        const bool is_in_step =
            step < program->step_count && (size_t)p->word >= program->steps[step].first_word;
        const bool is_size = word >= first_size && word < first_size + program->first_constant;
        if (!is_in_step && !(is_size && length >= 0 && (uint64_t)length <= PTRDIFF_MAX))
            return lite_malformed("word %" PRId64 " cannot become %" PRId64, p->word, length);
        /* A step that stays as it is must still lie in its buffers. */
        if (is_size && length < *word && part->work_limit && !has_shrunk) {
            memset(shaped->is_stale, true, program->step_count * sizeof(bool));
            has_shrunk = true;
        }
        if (is_in_step) shaped->is_stale[step] = true;
        *word = length;
    }
    return LITE_OK;
}

static lite_status update_step(lite_shaped_part *shaped, lite_program_step *step,
                               const lite_context *context) {
    bool needs_preparing;
    lite_status status = lite_redecode_step(shaped->copy, step, &needs_preparing);
    if (!status && shaped->part->work_limit) status = lite_screen_step(shaped->part, step);
    if (!status && needs_preparing) status = lite_prepare_step(step, context);
    if (status) step->kernel = NULL; /* so that it is not taken for prepared */
    return status;
}

lite_status lite_shaped_update(lite_shaped_part *shaped, const lite_context *context,
                               lite_run_control *control) {
    if (shaped->is_patched) return LITE_OK;
    lite_program *program = shaped->copy;
    lite_status status = write_lengths(shaped);
    shaped->scratch_threads = 0;
    for (size_t i = 0; !status && i < program->step_count; i++) {
        if (shaped->is_stale[i]) {
            status = update_step(shaped, &program->steps[i], context);
            control->work += WORK_OF_PREPARING + program->steps[i].own_state_bytes;
        }
        shaped->is_stale[i] = status != LITE_OK;
    }
    if (!status) status = lite_program_finish(program, context);
    if (!status && shaped->part->work_limit) {
        lite_plan_clearing(shaped->part, program, shaped->needs_clearing);
        status = lite_check_work(program, shaped->part->work_limit);
    }
    shaped->is_patched = !status;
    return status;
}
