/* A camera frame to a normalised tensor in one pass, tile by tile.
 *
 * Tiles lie as the frame does, so its rows are read in sequence whatever the rotation. Mirroring is
 * in the taps. A tile that must be transposed or interleaved is placed by the copy engine. */
#include "kernels/image/frame.h"
#include "kernels/image/normalize.h"
#include "kernels/layout/plan.h"

#include <stdalign.h>

enum { ROW, COLUMN, CHANNEL };
/* A sideways tile has as many rows as fill a cache line of the tensor. */
enum { TILE_PIXELS = 2048, SIDEWAYS_ROWS = LITE_CACHE_LINE / sizeof(float), COST = 16 };

typedef struct {
    const lite_frame_target *target;
    const lite_frame_functions *kernel;
    const lite_normalizer *normalizer;
    const lite_context *context;
    size_t element_bytes;
    lite_frame_source source;
    lite_resized_axis axes[2];
    uint8_t *dst;         /* the corner of the picture */
    ptrdiff_t strides[3]; /* of the tensor, along the frame's axes */
    bool writes_directly;
    size_t tile_rows, tile_columns, tiles_per_strip;
} frame_work;

/* What a thread keeps while it goes down a strip. */
typedef struct {
    alignas(LITE_CACHE_LINE) lite_frame_line lines[2]; /* an even and an odd row */
    float tile[FRAME_CHANNELS * TILE_PIXELS];
    float unrounded[STRIP_COLUMNS];
    size_t line_rows[2];
    lite_strip_taps taps;
    size_t placed_rows; /* what `place` was planned for, or 0 */
    lite_copy_plan place;
} strip_state;

/* The engine refuses only views that are larger than memory or whose destination is broadcast. */
static void plan_pixels(lite_copy_plan *plan, const frame_work *work, size_t rows, size_t columns,
                        const ptrdiff_t src_strides[3], const ptrdiff_t dst_strides[3]) {
    const size_t shape[3] = {rows, columns, FRAME_CHANNELS};
    const lite_copy_desc copy = {3, shape, src_strides, dst_strides, work->element_bytes, 0};
    lite_copy_plan_fixed(plan, work->context, &copy, SIZE_MAX);
}

static const lite_frame_line *line_at(const frame_work *work, strip_state *strip, size_t row) {
    if (strip->line_rows[row % 2] != row)
        work->kernel->sample(&work->source, &strip->taps, row, &strip->lines[row % 2]);
    strip->line_rows[row % 2] = row;
    return &strip->lines[row % 2];
}

static void convert_row(const frame_work *work, strip_state *strip, size_t row, uint8_t *dst,
                        ptrdiff_t channel_stride) {
    const lite_frame_target *target = work->target;
    const lite_taps taps = lite_taps_at(&work->axes[ROW], row);
    const lite_frame_line *a = line_at(work, strip, taps.at[0]);
    const lite_frame_line *b = line_at(work, strip, taps.at[1]);
    for (size_t c = 0; c < FRAME_CHANNELS; c++) {
        const size_t from = target->swap_rb ? 2 - c : c;
        uint8_t *written = dst + lite_offset(c, channel_stride);
        const bool rounds = work->element_bytes == 1;
        work->kernel->blend(rounds ? strip->unrounded : (float *)written, a->rgb[from],
                            b->rgb[from], strip->taps.count, (1 - taps.share) * target->gain[c],
                            taps.share * target->gain[c], target->offset[c]);
        if (rounds)
            work->normalizer->round(written, strip->unrounded, strip->taps.count, target->dtype);
    }
}

static void convert_tile(const frame_work *work, strip_state *strip, size_t top, size_t left) {
    const size_t rows = lite_min(work->tile_rows, work->axes[ROW].to - top);
    const ptrdiff_t width = (ptrdiff_t)work->element_bytes;
    const ptrdiff_t tile_strides[3] = {lite_offset(work->tile_columns, width), width,
                                       TILE_PIXELS * width};
    uint8_t *dst =
        work->dst + lite_offset(top, work->strides[ROW]) + lite_offset(left, work->strides[COLUMN]);
    uint8_t *written = work->writes_directly ? dst : (uint8_t *)strip->tile;
    const ptrdiff_t *strides = work->writes_directly ? work->strides : tile_strides;
    for (size_t y = 0; y < rows; y++)
        convert_row(work, strip, top + y, written + lite_offset(y, strides[ROW]), strides[CHANNEL]);
    if (work->writes_directly) return;
    if (strip->placed_rows != rows)
        plan_pixels(&strip->place, work, rows, strip->taps.count, tile_strides, work->strides);
    strip->placed_rows = rows;
    lite_copy_on_this_thread(&strip->place, strip->tile, dst);
}

static void convert_tiles(const void *argument, size_t begin, size_t end, int worker) {
    (void)worker;
    const frame_work *work = argument;
    strip_state strip;
    for (size_t item = begin; item < end; item++) {
        const size_t top = item % work->tiles_per_strip * work->tile_rows;
        const size_t left = item / work->tiles_per_strip * work->tile_columns;
        if (item == begin || !top) {
            lite_strip_taps_init(&strip.taps, &work->source, &work->axes[COLUMN], left,
                                 lite_min(work->tile_columns, work->axes[COLUMN].to - left));
            strip.line_rows[0] = strip.line_rows[1] = SIZE_MAX;
            strip.placed_rows = 0;
        }
        convert_tile(work, &strip, top, left);
    }
}

static void tensor_strides(const lite_frame_target *target, ptrdiff_t strides[3]) {
    const ptrdiff_t width = (ptrdiff_t)lite_tensor_element_bytes(target->dtype);
    strides[COLUMN] = (target->channels_last ? FRAME_CHANNELS : 1) * width;
    strides[ROW] = lite_offset(target->width, strides[COLUMN]);
    strides[CHANNEL] = target->channels_last ? width : lite_offset(target->height, strides[ROW]);
}

static void fill_bars(const frame_work *work, const lite_placement *at, uint8_t *tensor) {
    const lite_frame_target *target = work->target;
    const size_t bottom = at->top + at->height, right = at->left + at->width;
    const struct {
        size_t top, left, height, width;
    } bars[] = {{0, 0, at->top, target->width},
                {bottom, 0, target->height - bottom, target->width},
                {0, 0, target->height, at->left},
                {0, right, target->height, target->width - right}};
    float pixel[FRAME_CHANNELS];
    for (int c = 0; c < FRAME_CHANNELS; c++)
        pixel[c] = target->pad[c] * target->gain[c] + target->offset[c];
    uint8_t bytes[FRAME_CHANNELS];
    work->normalizer->round(bytes, pixel, FRAME_CHANNELS, target->dtype);
    ptrdiff_t strides[3];
    tensor_strides(target, strides);
    for (size_t i = 0; i < LITE_COUNT(bars); i++) {
        if (!bars[i].height || !bars[i].width) continue;
        lite_copy_plan fill;
        plan_pixels(&fill, work, bars[i].height, bars[i].width,
                    (ptrdiff_t[]){0, 0, (ptrdiff_t)work->element_bytes}, strides);
        lite_copy_on_this_thread(&fill, work->element_bytes == 1 ? bytes : (uint8_t *)pixel,
                                 tensor + lite_offset(bars[i].top, strides[ROW]) +
                                     lite_offset(bars[i].left, strides[COLUMN]));
    }
}

static void plan_tiles(frame_work *work, const lite_placement *at, uint8_t *tensor) {
    const bool is_sideways = at->rotate % 180;
    ptrdiff_t strides[3];
    tensor_strides(work->target, strides);
    work->dst =
        tensor + lite_offset(at->top, strides[ROW]) + lite_offset(at->left, strides[COLUMN]);
    work->strides[ROW] = strides[is_sideways ? COLUMN : ROW];
    work->strides[COLUMN] = strides[is_sideways ? ROW : COLUMN];
    work->strides[CHANNEL] = strides[CHANNEL];
    work->writes_directly = work->strides[COLUMN] == (ptrdiff_t)work->element_bytes;
    const size_t rows = is_sideways ? at->width : at->height;
    const size_t columns = is_sideways ? at->height : at->width;
    work->axes[ROW] =
        (lite_resized_axis){at->frame_height, rows, at->rotate == 90 || at->rotate == 180};
    work->axes[COLUMN] = (lite_resized_axis){at->frame_width, columns, at->rotate >= 180};
    work->tile_rows = is_sideways ? SIDEWAYS_ROWS : TILE_PIXELS / STRIP_COLUMNS;
    const size_t strips =
        lite_divide_up(columns, is_sideways ? TILE_PIXELS / SIDEWAYS_ROWS : STRIP_COLUMNS);
    work->tile_columns = lite_round_up(lite_divide_up(columns, strips), COLUMN_GROUP);
    assert(work->tile_rows * work->tile_columns <= TILE_PIXELS);
    work->tiles_per_strip = lite_divide_up(rows, work->tile_rows);
}

/* The widest vectors pay only if they can pick their samples from one window. */
static void choose_kernel(frame_work *work) {
    const lite_resized_axis *axis = &work->axes[COLUMN];
    const size_t row_bytes = axis->from * lite_abs(work->source.channels->pixel_stride);
    const size_t columns = SAMPLE_WINDOW_BYTES * axis->to / lite_max(row_bytes, 1);
    lite_kernel_cursor cursor = {.isa = work->context->isa};
    work->kernel = lite_kernel_next_for(&cursor, "frame_to_tensor", columns)->functions;
}

static lite_status check_size(const char *name, size_t height, size_t width) {
    if (height && width && lite_max(height, width) <= LITE_MAX_FRAME_SIDE) return LITE_OK;
    return lite_fail(LITE_INVALID_ARGUMENT, "the sides of the %s must be from 1 to %d, not %zux%zu",
                     name, LITE_MAX_FRAME_SIDE, height, width);
}

static lite_status check_target(const lite_frame_target *target) {
    if (target->rotate < 0 || target->rotate > 270 || target->rotate % 90)
        return lite_fail(LITE_INVALID_ARGUMENT, "rotate must be 0, 90, 180 or 270, not %d",
                         target->rotate);
    if (target->fit != LITE_FIT_LETTERBOX && target->fit != LITE_FIT_STRETCH)
        return lite_fail(LITE_INVALID_ARGUMENT, "%d is not a way to fit", (int)target->fit);
    const lite_status status = check_size("tensor", target->height, target->width);
    if (!status && target->height > PTRDIFF_MAX / (FRAME_CHANNELS * sizeof(float)) / target->width)
        return lite_fail(LITE_INVALID_ARGUMENT, "the tensor is larger than memory");
    return status ? status : lite_check_tensor_dtype(target->dtype);
}

static lite_status check_apart(const lite_frame_source *source, const void *tensor, size_t bytes) {
    lite_status status = LITE_OK;
    for (int i = 0; !status && i < word_count(source->sharing); i++) {
        const lite_word_source *word = &source->words[i];
        const size_t shape[2] = {((source->height - 1) >> word->is_halved) + 1, word->row_bytes};
        const ptrdiff_t strides[2] = {word->row_stride, 1};
        status = lite_check_disjoint(word->start, lite_view_extent(2, shape, strides, 1), tensor,
                                     (lite_extent){0, (ptrdiff_t)bytes});
    }
    return status;
}

lite_status lite_frame_to_tensor(lite_context *context, const lite_frame *frame,
                                 const lite_frame_target *target, void *tensor,
                                 lite_placement *placement) {
    if (!context || !frame || !target || !tensor)
        return lite_fail(LITE_INVALID_ARGUMENT, "only the placement may be NULL");
    frame_work work = {target, .normalizer = lite_normalizer_for(context), .context = context,
                       .element_bytes = lite_tensor_element_bytes(target->dtype)};
    const size_t elements = target->height * target->width * FRAME_CHANNELS;
    const size_t bytes = elements * work.element_bytes,
                 cost = lite_min(elements, SIZE_MAX / COST) * COST;
    lite_job job;
    lite_status status;
    if ((status = check_size("frame", frame->height, frame->width)) ||
        (status = check_target(target)) || (status = lite_frame_source_init(&work.source, frame)) ||
        (status = check_apart(&work.source, tensor, bytes)) ||
        (status = lite_job_begin(context, cost, &job)))
        return status;
    const lite_placement at = lite_place_frame(frame, target);
    if (placement) *placement = at;
    plan_tiles(&work, &at, tensor);
    choose_kernel(&work);
    fill_bars(&work, &at, tensor);
    const size_t strips = lite_divide_up(work.axes[COLUMN].to, work.tile_columns);
    lite_job_loop(&job, strips * work.tiles_per_strip, cost, convert_tiles, &work);
    return lite_job_end(&job);
}
