/* Models and their instances. docs/format.md describes the bytes of a .lite file. */
#pragma once

#include "program/program.h"
#include "program/words.h"

typedef struct {
    char magic[8];
    uint64_t version, bytes, checksum;
} lite_file_header;

/* What a run must do for an output besides running the steps. */
typedef struct {
    int64_t count_offset; /* in the arena, or -1 */
    bool needs_clearing;  /* as the steps might read it, or leave some of it unwritten */
} lite_output_plan;

/* The program's buffers are the inputs, the outputs, the arena and the constants. */
typedef struct {
    lite_variant info;
    lite_program *program;
    lite_port *ports;
    lite_output_plan *outputs;
    lite_step_info *steps;
} lite_loaded_variant;

static inline size_t lite_port_count(const lite_loaded_variant *variant) {
    return variant->info.input_count + variant->info.output_count;
}

/* No run changes a model. One that is made of a program has no file, and its variant no ports. */
struct lite_model {
    lite_context *context;
    lite_limits limits;
    lite_budget budget;
    uint8_t *file;
    size_t file_bytes, constants_offset;
    lite_weights *weights; /* NULL if they belong to the caller */
    size_t metadata_count;
    lite_metadata_entry *metadata;
    size_t variant_count;
    lite_loaded_variant *variants;
    lite_random_source *shared_random_source; /* or NULL */
    lite_instance *own_instance;              /* for lite_model_run() */
    pthread_mutex_t own_instance_mutex;
};

typedef struct {
    void *data;
    size_t bytes;
} lite_instance_block;

struct lite_instance {
    const lite_model *model;
    lite_instance_block arena, scratch;
    lite_instance_block buffers; /* the addresses of the inputs, the outputs and the arena */
    lite_random_source random_source;
};

/* file.c. Sets the model's `file` to a private copy, whose header and checksum are right. */
lite_status lite_file_read(lite_model *model, const char *path);
lite_status lite_file_copy(lite_model *model, const void *bytes, size_t size);

/* version_1.c. Replaces the model's `file`, of version 1, with one of the present version. */
lite_status lite_migrate_version_1(lite_model *model);

/* table.c. Decodes, screens and prepares every variant. */
lite_status lite_read_variants(lite_model *model);
/* A reader of what follows the offset of the constants, and its verdict when all has been read. */
lite_reader lite_open_table(const lite_model *model, size_t *constants_offset);
lite_status lite_close_table(lite_reader *r);

/* screening.c. The checks that every step of a file must pass before a kernel sees it. */
lite_status lite_screen_steps(lite_loaded_variant *variant, uint64_t work_limit);
lite_status lite_check_work(const lite_program *program, uint64_t work_limit);

/* Offsets in a buffer: that of the lowest byte, and that behind the highest. */
typedef struct {
    size_t first, end;
} lite_byte_range;

/* overlap.c. The view must have elements, and lie in its buffer. */
lite_byte_range lite_bytes_of_view(const lite_view *view);
/* Whether two views have a byte in common, or are too tangled to tell. */
bool lite_views_may_overlap(const lite_view *a, const lite_view *b);

/* release.c. Gives back the pages of the constants that are only read in their packed forms. */
void lite_release_packed_constants(lite_model *model);

/* instance.c. The bytes of each block that suit every variant, on all the context's threads. */
typedef struct {
    size_t arena, scratch, buffers;
} lite_instance_sizes;

lite_instance_sizes lite_largest_instance_sizes(const lite_model *model);
