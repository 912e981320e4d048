#include "compiler/check/expected.h"

#include <string.h>

#include "base/words.h"
#include "compiler/check/closeness.h"
#include "io/npy.h"
#include "io/zip_writer.h"

typedef struct check {
    const aotc_params *recorded;
    const char *path;
    aotc_expected_output *outputs;
    size_t count;
    aotc_arena scratch;
    aotc_diag *diag;
} check;

/* Under the name itself, or under the one that `aotc run` would give it. */
static const aotc_param *find_array(check *c, const char *name)
{
    const char *member = aotc_npz_member_name(name, &c->scratch);
    size_t length = member ? strlen(member) - strlen(".npy") : 0;
    for (size_t i = 0; member && i < c->recorded->count; i++) {
        const char *key = c->recorded->items[i].key;
        if (strcmp(key, name) == 0 || (strlen(key) == length && aotc_starts_with(member, key)))
            return &c->recorded->items[i];
    }
    return NULL;
}

static aotc_status refuse_count(const check *c)
{
    size_t held = c->recorded->count;
    aotc_diag_set(c->diag, "%s holds %zu array%s, but the plan has %zu output%s: ", c->path, held,
                  held == 1 ? "" : "s", c->count, c->count == 1 ? "" : "s");
    aotc_name_list names = {c->diag, c->count};
    for (size_t i = 0; i < c->count; i++)
        aotc_name_list_add(&names, c->outputs[i].name);
    return AOTC_ERR_ARGUMENT;
}

static aotc_status match(check *c)
{
    size_t named = 0;
    for (size_t i = 0; i < c->count; i++) {
        c->outputs[i].recorded = find_array(c, c->outputs[i].name);
        named += c->outputs[i].recorded != NULL;
    }
    if (c->scratch.ran_out)
        return aotc_out_of_memory(c->diag);
    if (named == c->count)
        return AOTC_OK;
    if (c->recorded->count != c->count)
        return refuse_count(c);
    for (size_t i = 0; i < c->count; i++)
        c->outputs[i].recorded = &c->recorded->items[i];
    return AOTC_OK;
}

/* Floats of two widths agree as far as the narrower can. Other types are converted exactly. */
static aotc_status compare_output(check *c, aotc_expected_output *output)
{
    aotc_tensor found = output->found, wanted;
    if (!aotc_shape_equal(&output->recorded->shape, &found.shape)) {
        return aotc_fail(c->diag, AOTC_ERR_ARGUMENT, "the plan gives shape %s, but the file has %s",
                         AOTC_SHAPE_TEXT(&found.shape),
                         output->recorded->shape.rank < 0
                             ? "an empty placeholder"
                             : AOTC_SHAPE_TEXT(&output->recorded->shape));
    }
    AOTC_TRY(aotc_param_dense(output->recorded, &c->scratch, &wanted, c->diag));
    bool has_half = found.dtype == AOTC_FLOAT16 || wanted.dtype == AOTC_FLOAT16;
    output->tolerance = aotc_tolerances_of(output->precision, has_half).model;
    aotc_status status = aotc_tensor_convert(&wanted, found.dtype, &c->scratch, &wanted, c->diag);
    if (status != AOTC_OK)
        return aotc_annotate(c->diag, status, "the plan gives %s", aotc_dtype_name(found.dtype));
    aotc_comparison both = {.wanted = wanted, .found = found.data, .wanted_by = "the file"};
    return aotc_compare(&both, output->tolerance, &output->error, c->diag);
}

static aotc_status compare_all(check *c)
{
    AOTC_TRY(match(c));
    for (aotc_expected_output *output = c->outputs; output < c->outputs + c->count; output++) {
        aotc_status status = compare_output(c, output);
        if (status == AOTC_OK)
            continue;
        if (status == AOTC_ERR_MISMATCH && aotc_is_all_nan(&output->found))
            aotc_diag_append(c->diag, "; the plan's output is all NaN");
        const char *key = output->recorded->key;
        if (*key)
            return aotc_annotate(c->diag, status, "output '%s' differs from '%s' in %s",
                                 output->name, key, c->path);
        return aotc_annotate(c->diag, status, "output '%s' differs from array %td in %s",
                             output->name, output->recorded - c->recorded->items, c->path);
    }
    return AOTC_OK;
}

aotc_status aotc_check_expected(const aotc_params *recorded, const char *path,
                                aotc_expected_output *outputs, size_t count, aotc_diag *diag)
{
    check c = {recorded, path, outputs, count, .diag = diag};
    aotc_status status = compare_all(&c);
    aotc_arena_release(&c.scratch);
    return status;
}
