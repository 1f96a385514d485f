/* Checks a step against its row of the table, and words what is wrong with a step. */
#include "program/step.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* ---- Errors ---- */

lite_status lite_refuse_part(const lite_program_step *step, const char *part, const char *name,
                             const char *format, ...) {
    char problem[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    return lite_malformed("step %zu (%s): %s '%s' %s", step->number, step->kind->name, part, name,
                          problem);
}

lite_status lite_require_length(const lite_program_step *step, int view, int axis, size_t length) {
    const size_t given = step->views[view].shape[axis];
    if (given == length) return LITE_OK;
    return lite_refuse_view(step, view, "has length %zu on axis %d, not %zu", given, axis, length);
}

lite_status lite_require_presence(const lite_program_step *step, int view, bool is_needed,
                                  int param) {
    if (lite_has_view(step, view) == is_needed) return LITE_OK;
    const lite_param_rule *rule = &step->kind->params[param];
    return lite_refuse_view(step, view, "is %s, but parameter '%s' is '%s'",
                            is_needed ? "missing" : "given", rule->name,
                            rule->codes[step->params[param]].name);
}

/* ---- Views ---- */

static const char *name_of(lite_dtype dtype) {
    return dtype == LITE_OPAQUE ? "opaque" : lite_dtype_name(dtype);
}

static bool is_among(int64_t dtype, lite_dtype_set dtypes) {
    return (uint64_t)dtype < 8 * sizeof dtypes && dtypes >> dtype & 1;
}

/* Whether it is float16 by LITE_VIEW_MAY_BE_HALF. */
static bool stands_for_floats(const lite_program_step *step, int v) {
    const unsigned flags = step->kind->views[v].flags;
    const bool follows_result = flags & LITE_VIEW_RESULT_DTYPE && lite_checks_overflow(step);
    return step->views[v].dtype == LITE_FLOAT16 &&
           (flags & LITE_VIEW_MAY_BE_HALF || follows_result);
}

static lite_status check_dtype(const lite_program_step *step, int v) {
    const lite_view_rule *rule = &step->kind->views[v];
    const lite_view *view = &step->views[v];
    const bool is_half = stands_for_floats(step, v);
    if (!is_half && !is_among(view->dtype, rule->dtypes))
        return name_of(view->dtype)
                   ? lite_refuse_view(step, v, "cannot be %s", name_of(view->dtype))
                   : lite_refuse_view(step, v, "has the unknown dtype %d", (int)view->dtype);
    if (view->dtype != LITE_OPAQUE && view->element_bytes != lite_width_of(view->dtype))
        return lite_refuse_view(step, v, "is %s, but has elements of %zu bytes",
                                name_of(view->dtype), view->element_bytes);
    if (is_half || !(rule->flags & (LITE_VIEW_RESULT_DTYPE | LITE_VIEW_INPUT_DTYPE)))
        return LITE_OK;
    const int model = rule->flags & LITE_VIEW_RESULT_DTYPE ? LITE_RESULT : LITE_INPUT;
    const lite_view *like = &step->views[model];
    if (view->dtype == like->dtype && view->element_bytes == like->element_bytes) return LITE_OK;
    return lite_refuse_view(step, v, "is %s of %zu bytes, but view '%s' is %s of %zu",
                            name_of(view->dtype), view->element_bytes,
                            step->kind->views[model].name, name_of(like->dtype),
                            like->element_bytes);
}

static bool has_leading_axes(const lite_view_rule *rule) { return *rule->shape == '*'; }

/* The result says how many axes a * stands for. */
static int leading_rank(const lite_program_step *step, const lite_view_rule *rule) {
    if (!has_leading_axes(rule)) return 0;
    const lite_view_rule *result = &step->kind->views[LITE_RESULT];
    assert(has_leading_axes(result));
    const int rank = step->views[LITE_RESULT].rank - (int)strlen(result->shape + 1);
    return rank < 0 ? 0 : rank;
}

/* `lengths` has what each letter stands for, plus 1, or 0 until a view has shown that. */
static lite_status check_shape(const lite_program_step *step, int v, size_t *lengths) {
    const lite_view_rule *rule = &step->kind->views[v];
    const lite_view *view = &step->views[v];
    const char *letters = rule->shape + has_leading_axes(rule);
    const int leading = leading_rank(step, rule), rank = leading + (int)strlen(letters);
    if (view->rank != rank)
        return lite_refuse_view(step, v, "has %d axes, not %d", view->rank, rank);
    for (int axis = 0; axis < rank; axis++) {
        const char letter = axis < leading ? '*' : letters[axis - leading];
        size_t length = view->shape[axis];
        if (!length && !(rule->flags & LITE_VIEW_MAY_BE_EMPTY))
            return lite_refuse_view(step, v, "has length 0 on axis %d", axis);
        if (letter == '*') {
            length = step->views[LITE_RESULT].shape[axis];
        } else if (letter >= '0' && letter <= '9') {
            length = (size_t)(letter - '0');
        } else if (letter != '?') {
            assert(letter >= 'A' && letter <= 'Z');
            if (!lengths[letter - 'A']) lengths[letter - 'A'] = length + 1;
            length = lengths[letter - 'A'] - 1;
        }
        const lite_status status = lite_require_length(step, v, axis, length);
        if (status) return status;
    }
    return LITE_OK;
}

static lite_status check_strides(const lite_program_step *step, int v) {
    const unsigned flags = step->kind->views[v].flags;
    const lite_view *view = &step->views[v];
    const int dense_rank = flags & LITE_VIEW_DENSE ? view->rank : !!(flags & LITE_VIEW_DENSE_ROWS);
    if (!lite_element_count(view)) return LITE_OK;
    size_t dense = view->element_bytes;
    for (int axis = view->rank - 1; axis >= view->rank - dense_rank; axis--) {
        if (view->shape[axis] > 1 && view->strides[axis] != (ptrdiff_t)dense)
            return lite_refuse_view(step, v, "has stride %td on axis %d, not the dense %zu",
                                    view->strides[axis], axis, dense);
        dense *= view->shape[axis];
    }
    return LITE_OK;
}

static lite_status check_views(const lite_program_step *step) {
    size_t lengths['Z' - 'A' + 1] = {0};
    lite_status status = LITE_OK;
    for (int v = 0; !status && v < step->kind->view_count; v++) {
        if (lite_has_view(step, v)) {
            status = check_dtype(step, v);
            if (!status) status = check_shape(step, v, lengths);
            if (!status) status = check_strides(step, v);
        } else if (!(step->kind->views[v].flags & LITE_VIEW_OPTIONAL)) {
            status = lite_refuse_view(step, v, "is missing");
        }
    }
    return status;
}

/* ---- Parameters ---- */

lite_status lite_check_code(const lite_program_step *step, int param, int64_t value,
                            lite_dtype dtype) {
    const lite_param_rule *rule = &step->kind->params[param];
    if (value < 0 || value > rule->most || !rule->codes[value].name)
        return lite_refuse_param(step, param, "has the unknown code %" PRId64, value);
    if (is_among(dtype, rule->codes[value].dtypes)) return LITE_OK;
    return lite_refuse_param(step, param, "has '%s', which does not take %s",
                             rule->codes[value].name, name_of(dtype));
}

static lite_status check_param(const lite_program_step *step, int param) {
    const lite_param_rule *rule = &step->kind->params[param];
    const int64_t value = step->params[param];
    const lite_dtype dtype =
        stands_for_floats(step, LITE_INPUT) ? LITE_FLOAT32 : step->views[LITE_INPUT].dtype;
    if (rule->type == LITE_PARAM_CODE) return lite_check_code(step, param, value, dtype);
    if (rule->type == LITE_PARAM_DTYPE && !is_among(value, rule->dtypes))
        return lite_refuse_param(step, param, "cannot be the dtype %" PRId64, value);
    if (rule->type == LITE_PARAM_INTEGER && (value < rule->least || value > rule->most))
        return lite_refuse_param(step, param, "is %" PRId64 ", not from %" PRId64 " to %" PRId64,
                                 value, rule->least, rule->most);
    return LITE_OK;
}

static lite_status check_params(const lite_program_step *step) {
    const size_t count = (size_t)step->kind->param_count;
    if (step->param_count < count) return lite_refuse_param(step, step->param_count, "is missing");
    const bool is_open = count && step->kind->params[count - 1].type == LITE_PARAM_INSTRUCTIONS;
    if (step->param_count > count && !is_open)
        return lite_malformed("step %zu (%s) has %zu parameters, not %zu", step->number,
                              step->kind->name, step->param_count, count);
    lite_status status = LITE_OK;
    for (int param = 0; !status && param < step->kind->param_count; param++)
        status = check_param(step, param);
    return status;
}

lite_status lite_check_contract(const lite_program_step *step) {
    const lite_status status = check_views(step);
    return status ? status : check_params(step);
}
