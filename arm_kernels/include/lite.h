/* lite's C interface. docs/c_api.md shows it in use. */
#ifndef LITE_INCLUDED
#define LITE_INCLUDED

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define LITE_MAX_RANK 64
#define LITE_MAX_THREADS 256
#define LITE_MAX_FRAME_SIDE 65536
#define LITE_FORMAT_VERSION 2

/* ---- Errors ---- */

typedef enum {
    LITE_OK,
    LITE_INVALID_ARGUMENT,
    LITE_OUT_OF_MEMORY,
    LITE_SYSTEM_ERROR,
    LITE_OVERLAP,     /* source and destination share memory; nothing was written */
    LITE_BIND_FAILED, /* the call did its work, but a thread is not on the core chosen for it */
    LITE_BAD_FILE,    /* truncated, corrupt, malformed or from a newer lite */
    LITE_OVERFLOW,    /* a layer's values are too large for fp16, so the outputs are not valid */
    LITE_CANCELLED    /* by lite_instance_cancel() */
} lite_status;

/* The cause of this thread's latest status other than LITE_OK. */
const char *lite_last_error(void);

/* ---- Contexts ---- */

typedef enum {
    LITE_POWER_HIGH,
    LITE_POWER_LOW,
    LITE_POWER_FULL,
    LITE_POWER_NO_BIND,
    LITE_POWER_RAND_HIGH,
    LITE_POWER_RAND_LOW
} lite_power_mode;

typedef struct lite_context lite_context;

/* One unbound thread, on the best instruction set or the one that LITE_ISA names. */
lite_status lite_context_create(lite_context **context);
/* `threads` = 0 asks for all that the mode allows. */
lite_status lite_context_set_run_mode(lite_context *context, lite_power_mode mode, int threads);
/* One thread on each listed core. */
lite_status lite_context_set_cores(lite_context *context, const int *cores, int count);
void lite_context_free(lite_context *context);

/* ---- Models ---- */

/* A file's programs and packed weights, which no run changes. */
typedef struct lite_model lite_model;

/* What a file may ask for. A field that is 0 takes its default. */
typedef struct {
    uint64_t memory_bytes; /* for the model and one set of inputs and outputs; 4 GiB */
    uint64_t work;         /* of one run, in about multiplications; 2^43 */
} lite_limits;

/* Reads the whole file, checks it and packs its weights for this CPU. The model runs on `context`,
 * which must outlive it and should already have its threads. `limits` may be NULL. */
lite_status lite_model_load(lite_context *context, const char *path, const lite_limits *limits,
                            lite_model **model);
/* The bytes are copied, so they need no alignment and may be freed at once. */
lite_status lite_model_load_memory(lite_context *context, const void *bytes, size_t size,
                                   const lite_limits *limits, lite_model **model);
/* Reads a part of an open file, such as an APK's uncompressed asset. A size of UINT64_MAX is all
 * the rest. The descriptor stays open, and its position does not move. */
lite_status lite_model_load_descriptor(lite_context *context, int descriptor, uint64_t offset,
                                       uint64_t size, const lite_limits *limits,
                                       lite_model **model);
void lite_model_free(lite_model *model);

/* The numbers are ONNX's. */
typedef enum {
    LITE_FLOAT32 = 1,
    LITE_UINT8 = 2,
    LITE_INT8 = 3,
    LITE_UINT16 = 4,
    LITE_INT16 = 5,
    LITE_INT32 = 6,
    LITE_INT64 = 7,
    LITE_BOOL = 9,
    LITE_FLOAT16 = 10,
    LITE_FLOAT64 = 11,
    LITE_UINT32 = 12,
    LITE_UINT64 = 13,
    LITE_BFLOAT16 = 16 /* only within a model */
} lite_dtype;

/* "float32" and the like, or NULL for another number. */
const char *lite_dtype_name(lite_dtype dtype);

/* The lengths least, least + step and so on, up to most. */
typedef struct {
    int64_t least, most, step;
} lite_length_range;

/* An input or output: a dense array in row-major order. */
typedef struct {
    const char *name;
    lite_dtype dtype;
    int rank;
    const int64_t *shape;
    size_t element_bytes, bytes;
    /* -1, or the first axis of an output whose length depends on data. `shape` then has capacities,
     * and lite_instance_output() has what a run made of them. */
    int counted_axis;
    uint32_t open_axes;              /* a bit for each axis whose length may differ among runs */
    const lite_length_range *ranges; /* for each axis of an input, the lengths that may be set */
    int carried; /* -1, or the input that an output is carried to, or the output that an input gets
                  */
    float scale; /* 0 unless it is quantised: a number is (element - zero_point) * scale */
    int32_t zero_point;
} lite_port;

typedef struct {
    const char *kind, *kernel;
    const char *layers, *operators; /* of the source model, joined by " + " */
    int uses_halves;                /* it writes fp16, or computes in it */
} lite_step_info;

/* The model for one set of input shapes or ranges. All variants have the same names and dtypes. */
typedef struct {
    size_t input_count, output_count, step_count;
    const lite_port *inputs, *outputs;
    const lite_step_info *steps;
    size_t arena_bytes;
    size_t number;
} lite_variant;

/* NULL past the last; there is always one. It lives as long as the model. Where it has ranges, its
 * ports have the shapes that an instance starts with. */
const lite_variant *lite_model_variant(const lite_model *model, size_t index);

typedef struct {
    const char *key, *value; /* UTF-8 */
} lite_metadata_entry;

/* What the source model says of itself. NULL past the last. It lives as long as the model. */
const lite_metadata_entry *lite_model_metadata(const lite_model *model, size_t index);

typedef struct {
    const void *data; /* aligned for its elements; NULL gives a carried input its state */
    size_t bytes;     /* the port's */
} lite_input;

typedef struct {
    void
        *data; /* aligned for its elements; overlaps no other array; may be NULL if it is carried */
    size_t bytes; /* at least the port's */
    size_t rows;  /* set by a run: how much of the counted axis, or else the first, is in use */
} lite_output;

/* The shapes, memory and state of one run at a time. With one each, threads run a model at once. */
typedef struct lite_instance lite_instance;

/* The model must outlive the instance's runs. Any thread may call this at any time. */
lite_status lite_instance_create(const lite_model *model, lite_instance **instance);
void lite_instance_free(lite_instance *instance);
/* Starts the sequence of random numbers that this seed gives on every CPU. Until then, each
 * instance has one of its own. */
lite_status lite_instance_seed(lite_instance *instance, uint64_t seed);

typedef struct {
    int rank;
    const int64_t *lengths; /* NULL gives a carried input the shape of its state */
} lite_shape;

/* Takes a shape for each input, and allocates what runs on those need. Unless `shaped` is NULL, it
 * gets the first variant that takes them, with its ports at these shapes. That belongs to the
 * instance, and changes with its shapes. After a failure, set shapes again before a run. */
lite_status lite_instance_set_shapes(lite_instance *instance, const lite_shape *shapes,
                                     size_t count, const lite_variant **shaped);
/* Allocates nothing. It has the shapes that were last set, if those were for this variant. A
 * carried output becomes the state of its input, unless the caller gives memory for both. */
lite_status lite_instance_run(lite_instance *instance, size_t variant, const lite_input *inputs,
                              size_t input_count, lite_output *outputs, size_t output_count);
/* A run that also writes the duration of each of the variant's steps. */
lite_status lite_instance_profile(lite_instance *instance, size_t variant, const lite_input *inputs,
                                  size_t input_count, lite_output *outputs, size_t output_count,
                                  uint64_t *nanoseconds);

/* An output with the shape that the latest run gave it, or NULL. */
const lite_port *lite_instance_output(const lite_instance *instance, size_t index);
/* Forgets the state, which starts again as zeros, or with its growing axis empty. */
void lite_instance_reset(lite_instance *instance);
/* Any thread may call this. A run that is under way ends before its next step, with LITE_CANCELLED
 * and its state as it was. Later runs are not affected. */
void lite_instance_cancel(lite_instance *instance);

/* An instance that comes with the model. Threads take turns for it in the functions after it. */
lite_instance *lite_model_instance(lite_model *model);
lite_status lite_model_seed(lite_model *model, uint64_t seed);
lite_status lite_model_run(lite_model *model, size_t variant, const lite_input *inputs,
                           size_t input_count, lite_output *outputs, size_t output_count);
lite_status lite_model_profile(lite_model *model, size_t variant, const lite_input *inputs,
                               size_t input_count, lite_output *outputs, size_t output_count,
                               uint64_t *nanoseconds);

/* ---- Changing layouts ---- */

/* Axis i of the dense `dst` is axis axes[i] of the dense `src`, whose shape is given. From NCHW to
 * NHWC, the axes are {0, 2, 3, 1}. */
lite_status lite_permute(lite_context *context, int rank, const size_t *shape, const int *axes,
                         size_t element_bytes, const void *src, void *dst);

/* A copy of any strided view into another. */
typedef struct {
    int rank;
    const size_t *shape;
    const ptrdiff_t *src_strides; /* in bytes */
    const ptrdiff_t *dst_strides;
    size_t element_bytes;
    size_t padding; /* the destination's last axis goes on for this many elements, set to zero */
} lite_copy_desc;

typedef struct lite_copy_plan lite_copy_plan;

lite_status lite_copy_plan_create(const lite_context *context, const lite_copy_desc *desc,
                                  lite_copy_plan **plan);
void lite_copy_plan_free(lite_copy_plan *plan);
/* `src` and `dst` point at the elements whose indices are all zero. */
lite_status lite_copy_run(lite_context *context, const lite_copy_plan *plan, const void *src,
                          void *dst);

/* ---- 8-bit pixels to tensors ---- */

/* Channel c of the result is pixel * gain[c] + offset[c]. Axes are in the order N, H, W, C.
 * A result of bytes is that rounded to the nearest, and saturated. For a quantised input, divide
 * gain and offset by its scale, and add its zero point to the offset. */
typedef struct {
    size_t shape[4];          /* at most 4 channels */
    ptrdiff_t src_strides[4]; /* in bytes */
    ptrdiff_t dst_strides[4];
    int swap_rb; /* exchange source channels 0 and 2 first */
    float gain[4];
    float offset[4];
    lite_dtype dtype; /* of the result: LITE_FLOAT32 or 0, LITE_UINT8 or LITE_INT8 */
} lite_image_desc;

lite_status lite_image_to_tensor(lite_context *context, const lite_image_desc *desc,
                                 const void *src, void *dst);

/* ---- Camera frames to tensors, and results back to the frame ---- */

/* Chroma planes have half the height and half the width, rounded up. Alpha is ignored. */
typedef enum {
    LITE_FRAME_NV21, /* planes: Y; pairs of V and U */
    LITE_FRAME_NV12, /* Y; pairs of U and V */
    LITE_FRAME_I420, /* Y; U; V */
    LITE_FRAME_RGB,  /* one plane, as are the next three */
    LITE_FRAME_BGR,
    LITE_FRAME_RGBA,
    LITE_FRAME_BGRA,
    LITE_FRAME_RGB_PLANES, /* R; G; B */
    LITE_FRAME_YUV_420_888 /* Y; U; V, with the strides that Android gives */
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
    /* YUV is BT.601. 1 is full range and -1 video range, with Y in 16..235. 0 is the format's own:
     * full for cameras' NV21 and YUV_420_888, video for decoders' NV12 and I420. */
    int full_range;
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
    float pad[3];     /* the pixel that fills a letterbox's bars */
    lite_dtype dtype; /* as in lite_image_desc */
} lite_frame_target;

/* Where a frame lies in a tensor. */
typedef struct {
    size_t frame_height, frame_width;
    int rotate;
    size_t top, left, height, width;
} lite_placement;

/* Converts, turns, resizes bilinearly and normalises in one pass. `placement` may be NULL. */
lite_status lite_frame_to_tensor(lite_context *context, const lite_frame *frame,
                                 const lite_frame_target *target, void *tensor,
                                 lite_placement *placement);

/* From the tensor's pixels to those of the frame before it was turned, in place. (0, 0) is the
 * outer corner of the first pixel. A point is x, y. A box is two opposite corners, and becomes
 * left, top, right, bottom, clipped to the frame. */
void lite_points_to_frame(const lite_placement *placement, float *points, size_t count);
void lite_boxes_to_frame(const lite_placement *placement, float *boxes, size_t count);

/* ---- Picking the best. Unlike a model's run, these allocate their scratch memory ---- */

/* The places of the k largest values, best first. Of equals the earlier wins; NaN beats all. */
lite_status lite_top_k(const lite_context *context, const float *values, size_t count, size_t k,
                       int64_t *places);

typedef struct {
    const float *boxes;  /* four numbers each: two opposite corners */
    const float *scores; /* of equals the earlier wins; NaN is never kept */
    size_t count;
    size_t capacity;       /* the most to keep */
    float iou_threshold;   /* a box is dropped if it overlaps a kept one by more than this */
    float score_threshold; /* or if its score is not above this; -INFINITY drops none */
    int is_centred;        /* a box is its centre and then its size */
} lite_nms_desc;

/* Non-maximum suppression. Writes the numbers of the boxes that it keeps, best first. */
lite_status lite_nms(const lite_context *context, const lite_nms_desc *desc, int64_t *kept,
                     size_t *kept_count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
