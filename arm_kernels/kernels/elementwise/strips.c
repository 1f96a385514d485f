/* The loops of elementwise instructions. Compiled once per instruction set. */
#include "kernels/elementwise/strips.h"

#include "simd/functions.h"
#include "simd/lanes.h"
#include "simd/partial.h"

enum { PREFETCH_BYTES = 2048 };
enum { VECTORS = VF32_COUNT < (int)LITE_STRIP_STEP ? 2 : 1, STEP = VECTORS * VF32_COUNT };

LITE_INLINE vf32 as_number(vf32 mask) { return (vf32)((vi32)mask & (vi32)vf32_splat(1)); }

LITE_INLINE vi32 truth(vf32 x) { return ~(vi32)vf32_is(x, 0); }

LITE_INLINE vf32 compute(lite_opcode opcode, vf32 a, vf32 b, vf32 c) {
    switch (opcode) {
    case LITE_OP_NEGATIVE: return vf32_negate(a);
    case LITE_OP_ABS: return vf32_abs(a);
    case LITE_OP_FLOOR: return vf32_floor(a);
    case LITE_OP_SQRT: return vf32_sqrt(a);
    case LITE_OP_EXP: return vf32_exp(a);
    case LITE_OP_LOG: return vf32_log(a);
    case LITE_OP_TANH: return vf32_tanh(a);
    case LITE_OP_SIGMOID: return vf32_sigmoid(a);
    case LITE_OP_ERF: return vf32_erf(a);
    case LITE_OP_ADD: return vf32_add(a, b);
    case LITE_OP_SUBTRACT: return vf32_sub(a, b);
    case LITE_OP_MULTIPLY: return vf32_mul(a, b);
    case LITE_OP_DIVIDE: return vf32_div(a, b);
    case LITE_OP_POWER: return vf32_power(a, b);
    case LITE_OP_MAXIMUM: return vf32_max(a, b);
    case LITE_OP_MINIMUM: return vf32_min(a, b);
    case LITE_OP_LESS: return as_number(vf32_less(a, b));
    case LITE_OP_LESS_EQUAL: return as_number(vf32_less_equal(a, b));
    case LITE_OP_EQUAL: return as_number(vf32_equal(a, b));
    case LITE_OP_NOT_EQUAL: return as_number((vf32) ~(vi32)vf32_equal(a, b));
    case LITE_OP_MULTIPLY_ADD: return vf32_fma(a, b, c);
    case LITE_OP_WHERE: return vf32_select(vf32_is(a, 0), c, b);
    case LITE_OP_SIN: return vf32_sine(a, false);
    case LITE_OP_COS: return vf32_sine(a, true);
    case LITE_OP_CEIL: return vf32_negate(vf32_floor(vf32_negate(a)));
    case LITE_OP_RINT: return vf32_rint(a);
    case LITE_OP_TRUNC: return vf32_with_sign_of(vf32_floor(vf32_abs(a)), a);
    case LITE_OP_LOGICAL_NOT: return as_number(vf32_is(a, 0));
    case LITE_OP_LOGICAL_AND: return as_number((vf32)(truth(a) & truth(b)));
    case LITE_OP_LOGICAL_OR: return as_number((vf32)(truth(a) | truth(b)));
    case LITE_OP_LOGICAL_XOR: return as_number((vf32)(truth(a) ^ truth(b)));
    default: return a;
    }
}

/* `count` is a multiple of STEP, and a streamed `dst` is aligned. */
LITE_INLINE void loop(lite_opcode opcode, float *dst, const lite_operand *operands, size_t count,
                      bool streams) {
    const float *a = operands[0].data, *b = operands[1].data, *c = operands[2].data;
    const size_t a_step = STEP & operands[0].mask, b_step = STEP & operands[1].mask,
                 c_step = STEP & operands[2].mask;
    for (const float *end = dst + count; dst != end;
         dst += STEP, a += a_step, b += b_step, c += c_step) {
        vf32 y[VECTORS];
        LITE_UNROLL
        for (int i = 0; i < STEP; i += VF32_COUNT)
            y[i / VF32_COUNT] =
                compute(opcode, vf32_load(a + i), vf32_load(b + i), vf32_load(c + i));
        if (VEC_CAN_STREAM && streams) {
            prefetch(a, PREFETCH_BYTES);
            if (lite_operand_count(opcode) > 1) prefetch(b, PREFETCH_BYTES);
            LITE_UNROLL
            for (int v = 0; v < VECTORS; v++) vf32_stream(dst + v * VF32_COUNT, y[v]);
        } else {
            prefetch(dst, PREFETCH_BYTES);
            LITE_UNROLL
            for (int v = 0; v < VECTORS; v++) vf32_store(dst + v * VF32_COUNT, y[v]);
        }
    }
}

#define LOOP_CASE(name)                                                                            \
    case LITE_OP_##name: loop(LITE_OP_##name, dst, operands, count, streams); break

LITE_NOINLINE void apply_whole(lite_opcode opcode, float *dst, const lite_operand *operands,
                               size_t count, bool streams) {
    switch (opcode) {
        LOOP_CASE(NEGATIVE);
        LOOP_CASE(ABS);
        LOOP_CASE(FLOOR);
        LOOP_CASE(SQRT);
        LOOP_CASE(EXP);
        LOOP_CASE(LOG);
        LOOP_CASE(TANH);
        LOOP_CASE(SIGMOID);
        LOOP_CASE(ERF);
        LOOP_CASE(ADD);
        LOOP_CASE(SUBTRACT);
        LOOP_CASE(MULTIPLY);
        LOOP_CASE(DIVIDE);
        LOOP_CASE(POWER);
        LOOP_CASE(MAXIMUM);
        LOOP_CASE(MINIMUM);
        LOOP_CASE(LESS);
        LOOP_CASE(LESS_EQUAL);
        LOOP_CASE(EQUAL);
        LOOP_CASE(NOT_EQUAL);
        LOOP_CASE(MULTIPLY_ADD);
        LOOP_CASE(WHERE);
        LOOP_CASE(SIN);
        LOOP_CASE(COS);
        LOOP_CASE(CEIL);
        LOOP_CASE(RINT);
        LOOP_CASE(TRUNC);
        LOOP_CASE(LOGICAL_NOT);
        LOOP_CASE(LOGICAL_AND);
        LOOP_CASE(LOGICAL_OR);
        LOOP_CASE(LOGICAL_XOR);
    default: loop(LITE_OP_IDENTITY, dst, operands, count, streams);
    }
}

static void copy_short(float *dst, const float *src, size_t count) {
    const size_t whole = count >= VF32_COUNT ? VF32_COUNT : 0;
    if (whole) vf32_store(dst, vf32_load(src));
    copy_few(dst + whole, src + whole, count - whole);
}

/* Fewer than STEP floats, by way of copies, so that each instruction needs only one loop. */
static void apply_short(lite_opcode opcode, float *dst, const lite_operand *operands,
                        size_t count) {
    float copies[4][STEP] = {{0}};
    lite_operand copied[3] = {operands[0], operands[1], operands[2]};
    for (int i = 0; i < 3; i++) {
        if (!operands[i].mask) continue;
        copy_short(copies[i], operands[i].data, count);
        copied[i].data = copies[i];
    }
    apply_whole(opcode, copies[3], copied, STEP, false);
    copy_short(dst, copies[3], count);
}

static void advance(lite_operand operands[3], size_t count) {
    for (int i = 0; i < 3; i++) operands[i].data += count & operands[i].mask;
}

static void apply(lite_opcode opcode, float *dst, const lite_operand first[3], size_t count,
                  bool streams) {
    lite_operand operands[3] = {first[0], first[1], first[2]};
    streams &= VEC_CAN_STREAM;
    const size_t head = streams ? lite_min((0 - (uintptr_t)dst) / sizeof(float) % STEP, count) : 0;
    const size_t tail = (count - head) % STEP, body = count - head - tail;
    if (head) apply_short(opcode, dst, operands, head);
    advance(operands, head);
    apply_whole(opcode, dst + head, operands, body, streams);
    advance(operands, body);
    if (tail) apply_short(opcode, dst + head + body, operands, tail);
}

static void spread(float *dst, const uint8_t *values, ptrdiff_t stride, size_t rows, size_t cols) {
    for (size_t row = 0; row < rows; row++, dst += cols) {
        const vf32 value = vf32_splat(*(const float *)(values + lite_step(row, stride)));
        for (size_t i = 0; i < cols; i += STEP) {
            LITE_UNROLL
            for (int v = 0; v < VECTORS; v++) vf32_store(dst + i + v * VF32_COUNT, value);
        }
    }
}

/* Each row is copied in pieces of constant size, of which the last overlaps the one before it. */
LITE_INLINE void copy_in_pieces(uint8_t *dst, ptrdiff_t dst_stride, const uint8_t *src,
                                ptrdiff_t src_stride, size_t rows, size_t bytes, size_t piece) {
    for (size_t row = 0; row < rows; row++) {
        uint8_t *to = dst + lite_step(row, dst_stride);
        const uint8_t *from = src + lite_step(row, src_stride);
        if (piece == sizeof(vf32)) {
            for (size_t i = 0; i + piece < bytes; i += piece)
                vf32_store(opaque(to + i), vf32_load((const float *)(from + i)));
            vf32_store(to + bytes - piece, vf32_load((const float *)(from + bytes - piece)));
        } else {
            memcpy(to, from, piece);
            if (bytes > piece) memcpy(to + bytes - piece, from + bytes - piece, piece);
        }
    }
}

static void copy_rows(void *dst, ptrdiff_t dst_stride, const void *src, ptrdiff_t src_stride,
                      size_t rows, size_t cols) {
    const size_t bytes = cols * sizeof(float);
    if (cols >= VF32_COUNT)
        copy_in_pieces(dst, dst_stride, src, src_stride, rows, bytes, sizeof(vf32));
    else if (VF32_COUNT > 8 && cols >= 8)
        copy_in_pieces(dst, dst_stride, src, src_stride, rows, bytes, 32);
    else if (cols >= 4)
        copy_in_pieces(dst, dst_stride, src, src_stride, rows, bytes, 16);
    else if (cols >= 2)
        copy_in_pieces(dst, dst_stride, src, src_stride, rows, bytes, 8);
    else
        copy_in_pieces(dst, dst_stride, src, src_stride, rows, sizeof(float), sizeof(float));
}

static void gather(float *dst, const uint8_t *src, const ptrdiff_t strides[2], size_t rows,
                   size_t cols) {
    const ptrdiff_t step = strides[0] / (ptrdiff_t)sizeof(float);
    if (step == 1) copy_rows(dst, lite_step(cols, sizeof(float)), src, strides[1], rows, cols);
    for (size_t row = 0; step != 1 && row < rows; row++, dst += cols) {
        const float *from = (const float *)(src + lite_step(row, strides[1]));
        size_t i = 0;
        for (; i + VF32_COUNT <= cols; i += VF32_COUNT)
            vf32_store(dst + i, vf32_load_strided(from + lite_step(i, step), step));
        for (; i < cols; i++) dst[i] = from[lite_step(i, step)];
    }
}

static void scatter(uint8_t *dst, const ptrdiff_t strides[2], const float *src, size_t rows,
                    size_t cols) {
    const ptrdiff_t step = strides[0] / (ptrdiff_t)sizeof(float);
    if (step == 1) copy_rows(dst, strides[1], src, lite_step(cols, sizeof(float)), rows, cols);
    for (size_t row = 0; step != 1 && row < rows; row++, src += cols) {
        float *to = (float *)(dst + lite_step(row, strides[1]));
        for (size_t i = 0; i < cols; i++) to[lite_step(i, step)] = src[i];
    }
}

static void from_bools(float *dst, const uint8_t *src, size_t count) {
    size_t i = 0;
    for (vf32 v[4]; i + 4 * VF32_COUNT <= count; i += 4 * VF32_COUNT) {
        vf32_load_u8x4(src + i, v);
        memcpy(dst + i, v, sizeof v);
    }
    for (; i < count; i++) dst[i] = src[i];
}

static void to_bools(uint8_t *restrict dst, const float *restrict src, size_t count) {
    size_t i = 0;
    for (; i + 32 <= count; i += 32) /* compilers vectorise a loop of constant length at -O2 */
        for (size_t j = 0; j < 32; j++) dst[i + j] = src[i + j] != 0;
    for (; i < count; i++) dst[i] = src[i] != 0;
}

static const lite_strip_functions functions = {apply,   spread,     gather,
                                               scatter, from_bools, to_bools};

const lite_kernel LITE_FOR_ISA(lite_elementwise_kernels)[] = {
    LITE_KERNEL("elementwise_fp32", "elementwise", "fp32", "any", &functions),
    {{0}, NULL},
};
