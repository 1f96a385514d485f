/* lite's C interface. The Python binding takes its declarations from this file. */
#ifndef LITE_INCLUDED
#define LITE_INCLUDED

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LITE_MAX_RANK 64
#define LITE_MAX_THREADS 256
#define LITE_MAX_CPUS 1024

/* ---- Errors ---- */

typedef enum {
    LITE_OK,
    LITE_INVALID_ARGUMENT,
    LITE_OUT_OF_MEMORY,
    LITE_SYSTEM_ERROR,
    LITE_OVERLAP,    /* source and destination share memory; nothing was written */
    LITE_BIND_FAILED /* the call did its work, but a thread is not on the core chosen for it */
} lite_status;

/* The cause of this thread's latest status other than LITE_OK. */
const char *lite_last_error(void);

/* ---- The device ---- */

typedef enum {
    LITE_POWER_HIGH,
    LITE_POWER_LOW,
    LITE_POWER_FULL,
    LITE_POWER_NO_BIND,
    LITE_POWER_RAND_HIGH,
    LITE_POWER_RAND_LOW
} lite_power_mode;

/* Facts that the system does not give are 0. */
typedef struct {
    int id;
    int tier; /* 0 is the fastest */
    unsigned capacity;
    unsigned max_khz;
    unsigned midr;         /* implementer and part fields only */
    size_t cache_bytes[3]; /* L1 data, L2, L3 */
} lite_core;

typedef struct {
    char name[128];
    int tier_count;
    int core_count;
    lite_core cores[LITE_MAX_CPUS]; /* online and allowed; by tier, then by id */
} lite_topology;

/* Reads `root`/sys and `root`/proc. `allowed` is a CPU list such as "0-3,6". A NULL root is this
 * machine; a NULL list is the calling thread's affinity there, and every core elsewhere. */
lite_status lite_topology_read(const char *root, const char *allowed, lite_topology *topology);

/* Writes the cores that a mode uses, one per thread, and returns their number. `threads` = 0 asks
 * for all it allows. `turn` counts earlier jobs and moves the window of the RAND modes. */
int lite_choose_cores(const lite_topology *topology, lite_power_mode mode, int threads,
                      unsigned turn, int cores[LITE_MAX_THREADS]);

/* "Cortex-A76" and the like, or NULL for a core that lite does not know. */
const char *lite_core_type_name(unsigned midr);

/* Space-separated names. Instruction sets are those that this build can run here, best first. */
const char *lite_cpu_features(void);
const char *lite_cpu_isas(void);

int lite_binding_available(void);

/* ---- Kernels ---- */

typedef struct {
    const char *name;
    const char *operation;
    const char *precision; /* "fp32", "x32" for any 32-bit type, or "any" */
    const char *layout;    /* of the result, or "any" */
    const char *isa;
} lite_kernel_info;

/* The kernels that this CPU can run, in order of preference; NULL past the last. */
const lite_kernel_info *lite_kernel_at(size_t index);

/* ---- Contexts ---- */

typedef struct lite_context lite_context;

/* One unbound thread, on the best instruction set or the one that LITE_ISA names. */
lite_status lite_context_create(lite_context **context);
lite_status lite_context_set_run_mode(lite_context *context, lite_power_mode mode, int threads);
/* One thread on each listed core. */
lite_status lite_context_set_cores(lite_context *context, const int *cores, int count);
/* Stops the threads. Later jobs are refused, so this is safe while others use the context. */
void lite_context_close(lite_context *context);
void lite_context_free(lite_context *context);

typedef struct {
    const char *isa;
    int threads;
    int bound_count;
    int bound_cores[LITE_MAX_THREADS];
    size_t shared_loops; /* loops that were handed to the pool so far */
} lite_context_state;

void lite_context_describe(lite_context *context, lite_context_state *state);

/* For tests and kernel authors. Change these before the context plans or runs anything. */
typedef struct {
    size_t parallel_floor; /* jobs that write fewer bytes stay, unbound, on the calling thread */
    size_t stream_floor;   /* jobs that write this many bytes bypass the caches */
    const lite_kernel_info *kernel; /* the only kernel that copy plans may use, or NULL */
} lite_tuning;

lite_tuning *lite_context_tuning(lite_context *context);

/* ---- Copying one strided view into another ---- */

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
const char *lite_copy_plan_kernel(const lite_copy_plan *plan);
void lite_copy_plan_free(lite_copy_plan *plan);
/* `src` and `dst` point at the elements whose indices are all zero. */
lite_status lite_copy_run(lite_context *context, const lite_copy_plan *plan, const void *src,
                          void *dst);

/* ---- 8-bit pixels to floats ---- */

/* Channel c of the result is pixel * gain[c] + offset[c]. Axes are in the order N, H, W, C. */
typedef struct {
    size_t shape[4];          /* at most 4 channels */
    ptrdiff_t src_strides[4]; /* in bytes */
    ptrdiff_t dst_strides[4];
    int swap_rb; /* exchange source channels 0 and 2 first */
    float gain[4];
    float offset[4];
} lite_image_desc;

lite_status lite_image_to_tensor(lite_context *context, const lite_image_desc *desc,
                                 const void *src, void *dst);

/* ---- Programs; docs/architecture.md describes their bytes ---- */

#define LITE_PROGRAM_MAGIC 1163151692
#define LITE_STEP_NAME_BYTES 16
#define LITE_STEP_MAX_RANK 12
#define LITE_STEP_MAX_VIEWS 9
#define LITE_STEP_MAX_INSTRUCTIONS 24

/* Immutable once loaded, so any number of threads may run it, each with its own workspace. */
typedef struct lite_program lite_program;

/* Holds constants in the forms that kernels want, once for all the programs that are loaded with
 * it. It and the constants must outlive those programs. One thread loads with it at a time. */
typedef struct lite_weights lite_weights;

lite_weights *lite_weights_create(void);
size_t lite_weights_bytes(const lite_weights *weights);
void lite_weights_free(lite_weights *weights);

/* The last `count` buffers of a program, which no step writes and which never change. */
typedef struct {
    size_t count;
    const void *const *data;
    lite_weights *weights;
} lite_constants;

/* Picks kernels for the context's instruction set. The bytes are copied. `constants` may be NULL.
 */
lite_status lite_program_load(const lite_context *context, const void *bytes, size_t size,
                              const lite_constants *constants, lite_program **program);
void lite_program_free(lite_program *program);
size_t lite_program_scratch_bytes(const lite_program *program, int threads);
/* The kernel of a step, or NULL past the last. */
const char *lite_program_kernel(const lite_program *program, size_t step);
/* The name of a kind of step, or NULL past the last. */
const char *lite_step_kind_at(size_t index);
/* `buffers` holds the start of each buffer but the constants, aligned for its elements. With too
 * little scratch for the context's threads, it runs on one. It allocates nothing.
 * Unless `nanoseconds` is NULL, it gets each step's duration. */
lite_status lite_program_run(lite_context *context, const lite_program *program,
                             void *const *buffers, void *scratch, size_t scratch_bytes,
                             uint64_t *nanoseconds);

/* Hands `count` loops without work to the pool, to measure what one costs. */
lite_status lite_context_run_empty_loops(lite_context *context, size_t count);

#ifdef __cplusplus
}
#endif
#endif
