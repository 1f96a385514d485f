/* What lite_run prints: a summary and a table of steps, or the same as JSON. */
#include "tools/lite_run/lite_run.h"

#include <ctype.h>
#include <inttypes.h>

/* A name from a file must not steer the terminal. */
static void print_name(FILE *stream, const char *name) {
    for (; *name; name++) fputc(iscntrl((unsigned char)*name) ? '?' : *name, stream);
}

static void print_range(FILE *stream, const lite_length_range *range) {
    fprintf(stream, "%" PRId64, range->least);
    if (range->most > range->least) fprintf(stream, "..%" PRId64, range->most);
    if (range->step > 1) fprintf(stream, "/%" PRId64, range->step);
}

void print_ports(FILE *stream, const char *label, const lite_port *ports, size_t count,
                 bool with_ranges) {
    fprintf(stream, "%-9s%s", label, count ? "" : "none");
    for (const lite_port *port = ports; port < ports + count; port++) {
        print_name(stream, port->name);
        fprintf(stream, " %s [", lite_dtype_name(port->dtype));
        for (int i = 0; i < port->rank; i++) {
            fputs(i ? ", " : "", stream);
            if (with_ranges)
                print_range(stream, &port->ranges[i]);
            else
                fprintf(stream, "%" PRId64, port->shape[i]);
        }
        fprintf(stream, "]%s%s", port->carried < 0 ? "" : " carried",
                port + 1 < ports + count ? "; " : "");
    }
    fputc('\n', stream);
}

static void print_steps(const run_report *report) {
    double total = 1e-12;
    for (size_t i = 0; i < report->variant->step_count; i++) total += report->steps_ms[i];
    printf("\n%5s %10s %6s  %-28s %s\n", "step", "mean ms", "share", "kernel", "layers");
    for (size_t i = 0; i < report->variant->step_count; i++) {
        const lite_step_info *step = &report->variant->steps[i];
        const double ms = report->steps_ms[i];
        if (!ms) continue;
        printf("%5zu %10.4f %5.1f%%  %-28s ", i, ms, 100 * ms / total, step->kernel);
        print_name(stdout, step->layers);
        putchar('\n');
    }
}

void print_run(const run_report *report) {
    const lite_variant *variant = report->variant;
    const lap_times *laps = &report->laps;
    print_ports(stdout, "inputs", variant->inputs, variant->input_count, false);
    print_ports(stdout, "outputs", report->outputs, variant->output_count, false);
    if (report->run_count > 1)
        printf("stream   %zu runs, which are timed as one\n", report->run_count);
    printf("context  %s, threads: %d\n", report->context.isa, report->context.threads);
    printf("load     %.3f ms\n", report->load_ms);
    printf("run      %.3f ms, the median of %" PRId64 " from %.3f to %.3f\n", laps->median_ms,
           laps->count, laps->min_ms, laps->max_ms);
    if (report->steps_ms) print_steps(report);
}

void print_run_as_json(const run_report *report) {
    putchar('{');
    print_json_text("isa", report->context.isa);
    printf("\"threads\": %d, \"load_ms\": %.6f, ", report->context.threads, report->load_ms);
    printf("\"laps_ms\": [");
    for (int64_t i = 0; i < report->laps.count; i++)
        printf("%s%.6f", i ? ", " : "", report->laps.ms[i]);
    printf("], \"steps\": [");
    for (size_t i = 0, printed = 0; report->steps_ms && i < report->variant->step_count; i++) {
        const lite_step_info *step = &report->variant->steps[i];
        if (!report->steps_ms[i]) continue;
        printf("%s\n {", printed++ ? "," : "");
        print_json_text("kind", step->kind);
        print_json_text("kernel", step->kernel);
        print_json_text("layers", step->layers);
        print_json_text("operators", step->operators);
        printf("\"mean_ms\": %.6f}", report->steps_ms[i]);
    }
    puts("]}");
}
