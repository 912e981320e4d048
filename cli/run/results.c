#include "cli/run/results.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/checked.h"
#include "base/output_file.h"
#include "cli/report.h"
#include "cli/run/profile.h"
#include "io/array_text.h"
#include "io/npy.h"
#include "io/scores.h"

enum {
    MOST_PRINTED_ROWS = 8,
    MOST_LISTED_ELEMENTS = 32
};

static bool is_named(const char *path, const char *suffix)
{
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot && strcasecmp(dot, suffix) == 0;
}

aotc_status aotc_check_results_usage(const aotc_arguments *arguments, aotc_diag *diag)
{
    if (arguments->top > 0 && arguments->options.destination)
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "choose either -o or --top");
    return AOTC_OK;
}

aotc_status aotc_check_result_count(const aotc_arguments *arguments, size_t count, aotc_diag *diag)
{
    const char *path = arguments->options.destination;
    if (count == 1 || !is_named(path, ".npy"))
        return AOTC_OK;
    return aotc_fail(diag, AOTC_ERR_ARGUMENT,
                     "%s would hold one array, and there are %zu outputs; write an .npz or a .json "
                     "file, or choose one with --output when compiling",
                     path, count);
}

static void write_json(const aotc_results *results, FILE *out)
{
    fputc('{', out);
    for (size_t i = 0; i < results->count; i++) {
        fputs(i > 0 ? ",\n " : "", out);
        aotc_write_json_string(out, results->names[i]);
        fputs(": ", out);
        aotc_write_json_array(out, &results->tensors[i]);
    }
    fputs("}\n", out);
}

static aotc_status write_file(const char *path, const aotc_results *results, aotc_arena *arena,
                              aotc_diag *diag)
{
    aotc_output_file file;
    AOTC_TRY(aotc_output_file_open(path, arena, &file, diag));
    aotc_status status = AOTC_OK;
    if (is_named(path, ".npy"))
        aotc_npy_write(file.stream, results->tensors);
    else if (is_named(path, ".json"))
        write_json(results, file.stream);
    else
        status =
            aotc_npz_write(file.stream, results->names, results->tensors, results->count, diag);
    return aotc_output_file_finish(&file, status, diag);
}

/* One output's best scores. A row is what one ranking is made of. */
typedef struct ranking {
    const aotc_tensor *scores;
    const aotc_plan *labelled; /* NULL unless its labels name this output's columns */
    size_t output;
    int first_axis; /* of those within a row */
    size_t top;
    int64_t *positions;
    FILE *out;
} ranking;

/* As an index into axes `first` to `end` - 1. Where only one is over 1, as a number. */
static void print_place(FILE *out, const aotc_shape *shape, int first, int end, int64_t position)
{
    int long_axes = 0;
    for (int axis = first; axis < end; axis++)
        long_axes += shape->dims[axis] > 1;
    if (long_axes <= 1) {
        fprintf(out, "%" PRId64, position);
        return;
    }
    for (int axis = first; axis < end; axis++)
        fprintf(out, "%s%" PRId64, axis > first ? ", " : "(",
                position / aotc_shape_span(shape, axis + 1, end) % shape->dims[axis]);
    fputc(')', out);
}

static void print_row(const ranking *r, int64_t row, int64_t width)
{
    const aotc_tensor *scores = r->scores;
    size_t count = aotc_top_scores(scores, row * width, width, r->top, r->positions);
    for (size_t i = 0; i < count; i++) {
        int64_t at = row * width + r->positions[i];
        if (aotc_dtype_is_float(scores->dtype))
            fprintf(r->out, "  %12.6g  ", aotc_element_as_double(scores->dtype, scores->data, at));
        else
            fprintf(r->out, "  %12" PRId64 "  ",
                    aotc_element_as_int(scores->dtype, scores->data, at));
        if (r->labelled) {
            fprintf(r->out, "%*" PRId64 "  ", snprintf(NULL, 0, "%" PRId64, width - 1),
                    r->positions[i]);
            aotc_print_text(r->out,
                            aotc_plan_label(r->labelled, r->output, (size_t)r->positions[i]), 0);
        } else {
            print_place(r->out, &scores->shape, r->first_axis, scores->shape.rank, r->positions[i]);
        }
        fputc('\n', r->out);
    }
}

static void print_rows(const ranking *r)
{
    const aotc_shape *shape = &r->scores->shape;
    int64_t rows = aotc_shape_span(shape, 0, r->first_axis);
    for (int64_t row = 0; row < aotc_min_i64(rows, MOST_PRINTED_ROWS); row++) {
        if (rows > 1) {
            fputs(" row ", r->out);
            print_place(r->out, shape, 0, r->first_axis, row);
            fputc('\n', r->out);
        }
        print_row(r, row, aotc_shape_span(shape, r->first_axis, shape->rank));
    }
    if (rows > MOST_PRINTED_ROWS)
        fprintf(r->out, " and %" PRId64 " more; -o writes them all\n", rows - MOST_PRINTED_ROWS);
}

static aotc_status print_output(ranking r, const char *name, aotc_arena *arena, aotc_diag *diag)
{
    const aotc_shape *shape = &r.scores->shape;
    aotc_print_text(r.out, name, 0);
    fprintf(r.out, "  %s %s\n", aotc_dtype_name(r.scores->dtype), AOTC_SHAPE_TEXT(shape));
    int64_t size = aotc_shape_size(shape), classes = aotc_score_count(shape);
    if (size == 0)
        return AOTC_OK;
    if (r.labelled && (int64_t)aotc_plan_label_count(r.labelled, r.output) != classes)
        r.labelled = NULL;
    /* Ids, and rows of one number, are no scores. */
    if (!r.labelled && size <= MOST_LISTED_ELEMENTS &&
        (classes == 1 || !aotc_dtype_is_float(r.scores->dtype))) {
        fputs("  ", r.out);
        aotc_write_json_array(r.out, r.scores);
        fputc('\n', r.out);
        return AOTC_OK;
    }
    r.first_axis = shape->rank > 1 && (r.labelled || classes > 1);
    while (r.labelled && aotc_shape_span(shape, r.first_axis, shape->rank) > classes)
        r.first_axis++;
    r.positions = aotc_arena_zeroed(arena, r.top, sizeof *r.positions);
    if (!r.positions)
        return aotc_out_of_memory(diag);
    print_rows(&r);
    return AOTC_OK;
}

aotc_status aotc_deliver_results(const aotc_arguments *arguments, const aotc_results *results,
                                 aotc_arena *arena, aotc_diag *diag)
{
    AOTC_TRY(aotc_check_result_count(arguments, results->count, diag));
    if (arguments->options.destination)
        return write_file(arguments->options.destination, results, arena, diag);
    for (size_t i = 0; i < results->count; i++) {
        ranking r = {.scores = &results->tensors[i],
                     .labelled = results->plan,
                     .output = i,
                     .top = arguments->top > 0 ? arguments->top : AOTC_USUAL_TOP_SCORES,
                     .out = aotc_profile_console(arguments)};
        fputs(i > 0 ? "\n" : "", r.out);
        AOTC_TRY(print_output(r, results->names[i], arena, diag));
    }
    return AOTC_OK;
}
