/* The functions of lite.runtime.Native. Java checks what lite.h cannot: that objects are open, and
 * that memory is as large as it is said to be. A function that fails leaves an exception pending.
 */
#include <jni.h>
#include <lite.h>

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter" /* JNI passes `env` and `owner` to all */
#define NATIVE(type, name, ...)                                                                    \
    JNIEXPORT type JNICALL Java_lite_runtime_Native_##name(JNIEnv *env, jclass owner, ##__VA_ARGS__)

static struct {
    jclass native_class, port_class;
    jmethodID fail, new_port;
    jfieldID memory, is_array, offset, byte_count; /* of a Region */
} java;

static jclass keep_class(JNIEnv *env, const char *name) {
    const jclass found = (*env)->FindClass(env, name);
    return found ? (*env)->NewGlobalRef(env, found) : NULL;
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *machine, void *reserved) {
    JNIEnv *env;
    jclass region;
    const bool has_all =
        (*machine)->GetEnv(machine, (void **)&env, JNI_VERSION_1_6) == JNI_OK &&
        (java.native_class = keep_class(env, "lite/runtime/Native")) &&
        (java.fail = (*env)->GetStaticMethodID(env, java.native_class, "fail", "(I[B)V")) &&
        (java.port_class = keep_class(env, "lite/runtime/Port")) &&
        (java.new_port = (*env)->GetMethodID(env, java.port_class, "<init>", "([BI[J[JJIIFI)V")) &&
        (region = (*env)->FindClass(env, "lite/runtime/Region")) &&
        (java.memory = (*env)->GetFieldID(env, region, "memory", "Ljava/lang/Object;")) &&
        (java.is_array = (*env)->GetFieldID(env, region, "isArray", "Z")) &&
        (java.offset = (*env)->GetFieldID(env, region, "offset", "J")) &&
        (java.byte_count = (*env)->GetFieldID(env, region, "byteCount", "J"));
    return has_all ? JNI_VERSION_1_6 : JNI_ERR;
}

/* ---- Values and errors ---- */

static void *pointer(jlong address) { return (void *)(uintptr_t)address; }
static jlong address_of(const void *object) { return (jlong)(uintptr_t)object; }

static jbyteArray new_text(JNIEnv *env, const char *text) {
    const jsize count = (jsize)strlen(text);
    const jbyteArray array = (*env)->NewByteArray(env, count);
    if (array) (*env)->SetByteArrayRegion(env, array, 0, count, (const jbyte *)text);
    return array;
}

static jlongArray new_longs(JNIEnv *env, const void *values, jsize count) {
    const jlongArray array = (*env)->NewLongArray(env, count);
    if (array && count) (*env)->SetLongArrayRegion(env, array, 0, count, values);
    return array;
}

/* Fills a struct or an array that holds nothing but jints. */
static void read_ints(JNIEnv *env, jintArray array, void *to, size_t bytes) {
    (*env)->GetIntArrayRegion(env, array, 0, (jsize)(bytes / sizeof(jint)), to);
}

static bool fail(JNIEnv *env, lite_status status, const char *cause) {
    if ((*env)->ExceptionCheck(env)) return false;
    const jbyteArray text = new_text(env, cause);
    if (text) (*env)->CallStaticVoidMethod(env, java.native_class, java.fail, (jint)status, text);
    return false;
}

static bool lack_memory(JNIEnv *env) { return fail(env, LITE_OUT_OF_MEMORY, "out of memory"); }

static bool succeeds(JNIEnv *env, lite_status status) {
    return status == LITE_OK || status == LITE_BIND_FAILED || fail(env, status, lite_last_error());
}

/* ---- Java's memory ---- */

/* A Region as C sees it. An array is copied: held in place, it would stop the garbage collector. */
typedef struct {
    void *data; /* NULL if the Region has no memory */
    size_t bytes;
    bool is_copy;
    void *copy; /* kept for the next use, until the owner frees it */
    size_t copy_room;
} span;

typedef enum { FROM_JAVA, TO_JAVA } direction;

static bool copy_array(JNIEnv *env, jobject region, const span *s, size_t bytes, direction way) {
    if (!s->is_copy || !bytes) return true;
    const jlong offset = (*env)->GetLongField(env, region, java.offset);
    const jarray array = (*env)->GetObjectField(env, region, java.memory);
    char *elements = (*env)->GetPrimitiveArrayCritical(env, array, NULL);
    if (!elements) return lack_memory(env);
    if (way == TO_JAVA)
        memcpy(elements + offset, s->data, bytes);
    else
        memcpy(s->data, elements + offset, bytes);
    (*env)->ReleasePrimitiveArrayCritical(env, array, elements, way == TO_JAVA ? 0 : JNI_ABORT);
    (*env)->DeleteLocalRef(env, array);
    return true;
}

static bool make_room_for_copy(JNIEnv *env, span *s) {
    if (s->copy_room < s->bytes) {
        free(s->copy);
        s->copy = malloc(s->bytes);
        s->copy_room = s->copy ? s->bytes : 0;
    }
    s->data = s->copy;
    return s->data || lack_memory(env);
}

/* Finds the memory, but does not fill the copy of an array. */
static bool locate(JNIEnv *env, jobject region, span *s) {
    static max_align_t nothing; /* as NULL would ask for a carried port's state */
    const jobject memory = (*env)->GetObjectField(env, region, java.memory);
    *s = (span){.copy = s->copy, .copy_room = s->copy_room};
    if (!memory) return true;
    s->bytes = (size_t)(*env)->GetLongField(env, region, java.byte_count);
    s->is_copy = (*env)->GetBooleanField(env, region, java.is_array);
    char *start = s->is_copy ? NULL : (*env)->GetDirectBufferAddress(env, memory);
    (*env)->DeleteLocalRef(env, memory);
    s->data = &nothing;
    if (!s->bytes) return true;
    if (s->is_copy) return make_room_for_copy(env, s);
    if (!start) return fail(env, LITE_INVALID_ARGUMENT, "a direct buffer has no address");
    s->data = start + (*env)->GetLongField(env, region, java.offset);
    return true;
}

static bool bring_in(JNIEnv *env, jobject region, span *s) {
    return locate(env, region, s) && copy_array(env, region, s, s->bytes, FROM_JAVA);
}

static bool hand_back(JNIEnv *env, jobject region, const span *s) {
    return copy_array(env, region, s, s->bytes, TO_JAVA);
}

/* ARMv7 traps on a float that is not aligned. */
static bool is_aligned_for_floats(JNIEnv *env, const span *s) {
    return (uintptr_t)s->data % sizeof(float) == 0 ||
           fail(env, LITE_INVALID_ARGUMENT, "a buffer's position is not aligned for floats");
}

static bool bring_in_floats(JNIEnv *env, jobject region, span *s) {
    return bring_in(env, region, s) && is_aligned_for_floats(env, s);
}

/* ---- Contexts ---- */

NATIVE(jlong, createContext) {
    lite_context *context;
    return succeeds(env, lite_context_create(&context)) ? address_of(context) : 0;
}

NATIVE(jbyteArray, setRunMode, jlong context, jint mode, jint threads) {
    const lite_status status =
        lite_context_set_run_mode(pointer(context), (lite_power_mode)mode, threads);
    return succeeds(env, status) && status ? new_text(env, lite_last_error()) : NULL;
}

NATIVE(void, freeContext, jlong context) { lite_context_free(pointer(context)); }

/* ---- Models ---- */

NATIVE(jlong, loadPath, jlong context, jbyteArray path) {
    jbyte *text = (*env)->GetByteArrayElements(env, path, NULL);
    if (!text) return lack_memory(env);
    lite_model *model;
    const lite_status status = lite_model_load(pointer(context), (const char *)text, NULL, &model);
    (*env)->ReleaseByteArrayElements(env, path, text, JNI_ABORT);
    return succeeds(env, status) ? address_of(model) : 0;
}

NATIVE(jlong, loadMemory, jlong context, jobject region) {
    span file = {0};
    lite_model *model = NULL;
    if (bring_in(env, region, &file))
        succeeds(env,
                 lite_model_load_memory(pointer(context), file.data, file.bytes, NULL, &model));
    free(file.copy);
    return address_of(model);
}

NATIVE(jlong, loadDescriptor, jlong context, jint descriptor, jlong offset, jlong length) {
    lite_model *model;
    const lite_status status = lite_model_load_descriptor(
        pointer(context), descriptor, (uint64_t)offset, (uint64_t)length, NULL, &model);
    return succeeds(env, status) ? address_of(model) : 0;
}

NATIVE(jint, descriptorNumber, jobject descriptor) {
    const jclass type = (*env)->GetObjectClass(env, descriptor);
#if defined(__ANDROID__)
    const jfieldID number = (*env)->GetFieldID(env, type, "descriptor", "I");
#else
    const jfieldID number = (*env)->GetFieldID(env, type, "fd", "I");
#endif
    return number ? (*env)->GetIntField(env, descriptor, number) : -1;
}

NATIVE(void, freeModel, jlong model) { lite_model_free(pointer(model)); }

NATIVE(jbyteArray, metadata, jlong model, jint index) {
    const lite_metadata_entry *entry = lite_model_metadata(pointer(model), (size_t)index / 2);
    return entry ? new_text(env, index % 2 ? entry->value : entry->key) : NULL;
}

static jobject new_port(JNIEnv *env, const lite_port *port, bool is_output) {
    const jsize range_words =
        is_output ? 0 : port->rank * (jsize)(sizeof(lite_length_range) / sizeof(jlong));
    const jbyteArray name = new_text(env, port->name);
    const jlongArray shape = name ? new_longs(env, port->shape, port->rank) : NULL;
    const jlongArray ranges = shape ? new_longs(env, port->ranges, range_words) : NULL;
    if (!ranges) return NULL;
    return (*env)->NewObject(env, java.port_class, java.new_port, name, (jint)port->dtype, shape,
                             ranges, (jlong)port->bytes, port->counted_axis, port->carried,
                             port->scale, port->zero_point);
}

static jobject port_of(JNIEnv *env, const lite_variant *variant, bool is_output, size_t index) {
    if (!variant || index >= (is_output ? variant->output_count : variant->input_count))
        return NULL;
    return new_port(env, &(is_output ? variant->outputs : variant->inputs)[index], is_output);
}

NATIVE(jobject, variantInput, jlong model, jint variant, jint index) {
    return port_of(env, lite_model_variant(pointer(model), (size_t)variant), false, (size_t)index);
}

/* ---- Running ---- */

typedef struct {
    lite_instance *instance;
    bool owns_instance;
    const lite_variant *shaped;
    size_t input_count, output_count;
    lite_shape *shapes;
    lite_input *inputs;
    lite_output *outputs;
    span spans[]; /* of the inputs and then the outputs */
} runner;

static void free_runner(runner *r) {
    if (r->owns_instance) lite_instance_free(r->instance);
    for (size_t i = 0; i < r->input_count + r->output_count; i++) free(r->spans[i].copy);
    free(r->shapes);
    free(r->inputs);
    free(r->outputs);
    free(r);
}

NATIVE(jlong, createRunner, jlong model, jboolean uses_models_instance) {
    const lite_variant *first = lite_model_variant(pointer(model), 0);
    const size_t ports = first->input_count + first->output_count;
    runner *r = calloc(1, sizeof *r + ports * sizeof(span));
    if (!r) return lack_memory(env);
    r->shaped = first;
    r->input_count = first->input_count;
    r->output_count = first->output_count;
    r->shapes = calloc(ports, sizeof *r->shapes);
    r->inputs = calloc(ports, sizeof *r->inputs);
    r->outputs = calloc(ports, sizeof *r->outputs);
    r->owns_instance = !uses_models_instance;
    if (!r->shapes || !r->inputs || !r->outputs)
        lack_memory(env);
    else if (uses_models_instance)
        r->instance = lite_model_instance(pointer(model));
    else
        succeeds(env, lite_instance_create(pointer(model), &r->instance));
    if (r->instance) return address_of(r);
    free_runner(r);
    return 0;
}

NATIVE(void, freeRunner, jlong address) { free_runner(pointer(address)); }

NATIVE(jobject, port, jlong address, jboolean is_output, jint index) {
    const runner *r = pointer(address);
    return port_of(env, r->shaped, is_output, (size_t)index);
}

NATIVE(void, setShapes, jlong address, jintArray ranks, jlongArray lengths) {
    runner *r = pointer(address);
    jlong *all = (*env)->GetLongArrayElements(env, lengths, NULL);
    if (!all) return;
    const int64_t *next = (const int64_t *)all;
    for (size_t i = 0; i < r->input_count; i++) {
        jint rank;
        (*env)->GetIntArrayRegion(env, ranks, (jsize)i, 1, &rank);
        r->shapes[i] = rank < 0 ? (lite_shape){0} : (lite_shape){rank, next};
        next += r->shapes[i].rank;
    }
    const lite_variant *shaped;
    const lite_status status =
        lite_instance_set_shapes(r->instance, r->shapes, r->input_count, &shaped);
    (*env)->ReleaseLongArrayElements(env, lengths, all, JNI_ABORT);
    if (succeeds(env, status)) r->shaped = shaped;
}

static bool bind_ports(JNIEnv *env, runner *r, jobjectArray regions) {
    bool is_bound = true;
    for (size_t i = 0; is_bound && i < r->input_count + r->output_count; i++) {
        const jobject region = (*env)->GetObjectArrayElement(env, regions, (jsize)i);
        span *s = &r->spans[i];
        if (i < r->input_count) {
            is_bound = bring_in(env, region, s);
            r->inputs[i] = (lite_input){s->data, s->bytes};
        } else {
            is_bound = locate(env, region, s);
            r->outputs[i - r->input_count] = (lite_output){.data = s->data, .bytes = s->bytes};
        }
        (*env)->DeleteLocalRef(env, region);
    }
    return is_bound;
}

NATIVE(void, run, jlong address, jobjectArray regions) {
    runner *r = pointer(address);
    bool is_well = bind_ports(env, r, regions) &&
                   succeeds(env, lite_instance_run(r->instance, r->shaped->number, r->inputs,
                                                   r->input_count, r->outputs, r->output_count));
    for (size_t i = 0; is_well && i < r->output_count; i++) {
        const span *s = &r->spans[r->input_count + i];
        if (!s->is_copy) continue;
        const jobject region =
            (*env)->GetObjectArrayElement(env, regions, (jsize)(r->input_count + i));
        is_well = copy_array(env, region, s, lite_instance_output(r->instance, i)->bytes, TO_JAVA);
        (*env)->DeleteLocalRef(env, region);
    }
}

static lite_instance *instance_at(jlong address) { return ((runner *)pointer(address))->instance; }

NATIVE(jlong, resultLength, jlong address, jint output, jint axis) {
    const lite_port *port = lite_instance_output(instance_at(address), (size_t)output);
    return port && axis >= 0 && axis < port->rank ? port->shape[axis] : -1;
}

NATIVE(void, reset, jlong address) { lite_instance_reset(instance_at(address)); }
NATIVE(void, cancel, jlong address) { lite_instance_cancel(instance_at(address)); }

/* ---- Layouts ---- */

NATIVE(void, permute, jlong context, jlongArray shape_array, jintArray axes_array,
       jint element_bytes, jobject from_region, jobject to_region) {
    const jsize rank = (*env)->GetArrayLength(env, shape_array);
    const jsize known = rank < LITE_MAX_RANK ? rank : LITE_MAX_RANK; /* lite refuses any more */
    jlong lengths[LITE_MAX_RANK];
    jint axes[LITE_MAX_RANK];
    size_t shape[LITE_MAX_RANK];
    (*env)->GetLongArrayRegion(env, shape_array, 0, known, lengths);
    (*env)->GetIntArrayRegion(env, axes_array, 0, known, axes);
    for (jsize i = 0; i < known; i++) shape[i] = (size_t)lengths[i];
    span from = {0}, to = {0};
    if (bring_in(env, from_region, &from) && locate(env, to_region, &to) &&
        succeeds(env, lite_permute(pointer(context), rank, shape, axes, (size_t)element_bytes,
                                   from.data, to.data)))
        hand_back(env, to_region, &to);
    free(from.copy);
    free(to.copy);
}

/* ---- Frames. These structs are the arrays that Java passes ---- */

enum { MOST_PLANES = 3, CHANNELS = 3 };

typedef struct {
    jint format, height, width, full_range;
} frame_fields;

typedef struct {
    jint row, pixel;
} plane_strides;

typedef struct {
    jint height, width, rotate, stretches, channels_last, swap_rb, dtype;
} target_fields;

typedef struct {
    jint frame_height, frame_width, rotate, top, left, height, width;
} placement_fields;

static bool read_frame(JNIEnv *env, jintArray fields, jobjectArray regions, jintArray stride_array,
                       span planes[MOST_PLANES], lite_frame *frame) {
    const jsize count = (*env)->GetArrayLength(env, regions);
    frame_fields f;
    plane_strides strides[MOST_PLANES];
    read_ints(env, fields, &f, sizeof f);
    read_ints(env, stride_array, strides, (size_t)count * sizeof *strides);
    *frame = (lite_frame){.format = (lite_frame_format)f.format,
                          .height = (size_t)f.height,
                          .width = (size_t)f.width,
                          .full_range = f.full_range};
    for (jsize i = 0; i < count; i++) {
        if (!bring_in(env, (*env)->GetObjectArrayElement(env, regions, i), &planes[i]))
            return false;
        frame->planes[i] = (lite_plane){planes[i].data, strides[i].row, strides[i].pixel};
    }
    return true;
}

static lite_frame_target read_target(JNIEnv *env, jintArray fields, jfloatArray levels) {
    target_fields f;
    read_ints(env, fields, &f, sizeof f);
    lite_frame_target target = {.height = (size_t)f.height,
                                .width = (size_t)f.width,
                                .rotate = f.rotate,
                                .fit = f.stretches ? LITE_FIT_STRETCH : LITE_FIT_LETTERBOX,
                                .channels_last = f.channels_last,
                                .swap_rb = f.swap_rb,
                                .dtype = (lite_dtype)f.dtype};
    (*env)->GetFloatArrayRegion(env, levels, 0, CHANNELS, target.gain);
    (*env)->GetFloatArrayRegion(env, levels, CHANNELS, CHANNELS, target.offset);
    (*env)->GetFloatArrayRegion(env, levels, 2 * CHANNELS, CHANNELS, target.pad);
    return target;
}

static void write_placement(JNIEnv *env, jintArray array, const lite_placement *at) {
    const placement_fields f = {(jint)at->frame_height, (jint)at->frame_width, at->rotate,
                                (jint)at->top,          (jint)at->left,        (jint)at->height,
                                (jint)at->width};
    (*env)->SetIntArrayRegion(env, array, 0, sizeof f / sizeof(jint), (const jint *)&f);
}

static lite_placement read_placement(JNIEnv *env, jintArray array) {
    placement_fields f;
    read_ints(env, array, &f, sizeof f);
    return (lite_placement){(size_t)f.frame_height, (size_t)f.frame_width, f.rotate,
                            (size_t)f.top,          (size_t)f.left,        (size_t)f.height,
                            (size_t)f.width};
}

NATIVE(void, frameToTensor, jlong context, jintArray frame_array, jobjectArray plane_regions,
       jintArray strides, jintArray target_array, jfloatArray levels, jobject tensor_region,
       jintArray placement_array) {
    const lite_frame_target target = read_target(env, target_array, levels);
    span planes[MOST_PLANES] = {0}, tensor = {0};
    lite_frame frame;
    lite_placement placement;
    if (read_frame(env, frame_array, plane_regions, strides, planes, &frame) &&
        locate(env, tensor_region, &tensor) &&
        (target.dtype != LITE_FLOAT32 || is_aligned_for_floats(env, &tensor)) &&
        succeeds(env, lite_frame_to_tensor(pointer(context), &frame, &target, tensor.data,
                                           &placement)) &&
        hand_back(env, tensor_region, &tensor))
        write_placement(env, placement_array, &placement);
    for (int i = 0; i < MOST_PLANES; i++) free(planes[i].copy);
    free(tensor.copy);
}

NATIVE(void, toFrame, jintArray placement_array, jobject region, jboolean are_boxes) {
    const lite_placement placement = read_placement(env, placement_array);
    span s = {0};
    if (bring_in_floats(env, region, &s)) {
        const size_t points = s.bytes / (2 * sizeof(float));
        if (are_boxes)
            lite_boxes_to_frame(&placement, s.data, points / 2);
        else
            lite_points_to_frame(&placement, s.data, points);
        hand_back(env, region, &s);
    }
    free(s.copy);
}

/* ---- Picking the best ---- */

NATIVE(void, topK, jlong context, jobject value_region, jobject place_region) {
    span values = {0}, places = {0};
    if (bring_in_floats(env, value_region, &values) && locate(env, place_region, &places) &&
        succeeds(env, lite_top_k(pointer(context), values.data, values.bytes / sizeof(float),
                                 places.bytes / sizeof(int64_t), places.data)))
        hand_back(env, place_region, &places);
    free(values.copy);
    free(places.copy);
}

NATIVE(jint, nms, jlong context, jobject box_region, jobject score_region, jfloat iou_threshold,
       jfloat score_threshold, jobject kept_region) {
    span boxes = {0}, scores = {0}, kept = {0};
    size_t count = 0;
    if (bring_in_floats(env, box_region, &boxes) && bring_in_floats(env, score_region, &scores) &&
        locate(env, kept_region, &kept)) {
        const lite_nms_desc desc = {.boxes = boxes.data,
                                    .scores = scores.data,
                                    .count = scores.bytes / sizeof(float),
                                    .capacity = kept.bytes / sizeof(int64_t),
                                    .iou_threshold = iou_threshold,
                                    .score_threshold = score_threshold};
        if (succeeds(env, lite_nms(pointer(context), &desc, kept.data, &count)))
            copy_array(env, kept_region, &kept, count * sizeof(int64_t), TO_JAVA);
    }
    free(boxes.copy);
    free(scores.copy);
    free(kept.copy);
    return (jint)count;
}
