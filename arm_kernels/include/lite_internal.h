/* What the Python binding and the device binaries need beyond lite.h. It may change at any time. */
#pragma once

#include "lite.h"

#define LITE_MAX_CPUS 1024
#define LITE_MAX_TIERS 8

/* ---- The device ---- */

/* Facts that the system does not give are 0. */
typedef struct {
    int id;
    int tier;          /* 0 is the fastest */
    int first_sibling; /* the lowest id among the hardware threads of its physical core */
    unsigned capacity;
    unsigned max_khz;
    unsigned midr;         /* implementer and part fields only */
    unsigned variant;      /* the major revision */
    size_t cache_bytes[3]; /* L1 data, L2, L3 */
    unsigned l1_ways, line_bytes;
} lite_core;

/* No field is 0: usual figures stand in for those that the system does not give. */
typedef struct {
    size_t line_bytes;
    size_t l1_bytes, l1_ways; /* for data */
    size_t l2_bytes, last_level_bytes;
} lite_caches;

/* The kind of core that the calling thread is on now, among all of the machine's: 0 is the fastest,
 * and all are below LITE_MAX_TIERS. Cores that were offline at first count as one more kind. It
 * takes no lock, and with one kind asks the system nothing. */
int lite_current_tier(void);

typedef struct {
    char name[128];
    int tier_count;
    int big_tier_count; /* all tiers, or all but the last */
    int cpu_quota;      /* the CPUs' worth of time that the process gets, rounded up */
    int lists_dotprod;  /* among the features in /proc/cpuinfo */
    int core_count;
    lite_core cores[LITE_MAX_CPUS]; /* online and allowed; by tier, then by id */
} lite_topology;

/* Reads `root`/sys and `root`/proc. `allowed` is a CPU list such as "0-3,6". A NULL root is this
 * machine; a NULL list is the calling thread's affinity there, and every core elsewhere. */
lite_status lite_topology_read(const char *root, const char *allowed, lite_topology *topology);

/* Writes the cores that a mode uses, one per thread, and returns their number. `threads` = 0 asks
 * for all that it and the quota allow. `turn` counts earlier jobs and moves the RAND modes' window.
 */
int lite_choose_cores(const lite_topology *topology, lite_power_mode mode, int threads,
                      unsigned turn, int cores[LITE_MAX_THREADS]);

/* "Cortex-A76" and the like, or NULL for a core that lite does not know. */
const char *lite_core_type_name(unsigned midr);

/* Whether every core under `root` is known to have dot products, of which the kernel is silent. */
int lite_has_unreported_dotprod(const char *root);

/* Space-separated names. Instruction sets are those that this build can run here, best first. */
const char *lite_cpu_features(void);
const char *lite_cpu_isas(void);

int lite_binding_available(void);

/* Gives the calling thread IEEE 754's default mode, and returns the state to restore. */
uintptr_t lite_float_mode_reset(void);
void lite_float_mode_restore(uintptr_t state);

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

/* Stops the threads. Later jobs are refused, so this is safe while others use the context. */
void lite_context_close(lite_context *context);

typedef struct {
    const char *isa;
    int threads;
    int most_threads; /* to which they may grow as more cores become usable */
    int bound_count;
    int bound_cores[LITE_MAX_THREADS];
    size_t shared_loops; /* loops that were handed to the pool so far */
} lite_context_state;

void lite_context_describe(lite_context *context, lite_context_state *state);
/* The number of threads at the latest job. It takes no lock. */
int lite_context_threads(const lite_context *context);

/* The least of each figure over the cores that the context's threads may run on. It takes no lock,
 * so a job may ask. */
lite_caches lite_context_caches(const lite_context *context);

/* For tests and kernel authors. Change these before the context plans or runs anything. */
typedef struct {
    size_t parallel_floor; /* jobs that write fewer bytes stay, unbound, on the calling thread */
    size_t stream_floor;   /* jobs that write this many bytes bypass the caches */
    size_t search_floor;   /* smaller copies have no candidates but the first guess */
    int searches;          /* copies try their candidates; LITE_TUNE gives the default */
    const lite_kernel_info *kernel; /* the only kernel that copy plans may use, or NULL */
} lite_tuning;

lite_tuning *lite_context_tuning(lite_context *context);

/* Hands `count` loops without work to the pool, to measure what one costs. */
lite_status lite_context_run_empty_loops(lite_context *context, size_t count);

/* ---- Copies. A plan's candidates have numbers, of which 0 is the first guess ---- */

#define LITE_SEARCH_CALLS 32
#define LITE_PLAN_TEXT_BYTES 128

/* Runs a plan that the context keeps. The rank is at most LITE_MAX_RANK. */
lite_status lite_copy(lite_context *context, const lite_copy_desc *desc, const void *src,
                      void *dst);
/* The candidate that has done best so far between buffers that are aligned like these. */
uint32_t lite_copy_choice(const lite_context *context, const lite_copy_plan *plan, const void *src,
                          const void *dst);
/* 0 after the last. */
uint32_t lite_copy_next_candidate(const lite_context *context, const lite_copy_plan *plan,
                                  uint32_t number);
lite_status lite_copy_run_candidate(lite_context *context, const lite_copy_plan *plan,
                                    uint32_t number, const void *src, void *dst);
/* Returns a candidate's kernel, and writes the rest of what it does. */
const char *lite_copy_describe(const lite_context *context, const lite_copy_plan *plan,
                               uint32_t number, char *text);

/* ---- Programs; docs/format.md describes their bytes ---- */

#define LITE_PROGRAM_MAGIC 1163151692
#define LITE_STEP_NAME_BYTES 16
#define LITE_STEP_MAX_RANK 12
#define LITE_STEP_MAX_VIEWS 9
#define LITE_STEP_MAX_INSTRUCTIONS 24
#define LITE_PIPELINE_MAX_STEPS 8

/* Immutable once loaded, so any number of threads may run it, each in its own memory. */
typedef struct lite_program lite_program;

/* Holds constants in the forms that kernels want, once for all the programs that are loaded with
 * it. It and the constants must outlive those programs. */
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

/* Picks kernels for the context's instruction set. The bytes are copied. */
lite_status lite_program_load(const lite_context *context, const void *bytes, size_t size,
                              const lite_constants *constants, lite_program **program);
void lite_program_free(lite_program *program);
size_t lite_program_scratch_bytes(const lite_program *program, int threads);
/* The kernel of a step, or NULL past the last. */
const char *lite_program_kernel(const lite_program *program, size_t step);

/* What random numbers follow from. Threads may draw from one at once. */
typedef struct {
    uint64_t seed;
    uint64_t given_seed; /* 0 if the seed is fresh, so that nodes with their own do not vary */
    uint64_t draws;
} lite_random_source;

lite_random_source lite_seeded_source(uint64_t seed);
lite_random_source lite_fresh_source(void);

/* An arena and scratch memory, which grow as programs need. */
typedef struct lite_workspace lite_workspace;

lite_status lite_workspace_create(lite_workspace **workspace);
void lite_workspace_free(lite_workspace *workspace);
void *lite_workspace_arena(const lite_workspace *workspace);
size_t lite_workspace_bytes(const lite_workspace *workspace);
/* Runs some steps of a trusted program, whose arrays may be strided or work in place. `buffers` has
 * the start of each, and a last place for the arena. Durations are added to `nanoseconds`, by step,
 * unless that is NULL. */
lite_status lite_workspace_run(lite_workspace *workspace, lite_context *context,
                               const lite_program *program, void **buffers, size_t first,
                               size_t end, lite_random_source *random_source,
                               uint64_t *nanoseconds);

/* ---- Lengths ---- */

typedef enum {
    LITE_SYMBOL_AXIS,    /* the length of an input's axis */
    LITE_SYMBOL_ELEMENT, /* an element of an input, or its bits if it is no integer */
    LITE_SYMBOL_ROOM     /* how far an output that extends an input could grow where it lies */
} lite_symbol_source;

typedef enum {
    LITE_LENGTH_CONSTANT,
    LITE_LENGTH_SUM,
    LITE_LENGTH_PRODUCT,
    LITE_LENGTH_QUOTIENT, /* rounded down */
    LITE_LENGTH_MINIMUM,
    LITE_LENGTH_MAXIMUM,
    LITE_LENGTH_SCALED,   /* the floor of a float32 product; b has the bits of the factor */
    LITE_LENGTH_BROADCAST /* a, unless that is 1 */
} lite_length_operation;

typedef enum { LITE_IS_ZERO, LITE_IS_NOT_ZERO, LITE_IS_NOT_NEGATIVE } lite_relation;

/* ---- Models ---- */

#define LITE_FILE_ALIGNMENT 64
#define LITE_FILE_MAX_RANK 32
#define LITE_FILE_MAX_PORTS 4096

/* Writes the magic, version, size and checksum of a file whose size is a multiple of 64. */
void lite_file_seal(void *file, size_t bytes);

/* Loads from `path` or, if that is NULL, from memory. The model keeps its whole file, and has no
 * instance of its own. */
lite_status lite_model_open(lite_context *context, const char *path, const void *bytes, size_t size,
                            const lite_limits *limits, lite_model **model);
const void *lite_model_file(const lite_model *model, size_t *bytes);

/* All its instances then draw from this in place of their own. It must outlive their runs. */
void lite_model_share_random_source(lite_model *model, lite_random_source *source);

/* A trusted part, whose constants stay where they are. The bytes are copied. */
typedef struct lite_model_part lite_model_part;

lite_status lite_part_load(const lite_context *context, const void *bytes, size_t size,
                           const lite_constants *constants, lite_model_part **part);
const lite_program *lite_part_program(const lite_model_part *part);
void lite_model_part_free(lite_model_part *part);

/* A model of one variant, from parts that must outlive it. The bytes have the counts of inputs and
 * outputs, what is carried, and the stages. Any stage may lack routes. */
lite_status lite_model_link(lite_context *context, lite_model_part *const *parts, size_t part_count,
                            const void *bytes, size_t size, lite_model **model);

/* An array that passes between parts. */
typedef struct {
    void *data;
    int dtype; /* a lite_dtype, or any other number that tells dtypes apart */
    size_t element_bytes;
    int rank;
    int64_t shape[LITE_FILE_MAX_RANK];
    int origin; /* the input that it is, or -1 */
    int block;  /* of the instance's memory, or -1 */
    /* Unless this is -1, its strides are as if that axis had the length `room`. */
    int roomy_axis;
    int64_t room;
} lite_value;

/* Further statuses. After the first two, lite_instance_resume() goes on. */
#define LITE_PAUSED 100
/* The results are not like those of the run before. The caller must give memory for them. */
#define LITE_NEEDS_DESTINATIONS 101
/* No part of a linked model fits. The results are the feeds of that stage. */
#define LITE_UNSUITED 102

/* For a linked model, the caller writes the dtypes and shapes here. */
lite_value *lite_instance_inputs(lite_instance *instance);
/* `arrays` has the inputs, and then memory for results like the latest. One that is NULL is not
 * written. Unless `pause_after_ns` is 0, the run pauses at the first step after so long. */
lite_status lite_instance_start(lite_instance *instance, void *const *arrays, int carries,
                                uint64_t pause_after_ns, uint64_t *nanoseconds);
/* With NULL, the destinations stay as they are. */
lite_status lite_instance_resume(lite_instance *instance, void *const *destinations);
const lite_value *lite_instance_results(const lite_instance *instance);
size_t lite_instance_result_stage(const lite_instance *instance);
/* Of a part that has run: its symbols, and then its formulas. */
const int64_t *lite_instance_lengths(const lite_instance *instance, size_t part);
void lite_instance_swap_workspace(lite_instance *instance, lite_workspace *workspace);
