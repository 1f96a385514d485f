#include "tools/lite_test/twins/values.h"

static test_step make_elementwise(uint64_t *random) {
    /* The opcodes for integers lie between the others and the last two. */
    const size_t choice = 1 + random_choice(random, LITE_OP_TANH - 1, LITE_OP_FLOOR_DIVIDE + 1);
    const size_t opcode =
        choice < LITE_OP_FLOOR_DIVIDE ? choice : choice - LITE_OP_FLOOR_DIVIDE + LITE_OP_ARCTAN;
    test_step step = like_views(
        random, 4, (lite_dtype[]){LITE_FLOAT32, LITE_FLOAT32, LITE_FLOAT32, LITE_FLOAT32});
    step.params[ELEMENTWISE_ARITHMETIC] = LITE_FLOAT32;
    add_instruction(&step, (lite_opcode)opcode, 0, 1, 2);
    return step;
}

static void fill_elementwise(const test_step *step, uint64_t *random, bool is_timed) {
    static const float specials[] = {0.0f, -0.0f, 1,     -1,       2,         -3, 0.5f,
                                     100,  -100,  1e30f, INFINITY, -INFINITY, NAN};
    for (int v = LITE_INPUT; has_view(step, v); v++) {
        const test_view *view = &step->views[v];
        float *values = (float *)view->data;
        for (size_t i = span_of(view) / sizeof *values; i--;) {
            const bool is_special = !is_timed && !random_below(random, 4);
            values[i] =
                is_special ? specials[random_below(random, LITE_COUNT(specials))] : 8 * values[i];
            /* Whether a product overflows before it is added depends on FMA. */
            if (step->params[ELEMENTWISE_INSTRUCTIONS] == LITE_OP_MULTIPLY_ADD &&
                values[i] == 1e30f)
                values[i] = 1e15f;
        }
    }
}

/* One instruction on three inputs, of which the first or the result may be boolean. */
static test_step make_integers(uint64_t *random) {
    static const lite_opcode opcodes[] = {
        LITE_OP_ADD,          LITE_OP_IDENTITY,    LITE_OP_NEGATIVE,     LITE_OP_ABS,
        LITE_OP_SUBTRACT,     LITE_OP_MULTIPLY,    LITE_OP_MAXIMUM,      LITE_OP_MINIMUM,
        LITE_OP_LESS,         LITE_OP_LESS_EQUAL,  LITE_OP_EQUAL,        LITE_OP_NOT_EQUAL,
        LITE_OP_MULTIPLY_ADD, LITE_OP_WHERE,       LITE_OP_LOGICAL_NOT,  LITE_OP_LOGICAL_AND,
        LITE_OP_LOGICAL_OR,   LITE_OP_LOGICAL_XOR, LITE_OP_FLOOR_DIVIDE, LITE_OP_FMOD,
        LITE_OP_REMAINDER,    LITE_OP_QUOTIENT,    LITE_OP_BITWISE_AND,  LITE_OP_BITWISE_OR,
        LITE_OP_BITWISE_XOR,  LITE_OP_LEFT_SHIFT,  LITE_OP_RIGHT_SHIFT};
    lite_dtype type;
    do type = random_dtype(random, LITE_INT64);
    while (facts_of(type).kind == TRUTHS || facts_of(type).kind == REALS);
    lite_dtype types[] = {type, type, type, type};
    for (int v = 0; v < 2; v++)
        if (!random_choice(random, 1, 4)) types[v] = LITE_BOOL;
    test_step step = exact_step(random, 4, types);
    step.params[ELEMENTWISE_ARITHMETIC] = type;
    add_instruction(&step, opcodes[random_choice(random, 0, LITE_COUNT(opcodes))], 0, 1, 2);
    return step;
}

/* where(a < b, a - b, max(|a|, b) / 2), on any types. */
static test_step make_reals(uint64_t *random) {
    enum { A, B, IS_LESS, DIFFERENCE, MAGNITUDE, LARGER, TWO, HALF };
    lite_dtype types[3], arithmetic = LITE_FLOAT32;
    for (int v = 0; v < 3; v++) {
        types[v] = random_dtype(random, LITE_FLOAT16);
        if (types[v] == LITE_FLOAT64) arithmetic = LITE_FLOAT64;
    }
    test_step step = exact_step(random, 3, types);
    step.params[ELEMENTWISE_ARITHMETIC] = arithmetic;
    add_instruction(&step, LITE_OP_LESS, A, B, 0);
    add_instruction(&step, LITE_OP_SUBTRACT, A, B, 0);
    add_instruction(&step, LITE_OP_ABS, A, 0, 0);
    add_instruction(&step, LITE_OP_MAXIMUM, MAGNITUDE, B, 0);
    add_instruction(&step, LITE_OP_CONSTANT, 0x4000000000000000, 0, 0);
    add_instruction(&step, LITE_OP_DIVIDE, LARGER, TWO, 0);
    add_instruction(&step, LITE_OP_WHERE, IS_LESS, DIFFERENCE, HALF);
    return step;
}

static void fill_reals(const test_step *step, uint64_t *random, bool is_timed) {
    (void)is_timed;
    for (int v = LITE_INPUT; has_view(step, v); v++) fill_values(&step->views[v], random, 0);
}

static test_step make_comparison(uint64_t *random) {
    const lite_dtype type = random_dtype(random, LITE_INT32);
    test_step step = exact_step(random, 3, (lite_dtype[]){LITE_BOOL, type, type});
    const bool is_half = type == LITE_FLOAT16 || type == LITE_BFLOAT16;
    step.params[ELEMENTWISE_ARITHMETIC] = is_half             ? LITE_FLOAT32
                                          : type == LITE_BOOL ? LITE_INT8
                                                              : type;
    add_instruction(&step, (lite_opcode)(LITE_OP_LESS + random_choice(random, 0, 4)), 0, 1, 0);
    return step;
}

/* ---- The twin of them all ---- */

/* Works on the magnitudes. */
static uint64_t divided(int64_t opcode, value a, value b) {
    if (!b.bits) return 0;
    const uint64_t x = a.real < 0 ? 0 - a.bits : a.bits, y = b.real < 0 ? 0 - b.bits : b.bits;
    const bool signs_differ = (a.real < 0) != (b.real < 0), goes_down = signs_differ && x % y;
    const uint64_t quotient = signs_differ ? 0 - x / y : x / y,
                   rest = a.real < 0 ? 0 - x % y : x % y;
    if (opcode == LITE_OP_QUOTIENT) return quotient;
    if (opcode == LITE_OP_FLOOR_DIVIDE) return quotient - goes_down;
    return opcode == LITE_OP_REMAINDER && goes_down ? rest + b.bits : rest;
}

/* One place at a time. */
static uint64_t shifted(int64_t opcode, value a, value b) {
    const uint64_t sign = (uint64_t)(a.real < 0) << 63;
    for (uint64_t i = 0; i < b.bits && i < 64; i++)
        a.bits = opcode == LITE_OP_LEFT_SHIFT ? a.bits * 2 : a.bits / 2 + sign;
    return a.bits;
}

/* Integers and reals are computed side by side. The type says which of the two counts. */
static value computed(int64_t opcode, value a, value b, value c) {
    const double x = a.real, y = b.real;
    const value negative = {a.type, 0 - a.bits, -x};
    const bool are_equal = a.bits == b.bits && x == y;
    switch (opcode) {
    case LITE_OP_IDENTITY: return a;
    case LITE_OP_NEGATIVE: return negative;
    case LITE_OP_ABS: return signbit(x) ? negative : a;
    case LITE_OP_FLOOR: return real_value(floor(x));
    case LITE_OP_SQRT: return real_value(sqrt(x));
    case LITE_OP_EXP: return real_value(exp(x));
    case LITE_OP_LOG: return real_value(log(x));
    case LITE_OP_TANH: return real_value(tanh(x));
    case LITE_OP_SIGMOID: return real_value(1 / (1 + exp(-x)));
    case LITE_OP_ERF: return real_value(erf(x));
    case LITE_OP_ADD: return (value){a.type, a.bits + b.bits, x + y};
    case LITE_OP_SUBTRACT: return (value){a.type, a.bits - b.bits, x - y};
    case LITE_OP_MULTIPLY: return (value){a.type, a.bits * b.bits, x * y};
    case LITE_OP_DIVIDE: return real_value(x / y);
    case LITE_OP_POWER: return real_value(pow(x, y));
    case LITE_OP_MAXIMUM: return isnan(x) || is_less(b, a) ? a : b;
    case LITE_OP_MINIMUM: return isnan(x) || is_less(a, b) ? a : b;
    case LITE_OP_LESS: return real_value(is_less(a, b));
    case LITE_OP_LESS_EQUAL: return real_value(is_less(a, b) || are_equal);
    case LITE_OP_EQUAL: return real_value(are_equal);
    case LITE_OP_NOT_EQUAL: return real_value(!are_equal);
    case LITE_OP_MULTIPLY_ADD: return (value){a.type, a.bits * b.bits + c.bits, x * y + c.real};
    case LITE_OP_WHERE: return x != 0 ? b : c;
    case LITE_OP_SIN: return real_value(sin(x));
    case LITE_OP_COS: return real_value(cos(x));
    case LITE_OP_LEAKY: return real_value(x < 0 ? x * y : x);
    case LITE_OP_ARCTAN: return real_value(atan(x));
    case LITE_OP_CEIL: return real_value(ceil(x));
    case LITE_OP_RINT: return real_value(rint(x));
    case LITE_OP_TRUNC: return real_value(trunc(x));
    case LITE_OP_LOGICAL_NOT: return real_value(x == 0);
    case LITE_OP_LOGICAL_AND: return real_value(x != 0 && y != 0);
    case LITE_OP_LOGICAL_OR: return real_value(x != 0 || y != 0);
    case LITE_OP_LOGICAL_XOR: return real_value((x != 0) != (y != 0));
    case LITE_OP_BITWISE_AND: return integer_value(a.type, a.bits & b.bits);
    case LITE_OP_BITWISE_OR: return integer_value(a.type, a.bits | b.bits);
    case LITE_OP_BITWISE_XOR: return integer_value(a.type, a.bits ^ b.bits);
    case LITE_OP_LEFT_SHIFT:
    case LITE_OP_RIGHT_SHIFT: return integer_value(a.type, shifted(opcode, a, b));
    default: return integer_value(a.type, divided(opcode, a, b));
    }
}

static value converted(int64_t type, value x) {
    if (type == LITE_FLOAT32) return (value){type, .real = nearest_float(x)};
    uint64_t element;
    write_value(type, &element, x);
    return read_value(type, &element);
}

static value interpret(const test_step *step, const place at) {
    const int64_t type = step->params[ELEMENTWISE_ARITHMETIC];
    value values[TEST_VIEWS + LITE_STEP_MAX_INSTRUCTIONS];
    size_t count = 0;
    for (int v = LITE_INPUT; has_view(step, v); v++)
        values[count++] = converted(type, value_at(step, v, at));
    for (int i = ELEMENTWISE_INSTRUCTIONS; i < step->param_count; i += 4) {
        const int64_t opcode = step->params[i], *operands = step->params + i + 1;
        const value x =
            opcode == LITE_OP_CONSTANT
                ? real_value(float_param(step, i + 1))
                : computed(opcode, values[operands[0]], values[operands[1]], values[operands[2]]);
        values[count++] = converted(type, x);
    }
    return values[count - 1];
}

static void elementwise(const test_step *step) { write_each(step, interpret); }

const step_maker elementwise_steps[] = {
    {"elementwise", make_elementwise, .whole = elementwise, .fill = fill_elementwise,
     .extra_turns = 3},
    {"int_elementwise", make_integers, .whole = elementwise, .fill = fill_inputs, .extra_turns = 2,
     .kind = "elementwise"},
    {"fp_elementwise", make_reals, .whole = elementwise, .fill = fill_reals, .kind = "elementwise"},
    {"comparison", make_comparison, .whole = elementwise, .fill = fill_inputs,
     .kind = "elementwise"},
    {0},
};
