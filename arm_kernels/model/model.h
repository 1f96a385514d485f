/* Models and their instances. docs/format.md describes the bytes of a .lite file.
 *
 * A run goes from stage to stage with a list of values, its feeds. At each it takes the first route
 * whose part fits them. It ends at a stage without routes, whose feeds are the results. A branch is
 * a stage with several routes, and a loop is a route that leads back. */
#pragma once

#include "model/part.h"

typedef struct {
    char magic[8];
    uint64_t version, bytes, checksum;
} lite_file_header;

typedef struct {
    size_t part, next_stage;
    const int64_t *inputs;  /* for each of the part's, the number of a feed */
    const int64_t *sources; /* for each feed of the next stage: a feed, or after those an output */
} lite_stage_route;

typedef struct {
    size_t feed_count, route_count;
    lite_stage_route *routes;
} lite_stage;

/* The first stage has the inputs, and the last the outputs. */
typedef struct {
    lite_variant info; /* without ports, if the model was linked */
    size_t first_part; /* among those of all variants */
    size_t part_count, stage_count;
    lite_model_part **parts;
    size_t *first_steps; /* of each part, among the variant's */
    lite_stage *stages;
    lite_step_info *steps;

    /* Only a file has these. The formulas' symbols are axes of the inputs. */
    lite_port *ports;
    lite_formulas formulas;
    lite_shape_formula *shapes; /* of each port: at most for an output, at first for a state */
    int64_t *port_lengths;
} lite_loaded_variant;

static inline size_t lite_port_count(const lite_loaded_variant *variant) {
    return variant->info.input_count + variant->info.output_count;
}

/* An output that a run keeps as the next one's input. */
typedef struct {
    int64_t output, input;
} lite_carry;

/* No run changes a model. One that was linked has no file, and does not own its parts. */
struct lite_model {
    lite_context *context;
    lite_limits limits;
    lite_budget budget;
    uint8_t *file;
    size_t file_bytes, constants_offset;
    int64_t *link_words;
    lite_weights *weights;
    size_t metadata_count, carry_count, variant_count;
    lite_metadata_entry *metadata;
    const lite_carry *carries;
    lite_loaded_variant *variants;
    lite_random_source *shared_random_source; /* or NULL */
    lite_instance *own_instance;              /* for lite_model_run() */
    pthread_mutex_t own_instance_mutex;
};

/* Where a result goes. Without `data` it stays where it is. */
typedef struct {
    void *data;
    size_t bytes;
} lite_destination;

/* How far a run has come. */
typedef struct {
    size_t stage;
    const lite_stage_route *route; /* NULL until one is chosen */
    bool has_buffers, is_unsuited;
    const char *objection; /* of the first part that did not fit */
    lite_status warning;
    lite_program_call call;
} lite_progress;

#define LITE_NO_STAGE SIZE_MAX

struct lite_instance {
    const lite_model *model;
    const lite_loaded_variant *variant;
    lite_budget budget;
    lite_workspace workspace;
    lite_value_store store;
    size_t shaped_count;
    lite_shaped_part *shaped; /* for the parts of all variants; each is made when it is needed */
    lite_run_control control;
    lite_random_source random_source;
    lite_progress progress;
    uint64_t *nanoseconds;

    lite_value *inputs;
    lite_value *states; /* by input. One that has no block has not started */
    size_t feed_count, output_count;
    lite_value *feeds, *next_feeds;
    lite_value *outputs; /* of the part that is running */
    void **buffers;

    bool announces; /* the shapes of results that differ from the last, before it writes them */
    size_t result_stage;
    lite_value *results;
    lite_destination *destinations;
    bool *is_kept; /* by result: this run carries it */

    /* For a file: the variant at the shapes that are set. */
    lite_variant info;
    lite_port *ports, *result_ports;
    lite_value *capacities; /* of the outputs */
    bool *is_shape_given;
    bool is_planned, has_results;
    int64_t *lengths;
};

/* A path, or else a part of memory, or else a part of an open file. */
typedef struct {
    const char *path;
    const void *memory;
    int descriptor;
    uint64_t offset, bytes;
} lite_file_source;

/* file.c. Sets the model's `file` to a private copy, whose header and checksum are right. */
lite_status lite_file_read(lite_model *model, lite_file_source from);

/* version_1.c. Replaces the model's `file`, of version 1, with one of the present version. */
lite_status lite_migrate_version_1(lite_model *model);

/* table.c. Decodes, screens and prepares every variant. Unless it keeps the file whole, it gives
 * back the pages of the constants that are only read in their packed forms. */
lite_status lite_read_variants(lite_model *model, bool keeps_file);
/* A reader of what follows the offset of the constants, and its verdict when all has been read. */
lite_reader lite_open_table(const lite_model *model, size_t *constants_offset);
lite_status lite_close_table(lite_reader *r);

/* stages.c. The variant has its counts of inputs and outputs, and its parts. */
lite_status lite_read_stages(lite_reader *r, lite_loaded_variant *variant, lite_budget *budget);
void lite_read_carries(lite_reader *r, lite_model *model, const lite_variant *counts);

/* walk.c. Finds the route for the feeds at a stage, or NULL. Its part then has their lengths. */
lite_status lite_choose_route(lite_instance *instance, const lite_stage *stage,
                              const lite_value *feeds, const lite_stage_route **route);
lite_shaped_part *lite_shaped_of(const lite_instance *instance, const lite_stage_route *route);
/* Prepares the steps of a route that was just chosen, and the workspace for them. */
lite_status lite_prepare_route(lite_instance *instance, const lite_stage_route *route);
/* Starts from the `inputs`, of which a carried one without data is its state. */
lite_status lite_walk_begin(lite_instance *instance, uint64_t *nanoseconds);
lite_status lite_walk(lite_instance *instance);

/* shapes.c. Gives a file's instance the shapes that a variant has until others are set. */
void lite_take_default_shapes(lite_instance *instance, size_t variant);
/* Checks the inputs' shapes, finds the outputs', and prepares as much as can be without data. */
lite_status lite_plan_shapes(lite_instance *instance);
/* Evaluates the formulas of a variant for inputs of these shapes. */
lite_status lite_evaluate_shapes(const lite_loaded_variant *variant, const lite_port *inputs,
                                 int64_t *lengths);
void lite_describe_value(lite_port *port, const lite_value *value);
