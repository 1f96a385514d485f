/* Straight-line arithmetic on lengths. C knows nothing else about the shapes of operators. */
#pragma once

#include "program/words.h"

typedef struct {
    int64_t source; /* a lite_symbol_source */
    int64_t array, place;
} lite_symbol;

/* The operands are the numbers of earlier lengths, but a constant's first is its value. */
typedef struct {
    int64_t operation; /* a lite_length_operation */
    int64_t a, b;
} lite_formula;

/* Lengths are numbered: first the symbols, and then the formulas. */
typedef struct {
    size_t symbol_count, length_count;
    const lite_symbol *symbols;
    const lite_formula *formulas;
} lite_formulas;

/* They stay in the reader's words. The caller checks what the symbols refer to. */
lite_formulas lite_read_formulas(lite_reader *r);
size_t lite_read_length_number(lite_reader *r, const char *what, const lite_formulas *formulas);

/* Given the symbols, fills in the other lengths. Returns the number of the first that overflows or
 * divides by 0, at which it stops, or else their count. */
size_t lite_evaluate_formulas(const lite_formulas *formulas, int64_t *lengths);

/* A shape whose lengths are given by their numbers. */
typedef struct {
    int rank;
    const int64_t *numbers;
} lite_shape_formula;

lite_shape_formula lite_read_shape_formula(lite_reader *r, const lite_formulas *formulas);
