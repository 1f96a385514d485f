#include "program/formulas.h"

#include <math.h>
#include <string.h>

enum { WORDS_EACH = 3 };
_Static_assert(sizeof(lite_symbol) == WORDS_EACH * sizeof(int64_t), "read in place");
_Static_assert(sizeof(lite_formula) == WORDS_EACH * sizeof(int64_t), "read in place");

static void read_formula(lite_reader *r, size_t number) {
    const bool is_constant = lite_read_word(r, "a formula's operation", LITE_LENGTH_CONSTANT,
                                            LITE_LENGTH_BROADCAST) == LITE_LENGTH_CONSTANT;
    const int64_t least = is_constant ? INT64_MIN : 0;
    const int64_t most = is_constant ? INT64_MAX : (int64_t)number - 1;
    lite_read_word(r, "a formula's first operand", least, most);
    lite_read_word(r, "a formula's second operand", least, most);
}

lite_formulas lite_read_formulas(lite_reader *r) {
    lite_formulas f = {.symbol_count = lite_read_count(r, "the count of symbols")};
    f.symbols = (const lite_symbol *)lite_read_words(r, "the symbols", WORDS_EACH * f.symbol_count);
    f.length_count = f.symbol_count + lite_read_count(r, "the count of formulas");
    f.formulas = (const lite_formula *)r->next;
    for (size_t i = f.symbol_count; !r->failed && i < f.length_count; i++) read_formula(r, i);
    return r->failed ? (lite_formulas){0} : f;
}

size_t lite_read_length_number(lite_reader *r, const char *what, const lite_formulas *formulas) {
    return lite_read_size(r, what, 0, (int64_t)formulas->length_count - 1);
}

lite_shape_formula lite_read_shape_formula(lite_reader *r, const lite_formulas *formulas) {
    lite_shape_formula shape = {(int)lite_read_word(r, "a shape's rank", 0, LITE_FILE_MAX_RANK)};
    shape.numbers = r->next;
    for (int i = 0; i < shape.rank; i++) lite_read_length_number(r, "a shape's formula", formulas);
    return shape;
}

/* Rounds down, as Python does. */
static bool divide(int64_t a, int64_t b, int64_t *result) {
    if (!b || (a == INT64_MIN && b == -1)) return false;
    *result = a / b - (a % b && (a < 0) != (b < 0));
    return true;
}

static bool scale(int64_t length, int64_t scale_bits, int64_t *result) {
    const uint32_t bits = (uint32_t)scale_bits;
    float factor;
    memcpy(&factor, &bits, sizeof factor);
    const float product = floorf((float)length * factor);
    if (!(fabsf(product) < 0x1p62f)) return false;
    *result = (int64_t)product;
    return true;
}

static bool compute(lite_length_operation operation, int64_t a, int64_t b, int64_t *result) {
    switch (operation) {
    case LITE_LENGTH_SUM: return !__builtin_add_overflow(a, b, result);
    case LITE_LENGTH_PRODUCT: return !__builtin_mul_overflow(a, b, result);
    case LITE_LENGTH_QUOTIENT: return divide(a, b, result);
    case LITE_LENGTH_SCALED: return scale(a, b, result);
    case LITE_LENGTH_MINIMUM: *result = a < b ? a : b; break;
    case LITE_LENGTH_MAXIMUM: *result = a > b ? a : b; break;
    case LITE_LENGTH_BROADCAST: *result = a == 1 ? b : a; break;
    case LITE_LENGTH_CONSTANT: *result = a; break;
    }
    return true;
}

size_t lite_evaluate_formulas(const lite_formulas *formulas, int64_t *lengths) {
    for (size_t i = formulas->symbol_count; i < formulas->length_count; i++) {
        lite_formula f = formulas->formulas[i - formulas->symbol_count];
        if (f.operation != LITE_LENGTH_CONSTANT) {
            f.a = lengths[f.a];
            f.b = lengths[f.b];
        }
        if (!compute((lite_length_operation)f.operation, f.a, f.b, &lengths[i])) return i;
    }
    return formulas->length_count;
}
