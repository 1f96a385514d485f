#include "tools/lite_test/cases.h"

#include <string.h>

static void copy_from_axis(const lite_copy_desc *desc, int axis, const uint8_t *src, uint8_t *dst) {
    if (axis == desc->rank) {
        for (size_t byte = 0; byte < desc->element_bytes; byte++) dst[byte] = src[byte];
        return;
    }
    const ptrdiff_t length = (ptrdiff_t)desc->shape[axis];
    for (ptrdiff_t i = 0; i < length; i++)
        copy_from_axis(desc, axis + 1, src + i * desc->src_strides[axis],
                       dst + i * desc->dst_strides[axis]);
    if (axis == desc->rank - 1)
        for (ptrdiff_t i = length; i < length + (ptrdiff_t)desc->padding; i++)
            memset(dst + i * desc->dst_strides[axis], 0, desc->element_bytes);
}

void reference_copy(const lite_copy_desc *desc, const uint8_t *src, uint8_t *dst) {
    copy_from_axis(desc, 0, src, dst);
}

void reference_image_to_tensor(const lite_image_desc *desc, const uint8_t *src, uint8_t *dst) {
    static const ptrdiff_t swapped[4] = {2, 1, 0, 3};
    const ptrdiff_t *from = desc->src_strides, *to = desc->dst_strides;
    for (ptrdiff_t n = 0; n < (ptrdiff_t)desc->shape[0]; n++)
        for (ptrdiff_t y = 0; y < (ptrdiff_t)desc->shape[1]; y++)
            for (ptrdiff_t x = 0; x < (ptrdiff_t)desc->shape[2]; x++)
                for (ptrdiff_t c = 0; c < (ptrdiff_t)desc->shape[3]; c++) {
                    const ptrdiff_t channel = desc->swap_rb ? swapped[c] : c;
                    const float pixel =
                        src[n * from[0] + y * from[1] + x * from[2] + channel * from[3]];
                    const float value = pixel * desc->gain[c] + desc->offset[c];
                    memcpy(dst + n * to[0] + y * to[1] + x * to[2] + c * to[3], &value, 4);
                }
}
