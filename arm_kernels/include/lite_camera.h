/* Camera frames to tensors, and what a model finds there back to the frame. */
#ifndef LITE_CAMERA_INCLUDED
#define LITE_CAMERA_INCLUDED

#include "lite.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LITE_MAX_FRAME_SIDE 65536

/* Chroma planes have half the height and half the width, rounded up. Alpha is ignored. */
typedef enum {
    LITE_FRAME_NV21, /* planes: Y; pairs of V and U */
    LITE_FRAME_NV12, /* Y; pairs of U and V */
    LITE_FRAME_I420, /* Y; U; V. With their strides, this is also Android's YUV_420_888 */
    LITE_FRAME_RGB,  /* one plane, as are the next three */
    LITE_FRAME_BGR,
    LITE_FRAME_RGBA,
    LITE_FRAME_BGRA,
    LITE_FRAME_RGB_PLANES /* R; G; B */
} lite_frame_format;

/* Nothing before the first sample of a row or after its last is read. */
typedef struct {
    const uint8_t *data;
    ptrdiff_t row_stride, pixel_stride; /* in bytes; packed pairs have a pixel stride of 2 */
} lite_plane;

typedef struct {
    lite_frame_format format;
    size_t height, width;
    lite_plane planes[3];
    int full_range; /* YUV is BT.601, with Y in 16..235 unless this is set */
} lite_frame;

typedef enum { LITE_FIT_LETTERBOX, LITE_FIT_STRETCH } lite_fit;

/* A dense tensor with the channels R, G, B. Channel c is pixel * gain[c] + offset[c]. */
typedef struct {
    size_t height, width;
    int rotate; /* the frame is first turned clockwise by 0, 90, 180 or 270 degrees */
    lite_fit fit;
    int channels_last; /* HWC, not CHW */
    int swap_rb;       /* B, G, R */
    float gain[3], offset[3];
    float pad[3]; /* the pixel that fills a letterbox's bars */
} lite_frame_target;

/* Where a frame lies in a tensor. */
typedef struct {
    size_t frame_height, frame_width;
    int rotate;
    size_t top, left, height, width;
} lite_placement;

/* Converts, turns, resizes bilinearly and normalises in one pass. `placement` may be NULL. */
lite_status lite_frame_to_tensor(lite_context *context, const lite_frame *frame,
                                 const lite_frame_target *target, float *tensor,
                                 lite_placement *placement);

/* From the tensor's pixels to those of the frame before it was turned, in place. (0, 0) is the
 * outer corner of the first pixel. A point is x, y. A box is two opposite corners, and becomes
 * left, top, right, bottom, clipped to the frame. */
void lite_points_to_frame(const lite_placement *placement, float *points, size_t count);
void lite_boxes_to_frame(const lite_placement *placement, float *boxes, size_t count);

#ifdef __cplusplus
}
#endif
#endif
