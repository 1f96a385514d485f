/* The elementwise step for integers, with NumPy's results: they wrap round, and division by zero
 * gives 0.
 *
 * Views: the result, then the inputs, all of one shape. Each is boolean or has the step's one
 * integer type, which is not uint64. Parameters: each view's lite_number_type, and then
 * instructions as for the elementwise step, whose constants are integers. */
#include "kernels/elementwise/instructions.h"
#include "kernels/numbers/numbers.h"

typedef struct {
    lite_loops loops;
    lite_number_type types[LITE_STEP_MAX_VIEWS];
    uint64_t mask, sign; /* of the integer type */
    lite_instructions code;
} expression;

static bool takes_integers(lite_opcode opcode) {
    return opcode <= LITE_OP_ABS || (opcode >= LITE_OP_ADD && opcode <= LITE_OP_MULTIPLY) ||
           (opcode >= LITE_OP_MAXIMUM && opcode <= LITE_OP_WHERE) ||
           (opcode >= LITE_OP_LOGICAL_NOT && opcode <= LITE_OP_REMAINDER);
}

static uint64_t divide(lite_opcode opcode, int64_t a, int64_t b) {
    if (!b) return 0;
    if (b == -1) return opcode == LITE_OP_FLOOR_DIVIDE ? 0 - (uint64_t)a : 0;
    const int64_t rest = a % b;
    const bool rounded_up = rest && (rest < 0) != (b < 0);
    if (opcode == LITE_OP_FLOOR_DIVIDE) return (uint64_t)(a / b - rounded_up);
    return (uint64_t)(opcode == LITE_OP_REMAINDER && rounded_up ? rest + b : rest);
}

LITE_INLINE uint64_t compute(lite_opcode opcode, int64_t a, int64_t b, int64_t c) {
    const uint64_t x = (uint64_t)a, y = (uint64_t)b, z = (uint64_t)c;
    switch (opcode) {
    case LITE_OP_NEGATIVE: return 0 - x;
    case LITE_OP_ABS: return a < 0 ? 0 - x : x;
    case LITE_OP_ADD: return x + y;
    case LITE_OP_SUBTRACT: return x - y;
    case LITE_OP_MULTIPLY: return x * y;
    case LITE_OP_MAXIMUM: return a > b ? x : y;
    case LITE_OP_MINIMUM: return a < b ? x : y;
    case LITE_OP_LESS: return a < b;
    case LITE_OP_LESS_EQUAL: return a <= b;
    case LITE_OP_EQUAL: return a == b;
    case LITE_OP_NOT_EQUAL: return a != b;
    case LITE_OP_MULTIPLY_ADD: return x * y + z;
    case LITE_OP_WHERE: return a ? y : z;
    case LITE_OP_LOGICAL_NOT: return !a;
    case LITE_OP_LOGICAL_AND: return a && b;
    case LITE_OP_LOGICAL_OR: return a || b;
    case LITE_OP_LOGICAL_XOR: return !a != !b;
    case LITE_OP_FLOOR_DIVIDE:
    case LITE_OP_FMOD:
    case LITE_OP_REMAINDER: return divide(opcode, a, b);
    default: return x;
    }
}

static void apply(const expression *e, const lite_instruction *in, const lite_numbers *values,
                  int64_t *dst, size_t count) {
    const int64_t *a = values[in->operands[0]].integers, *b = values[in->operands[1]].integers,
                  *c = values[in->operands[2]].integers;
    const lite_opcode opcode = in->opcode;
    const uint64_t mask = e->mask, sign = e->sign;
    for (size_t i = 0; i < count; i++) {
        const uint64_t bits =
            opcode == LITE_OP_CONSTANT ? (uint64_t)in->constant : compute(opcode, a[i], b[i], c[i]);
        dst[i] = (int64_t)(((bits & mask) ^ sign) - sign);
    }
}

static void compute_pieces(const void *argument, size_t begin, size_t end, int worker) {
    const lite_call *call = argument;
    const expression *e = call->step->state;
    lite_numbers *values = (lite_numbers *)lite_worker_scratch(call, worker);
    for (size_t piece = begin; piece < end; piece++) {
        uint8_t *at[LITE_STEP_MAX_VIEWS];
        const size_t count = lite_seek_piece(call, LITE_NUMBER_STRIP, piece, at);
        lite_numbers *next = values;
        for (int v = 1; v < e->loops.views; v++)
            lite_read_numbers(next++, e->types[v], at[v], e->loops.strides[v][0], count);
        for (int i = 0; i < e->code.count; i++)
            apply(e, &e->code.list[i], values, next++->integers, count);
        lite_convert_numbers(next - 1, LITE_NUMBER_INT64, e->types[0], count);
        lite_write_numbers(next - 1, e->types[0], at[0], e->loops.strides[0][0], count);
    }
}

static lite_status run(const lite_call *call) {
    lite_call_loop(call, lite_piece_count(call->step->state, LITE_NUMBER_STRIP), compute_pieces);
    return LITE_OK;
}

static bool read_types(expression *e, const lite_program_step *step) {
    lite_number_type shared = LITE_NUMBER_BOOL;
    for (int v = 0; v < step->view_count; v++) {
        const lite_view *view = &step->views[v];
        if (!lite_same_shape(step->views, view) || !lite_view_has_type(view, step->params[v]))
            return false;
        const lite_number_type type = e->types[v] = (lite_number_type)step->params[v];
        if (type == LITE_NUMBER_BOOL) continue;
        if (type > LITE_NUMBER_INT64 || (shared != LITE_NUMBER_BOOL && shared != type))
            return false;
        shared = type;
        const bool is_unsigned =
            type == LITE_NUMBER_UINT8 || type == LITE_NUMBER_UINT16 || type == LITE_NUMBER_UINT32;
        e->mask = UINT64_MAX >> (64 - 8 * view->element_bytes);
        e->sign = is_unsigned ? 0 : e->mask / 2 + 1;
    }
    return shared != LITE_NUMBER_BOOL;
}

static lite_status prepare(lite_program_step *step, const lite_context *context) {
    (void)context;
    expression *e = lite_new_state(step, sizeof *e);
    if (!e) return lite_no_memory();
    const size_t views = (size_t)step->view_count;
    if (!lite_decode_instructions(&e->code, step, views, takes_integers) || !read_types(e, step))
        return lite_malformed("an integer step has the wrong views, types or instructions");
    lite_loops_init(&e->loops, step->views, step->view_count);
    const size_t values = views + (size_t)e->code.count;
    step->kernel = "int_elementwise";
    step->work = lite_work(lite_view_count(step->views), values * sizeof(int64_t));
    step->worker_scratch = values * sizeof(lite_numbers);
    return LITE_OK;
}

const lite_step_functions lite_int_elementwise_step = {prepare, run};
