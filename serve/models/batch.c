#include "serve/models/batch.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"
#include "runtime/plan/plan.h"
#include "serve/formats/ports.h"

enum {
    USUAL_OPEN_BATCH = 16,
    MOST_SPECIAL_ROWS = 3, /* an open kernel may have another way for so few */
    /* Joining copies a request's inputs, and saves reading the weights once more. */
    ALWAYS_JOINED_BYTES = 128 * 1024,
    LEAST_WEIGHTS_PER_INPUT = 4
};

/* In a program that draws random numbers, the rows would share them. */
static bool can_hold_several(const aotc_program *program)
{
    return aotc_program_has_independent_rows(program) && !program->draws;
}

/* The largest batch of a set that may hold several requests, and else 0. */
static int64_t rows_of_set(const aotc_revision *revision, size_t set)
{
    const aotc_program *program = &revision->plan->programs[set];
    if (!can_hold_several(program))
        return 0;
    return aotc_program_is_open(program) ? revision->open_batch : aotc_program_rows(program);
}

static bool has_rows_like(const aotc_shape *shape, size_t rank, const int64_t *dims)
{
    return (size_t)shape->rank == rank && rank > 0 &&
           memcmp(shape->dims + 1, dims + 1, (rank - 1) * sizeof *dims) == 0;
}

static bool set_takes_rows(const aotc_revision *revision, size_t set, const aotc_tensor *inputs)
{
    const aotc_plan *plan = revision->plan;
    bool takes = rows_of_set(revision, set) > 0;
    for (size_t i = 0; takes && i < aotc_plan_input_count(plan); i++) {
        const aotc_signature *port = aotc_plan_shape_set_input(plan, set, i);
        takes = has_rows_like(&inputs[i].shape, aotc_signature_rank(port),
                              aotc_signature_shape(port)) &&
                inputs[i].shape.dims[0] == inputs->shape.dims[0];
    }
    return takes;
}

/* Whether so many rows like these get the bits that each would get alone. */
static bool keeps_bits(const aotc_revision *revision, const aotc_tensor *inputs, int64_t rows)
{
    bool keeps = !revision->joins_only_exact_sizes || rows == 1;
    for (size_t set = 0; !keeps && set < revision->plan->set_count; set++)
        keeps = rows_of_set(revision, set) == rows && set_takes_rows(revision, set, inputs);
    return keeps;
}

static bool is_worth_joining(const aotc_revision *revision, const aotc_tensor *inputs)
{
    size_t bytes = 0;
    for (size_t i = 0; i < aotc_plan_input_count(revision->plan); i++)
        bytes += aotc_tensor_bytes(&inputs[i]);
    return revision->is_cuda || bytes <= ALWAYS_JOINED_BYTES ||
           bytes <= revision->plan->size / LEAST_WEIGHTS_PER_INPUT;
}

int64_t aotc_batch_rows(const aotc_revision *revision, const aotc_tensor *inputs)
{
    for (size_t set = 0; set < revision->plan->set_count; set++) {
        if (rows_of_set(revision, set) < 2 || !set_takes_rows(revision, set, inputs))
            continue;
        int64_t rows = inputs->shape.dims[0];
        bool joins = rows < revision->most_batch && keeps_bits(revision, inputs, rows) &&
                     is_worth_joining(revision, inputs);
        return joins ? rows : 0;
    }
    return 0;
}

bool aotc_batch_can_join(const aotc_revision *revision, const aotc_tensor *a, const aotc_tensor *b)
{
    bool can = true;
    for (size_t i = 0; can && i < aotc_plan_input_count(revision->plan); i++)
        can = has_rows_like(&a[i].shape, (size_t)b[i].shape.rank, b[i].shape.dims);
    return can;
}

int64_t aotc_batch_size(const aotc_revision *revision, const aotc_tensor *inputs, int64_t waiting)
{
    int64_t most = aotc_min_i64(waiting, revision->most_batch), filled = 0;
    for (size_t set = 0; set < revision->plan->set_count; set++) {
        if (rows_of_set(revision, set) <= most && set_takes_rows(revision, set, inputs))
            filled = aotc_max_i64(filled, rows_of_set(revision, set));
    }
    return filled > 0 ? filled : most;
}

/* Its data is from malloc(), as an arena would clear it first. */
static aotc_status join_input(aotc_inference *const *members, size_t count, size_t index,
                              aotc_tensor *out_joined, aotc_diag *diag)
{
    *out_joined = members[0]->inputs[index];
    for (size_t m = 1; m < count; m++)
        out_joined->shape.dims[0] += members[m]->inputs[index].shape.dims[0];
    char *end = malloc(aotc_tensor_bytes(out_joined) + 1);
    out_joined->data = end;
    if (!end)
        return aotc_out_of_memory(diag);
    for (size_t m = 0; m < count; m++) {
        const aotc_tensor *part = &members[m]->inputs[index];
        end = mempcpy(end, part->data, aotc_tensor_bytes(part));
    }
    return AOTC_OK;
}

/* An output may have several positions on its first axis for each of the batch's `rows`. */
static aotc_status split_output(aotc_inference *const *members, size_t count, size_t index,
                                const aotc_tensor *joined, int64_t rows, aotc_diag *diag)
{
    const char *at = joined->data;
    for (size_t m = 0; m < count; m++) {
        aotc_tensor *part = &members[m]->outputs[index];
        *part = *joined;
        part->shape.dims[0] = joined->shape.dims[0] / rows * members[m]->inputs->shape.dims[0];
        part->data = aotc_arena_copy(&members[m]->arena, at, aotc_tensor_bytes(part), 1);
        if (!part->data)
            return aotc_out_of_memory(diag);
        at += aotc_tensor_bytes(part);
    }
    return AOTC_OK;
}

static aotc_status run_joined(aotc_revision *revision, aotc_inference *const *members, size_t count,
                              aotc_run run, aotc_diag *diag)
{
    size_t input_count = aotc_plan_input_count(revision->plan);
    size_t output_count = aotc_plan_output_count(revision->plan);
    aotc_tensor *inputs = aotc_arena_zeroed(run.arena, input_count + output_count, sizeof *inputs);
    if (!inputs)
        return aotc_out_of_memory(diag);
    aotc_status status = AOTC_OK;
    for (size_t i = 0; status == AOTC_OK && i < input_count; i++)
        status = join_input(members, count, i, &inputs[i], diag);
    run.inputs = inputs;
    run.outputs = inputs + input_count;
    if (status == AOTC_OK)
        status = aotc_revision_run(revision, &run, diag);
    for (size_t i = 0; status == AOTC_OK && i < output_count; i++)
        status = split_output(members, count, i, &run.outputs[i], inputs->shape.dims[0], diag);
    for (size_t i = 0; i < input_count; i++)
        free((void *)inputs[i].data);
    return status;
}

aotc_status aotc_batch_run(aotc_revision *revision, aotc_inference *const *members, size_t count,
                           bool has_machine, aotc_diag *diag)
{
    aotc_run run = {.inputs = members[0]->inputs,
                    .outputs = members[0]->outputs,
                    .arena = &members[0]->arena,
                    .most_output_bytes = members[0]->limits->output_bytes,
                    .has_machine = has_machine};
    if (count == 1)
        return aotc_revision_run(revision, &run, diag);
    int64_t rows = 0;
    for (size_t m = 0; m < count; m++)
        rows += members[m]->inputs->shape.dims[0];
    if (!keeps_bits(revision, run.inputs, rows))
        return aotc_fail(diag, AOTC_ERR_MISMATCH, "no set has a batch of that size");
    aotc_arena scratch = {0};
    run.arena = &scratch;
    aotc_status status = run_joined(revision, members, count, run, diag);
    aotc_arena_release(&scratch);
    return status;
}

/* Numbers stay small, so that they are valid wherever they serve as indices. Bytes are pixels. */
static double made_up_element(aotc_dtype dtype, unsigned *seed)
{
    double fraction = rand_r(seed) / (RAND_MAX + 1.0);
    if (aotc_dtype_is_float(dtype))
        return fraction;
    return (int)(fraction * (dtype == AOTC_UINT8 ? UINT8_MAX + 1 : 2));
}

/* Runs `rows` copies of one made-up row of the set. */
static aotc_status run_made_up(aotc_revision *revision, size_t set, int64_t rows, aotc_arena *arena,
                               const aotc_tensor **out_outputs, aotc_diag *diag)
{
    size_t input_count = aotc_plan_input_count(revision->plan);
    aotc_tensor *inputs = aotc_arena_zeroed(
        arena, input_count + aotc_plan_output_count(revision->plan), sizeof *inputs);
    if (!inputs)
        return aotc_out_of_memory(diag);
    for (size_t i = 0; i < input_count; i++) {
        aotc_tensor *input = &inputs[i];
        *input = aotc_tensor_like(aotc_plan_shape_set_input(revision->plan, set, i));
        input->shape.dims[0] = rows;
        char *data = aotc_arena_zeroed(arena, aotc_tensor_bytes(input), 1);
        if (!data)
            return aotc_out_of_memory(diag);
        input->data = data;
        unsigned seed = (unsigned)i + 1;
        int64_t width = aotc_shape_span(&input->shape, 1, input->shape.rank);
        for (int64_t at = 0; at < width; at++)
            aotc_element_set_double(input->dtype, data, at, made_up_element(input->dtype, &seed));
        size_t row_bytes = (size_t)width * aotc_dtype_size(input->dtype);
        for (int64_t row = 1; row < rows; row++)
            memcpy(data + (size_t)row * row_bytes, data, row_bytes);
    }
    aotc_run run = {.inputs = inputs,
                    .outputs = inputs + input_count,
                    .arena = arena,
                    .most_output_bytes = UINT64_MAX};
    *out_outputs = run.outputs;
    return aotc_revision_run(revision, &run, diag);
}

static bool repeats(const aotc_tensor *many, const aotc_tensor *one, int64_t times)
{
    size_t bytes = aotc_tensor_bytes(one);
    bool is_same = aotc_tensor_bytes(many) == bytes * (size_t)times;
    for (int64_t i = 0; is_same && i < times; i++)
        is_same = memcmp((const char *)many->data + (size_t)i * bytes, one->data, bytes) == 0;
    return is_same;
}

/* Kernels for another batch size may take their sums in another order. */
static aotc_status compare_rows(aotc_revision *revision, size_t set, const aotc_tensor *alone,
                                int64_t rows, aotc_arena *arena, aotc_diag *diag)
{
    const aotc_tensor *together = NULL;
    AOTC_TRY(run_made_up(revision, set, rows, arena, &together, diag));
    for (size_t i = 0; i < aotc_plan_output_count(revision->plan); i++) {
        if (!repeats(&together[i], &alone[i], rows))
            return aotc_fail(diag, AOTC_ERR_MISMATCH, "a batch changes a row's last bits");
    }
    return AOTC_OK;
}

static aotc_status compare_with_alone(aotc_revision *revision, size_t set, aotc_arena *arena,
                                      aotc_diag *diag)
{
    const aotc_tensor *alone = NULL;
    AOTC_TRY(run_made_up(revision, set, 1, arena, &alone, diag));
    for (int64_t rows = 2; rows <= MOST_SPECIAL_ROWS && rows < revision->open_batch; rows++)
        AOTC_TRY(compare_rows(revision, set, alone, rows, arena, diag));
    return compare_rows(revision, set, alone, rows_of_set(revision, set), arena, diag);
}

static aotc_status try_sets(aotc_revision *revision, aotc_diag *diag)
{
    for (size_t set = 0; set < revision->plan->set_count; set++) {
        if (rows_of_set(revision, set) < 2)
            continue;
        aotc_arena arena = {0};
        aotc_status status = compare_with_alone(revision, set, &arena, diag);
        aotc_arena_release(&arena);
        AOTC_TRY(status);
    }
    return AOTC_OK;
}

/* By default, as many rows as fit the arena that an idle instance keeps. */
static int64_t rows_for_open_set(const aotc_revision *revision, size_t set, uint32_t wanted)
{
    const aotc_signature *input = aotc_plan_shape_set_input(revision->plan, set, 0);
    /* In a batch, too few rows would get an answer that they do not get alone. */
    if (aotc_signature_axis_least(input, 0) > 1)
        return 1;
    int64_t row_bytes =
        (int64_t)revision->plan->programs[set].record->arena_bytes / aotc_signature_shape(input)[0];
    uint64_t room = revision->kept_bytes < revision->settings.arena_limit
                        ? revision->kept_bytes
                        : revision->settings.arena_limit;
    int64_t usual = aotc_min_i64(USUAL_OPEN_BATCH, (int64_t)room / aotc_max_i64(row_bytes, 1));
    return aotc_min_i64(wanted ? wanted : usual, aotc_signature_axis_most(input, 0));
}

/* Whoever compiled exact batches has chosen their sizes. */
static int64_t choose_open_batch(const aotc_revision *revision, uint32_t wanted)
{
    int64_t rows = INT64_MAX;
    for (size_t set = 0; set < revision->plan->set_count; set++) {
        const aotc_program *program = &revision->plan->programs[set];
        if (!aotc_program_is_open(program) || !can_hold_several(program))
            return 0;
        rows = aotc_min_i64(rows, rows_for_open_set(revision, set, wanted));
    }
    return rows;
}

aotc_status aotc_batch_settle(aotc_revision *revision, uint32_t wanted, aotc_diag *diag)
{
    revision->open_batch = choose_open_batch(revision, wanted);
    /* Beside exact sets, an open one would get the other sizes, which the trial leaves out. */
    revision->joins_only_exact_sizes =
        !wanted && revision->open_batch == 0 && !aotc_plan_takes_any_batch(revision->plan);
    int64_t largest = 1;
    for (size_t set = 0; set < revision->plan->set_count; set++)
        largest = aotc_max_i64(largest, rows_of_set(revision, set));
    revision->most_batch = wanted ? aotc_min_i64(wanted, largest) : largest;
    aotc_status status = wanted ? AOTC_OK : try_sets(revision, diag);
    if (status == AOTC_OK || status == AOTC_ERR_MEMORY || status == AOTC_ERR_LIBRARY)
        return status;
    revision->most_batch = 1;
    revision->why_alone = status == AOTC_ERR_MISMATCH
                              ? "a batch changes the last bits of a row's answer"
                              : "a made-up row could not show that a batch keeps its answer";
    return AOTC_OK;
}
