#pragma once

#include "runtime/context.h"
#include "runtime/registry.h"

/* What an "image_to_tensor" kernel does. */
typedef struct {
    /* dst[i] = src[i] * gain + offset, as floats. The multiply and the add round separately, so
     * every instruction set gives the same bits. */
    void (*normalize)(const uint8_t *src, uint8_t *dst, size_t count, float gain, float offset,
                      bool streams);
    /* To int8 or uint8. NaN gives the lowest value. */
    void (*round)(uint8_t *dst, const float *src, size_t count, lite_dtype dtype);
} lite_normalizer;

static inline const lite_normalizer *lite_normalizer_for(const lite_context *context) {
    lite_kernel_cursor cursor = {.isa = context->isa};
    return lite_kernel_next(&cursor, "image_to_tensor")->functions;
}

static inline size_t lite_tensor_element_bytes(lite_dtype dtype) {
    return dtype == LITE_INT8 || dtype == LITE_UINT8 ? 1 : sizeof(float);
}

static inline lite_status lite_check_tensor_dtype(lite_dtype dtype) {
    if (!dtype || dtype == LITE_FLOAT32 || lite_tensor_element_bytes(dtype) == 1) return LITE_OK;
    return lite_fail(LITE_INVALID_ARGUMENT, "the dtype must be float32, uint8 or int8, not %d",
                     (int)dtype);
}
