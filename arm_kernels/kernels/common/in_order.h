/* The inner loop of a product, scheduled by hand for Cortex-A53 and A55, in fp32, fp16 or int8.
 *
 * These cores issue two instructions a cycle, in order, and nothing for two cycles behind a load of
 * 128 bits. So weights come in pieces: the low half, the high half by way of a general register,
 * and an insert that joins them. Each piece issues beside a product, well before it is needed.
 * benchmarks/issue_rules.py has the rules.
 *
 * The tile is 4 rows by 4 vectors, and a *turn* takes 16 bytes of each row. Each sum gets its terms
 * in the usual order. Every instruction is volatile assembly, whose order compilers keep. */
#pragma once

#include "runtime/issue_orders.h"
#include "simd/integer.h"
#include "simd/reals.h"

enum { IN_ORDER_ROWS = 4, IN_ORDER_VECTORS = 4 };

/* For each turn the line at `next` goes to L2, and it moves on by `step`. */
typedef struct {
    uintptr_t next;
    size_t step;
} lite_fetcher;

#if defined(LITE_ISA_DOTPROD)
#define IN_ORDER_PRODUCT(lane) "sdot %0.4s, %1.16b, %2.4b[" #lane "]"
typedef vsum in_order_sum;
enum { FACTOR_BYTES = 4 };
#elif defined(LITE_ISA_FP16)
#define IN_ORDER_PRODUCT(lane) "fmla %0.8h, %1.8h, %2.h[" #lane "]"
typedef vreal in_order_sum;
enum { FACTOR_BYTES = 2 };
#elif defined(LITE_ISA_NEON) && defined(__aarch64__) && !defined(LITE_HALF)
#define IN_ORDER_PRODUCT(lane) "fmla %0.4s, %1.4s, %2.s[" #lane "]"
typedef vreal in_order_sum;
enum { FACTOR_BYTES = 4 };
#endif

#if defined(IN_ORDER_PRODUCT)

/* A *bar* is the products of eight vectors of weights. Its score has a letter for each instruction:
 *
 *   *  the next product                    a  loads 8 bytes of the next row
 *   l  loads a vector's low half           g  loads them to the general register instead
 *   h  its high half, to that register     j  inserts those
 *   i  inserts that                        n  moves on along the rows
 *   p  prefetches weights to L1            f  prefetches at the fetcher, or moves it on
 *
 * Weights are loaded two vectors ahead, and rows 8 bytes ahead. */
enum { BAR_VECTORS = 8, BAR_STEPS = BAR_VECTORS / IN_ORDER_VECTORS, LINES = 11, LETTERS = 8 };
enum { HALF_BYTES = VEC_BYTES / 2, BARS_PER_LOAD = HALF_BYTES / FACTOR_BYTES / BAR_STEPS };
enum { BARS_PER_TURN = 2 * BARS_PER_LOAD, AHEAD = 2, HELD_VECTORS = 4, PREFETCH_BYTES = 512 };
enum { TURN_WEIGHT_BYTES = BARS_PER_TURN * BAR_VECTORS * VEC_BYTES };

static const char scores[][LINES][LETTERS + 1] = {
    /* Any of the others can issue beside a product. */
    [LITE_AS_A55] = {"*l*i*h*n", "*l*i*h*p", "*l*i*h*a", "*l*i*h*a", "*l*i*h*a", "*l*i*h*p",
                     "*l*i*h*a", "*l*i*h*f"},
    /* A vector's load or insert cannot, nor four cycles behind one. They get each fourth cycle. */
    [LITE_AS_A53] = {"li*h*n*", "li*h*p*", "li*h**", "ai*g*f*", "lj*h**", "li*h*p*", "li*h**",
                     "ai***", "l*h**", "li*h**", "a**"},
};

typedef struct {
    const uint8_t *const *rows, *turn_weights;
    ptrdiff_t offset;
    vec factors[2][IN_ORDER_ROWS], weights[HELD_VECTORS];
    uint64_t general;
    bool fetches;
    lite_fetcher fetcher;
} pipeline;

/* These are constants. Nothing is loaded for a turn after the last. */
typedef struct {
    int number;
    bool is_in_last_turn;
    int products, rows;   /* so far */
    int loaded, inserted; /* the latest vectors of weights, counted from the turn's first */
} bar;

#if defined(LITE_ISA_FP16)
#define LANE_SOURCE "x" /* only the first 16 registers give a half by its lane */
#else
#define LANE_SOURCE "w"
#endif
#define PRODUCT_BY(lane)                                                                           \
    __asm__ volatile(IN_ORDER_PRODUCT(lane) : "+w"(*sum) : "w"(weights), LANE_SOURCE(factors))

LITE_INLINE void issue_product(in_order_sum *sum, vec weights, vec factors, int lane) {
    switch (lane) {
    case 0: PRODUCT_BY(0); break;
    case 1: PRODUCT_BY(1); break;
    case 2: PRODUCT_BY(2); break;
    default: PRODUCT_BY(3);
    }
}

/* It claims to read the vector, which keeps gcc from moving that to another register. */
LITE_INLINE void load_low(vec *v, const uint8_t *base, ptrdiff_t offset) {
    __asm__ volatile("ldr %d0, [%1, %2]" : "+w"(*v) : "r"(base), "ri"(offset));
}

LITE_INLINE void load_general(pipeline *p, const uint8_t *base, ptrdiff_t offset) {
    __asm__ volatile("ldr %0, [%1, %2]" : "=r"(p->general) : "r"(base), "ri"(offset));
}

LITE_INLINE vec *held(pipeline *p, int vector) { return &p->weights[vector % HELD_VECTORS]; }

LITE_INLINE void issue_for_weights(char letter, pipeline *p, bar *b) {
    b->loaded += letter == 'l';
    b->inserted += letter == 'i';
    const int vector = letter == 'i' ? b->inserted : b->loaded;
    const ptrdiff_t offset = vector * VEC_BYTES;
    if (b->is_in_last_turn && vector >= BARS_PER_TURN * BAR_VECTORS) return;
    if (letter == 'l') load_low(held(p, vector), p->turn_weights, offset);
    if (letter == 'h') load_general(p, p->turn_weights, offset + HALF_BYTES);
    if (letter == 'i')
        __asm__ volatile("ins %0.d[1], %1" : "+w"(*held(p, vector)) : "r"(p->general));
    if (letter == 'p')
        __asm__ volatile("prfm pldl1keep, [%0, %1]"
                         :
                         : "r"(p->turn_weights), "ri"(offset + PREFETCH_BYTES));
}

LITE_INLINE void issue_for_rows(char letter, pipeline *p, bar *b) {
    const int half = b->number / BARS_PER_LOAD;
    if (b->number % BARS_PER_LOAD || (b->is_in_last_turn && half)) return;
    vec *factors = p->factors[!half] + b->rows;
    if (letter == 'n') __asm__ volatile("add %0, %0, #8" : "+r"(p->offset));
    if (letter == 'a') load_low(factors, p->rows[b->rows], p->offset);
    if (letter == 'g') load_general(p, p->rows[b->rows], p->offset);
    if (letter == 'j') __asm__ volatile("ins %0.d[0], %1" : "+w"(*factors) : "r"(p->general));
    b->rows += letter == 'a' || letter == 'j';
}

LITE_INLINE void issue(char letter, in_order_sum *sums, pipeline *p, bar *b) {
    if (letter == '*') {
        const int row = b->products % IN_ORDER_ROWS, vector = b->products++ / IN_ORDER_ROWS;
        issue_product(&sums[row * IN_ORDER_VECTORS + vector % IN_ORDER_VECTORS], *held(p, vector),
                      p->factors[b->number / BARS_PER_LOAD][row],
                      b->number % BARS_PER_LOAD * BAR_STEPS + vector / IN_ORDER_VECTORS);
    } else if (letter == 'f' && p->fetches) {
        lite_fetcher *f = &p->fetcher;
        if (b->number == 0) __asm__ volatile("prfm pldl2keep, [%0]" : : "r"(f->next));
        if (b->number == 1) __asm__ volatile("add %0, %0, %1" : "+r"(f->next) : "r"(f->step));
    } else {
        issue_for_weights(letter, p, b);
        issue_for_rows(letter, p, b);
    }
}

LITE_INLINE void take_turn(in_order_sum *sums, pipeline *p, lite_issue_order order, bool is_last) {
    LITE_UNROLL
    for (int number = 0; number < BARS_PER_TURN; number++) {
        const int first = number * BAR_VECTORS;
        bar b = {number, is_last, .loaded = first + AHEAD - 1, .inserted = first};
        LITE_UNROLL
        for (int line = 0; line < LINES; line++) {
            LITE_UNROLL
            for (int i = 0; i < LETTERS; i++) issue(scores[order][line][i], sums, p, &b);
        }
    }
    __asm__ volatile("add %0, %0, %1" : "+r"(p->turn_weights) : "I"(TURN_WEIGHT_BYTES));
}

/* Adds at least one turn of products, from `offset` bytes into the rows. `sums` is row by row, and
 * `fetcher` may be NULL. */
LITE_INLINE void add_turns_in_order(lite_issue_order order, in_order_sum *sums,
                                    const uint8_t *const *rows, ptrdiff_t offset,
                                    const void *weights, size_t turns, lite_fetcher *fetcher) {
    pipeline p = {rows, weights, offset, .fetches = fetcher};
    if (fetcher) p.fetcher = *fetcher;
    LITE_UNROLL
    for (int i = 0; i < IN_ORDER_ROWS; i++) /* any contents will do, and cost nothing */
        __asm__ volatile("" : "=w"(p.weights[i]), "=w"(p.factors[0][i]), "=w"(p.factors[1][i]));
    p.weights[0] = vec_load(weights);
    load_general(&p, weights, VEC_BYTES + HALF_BYTES);
    load_low(&p.weights[1], weights, VEC_BYTES);
    LITE_UNROLL
    for (int r = 0; r < IN_ORDER_ROWS; r++) load_low(&p.factors[0][r], rows[r], offset);
    const uint8_t *last = p.turn_weights + (turns - 1) * TURN_WEIGHT_BYTES;
    while (p.turn_weights != last) take_turn(sums, &p, order, false);
    take_turn(sums, &p, order, true);
    if (fetcher) *fetcher = p.fetcher;
}

/* What the calling thread should use for rows of that many bytes, by one panel. */
static inline lite_issue_order choose_order(size_t rows, size_t row_bytes) {
    if (rows < IN_ORDER_ROWS) return LITE_OUT_OF_ORDER;
    return lite_issue_order_for(rows * row_bytes * IN_ORDER_VECTORS / FACTOR_BYTES);
}

#endif
