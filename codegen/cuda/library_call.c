#include "codegen/cuda/library_call.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/cuda/mapping.h"
#include "codegen/cuda/product/layer.h"
#include "format/library_steps.h"
#include "ir/access.h"
#include "ir/linear.h"

enum {
    /* Where two convolutions are added, one's epilogue has the biases of both. */
    MAX_BIASES = 2
};

/* A call whose record has the examples of its extents. */
typedef struct open_call {
    aotc_plan_call record;
    aotc_extent words[AOTC_CALL_WORDS]; /* those that set_word() has set */
} open_call;

static void set_word(open_call *call, int64_t *field, aotc_extent value)
{
    *field = value.example;
    call->words[(size_t)((char *)field - (char *)call->record.source_dims) / sizeof *field] = value;
}

static uint32_t add_call(aotc_image *image, const aotc_site *site, const open_call *call)
{
    if (!aotc_node_is_open(site->graph, site->node))
        return aotc_image_call(image, &call->record);
    uint32_t number = aotc_image_add(image, calls, call->record);
    for (int word = 0; word < AOTC_CALL_WORDS; word++)
        aotc_image_patch_axis(image, AOTC_PATCH_CALL, number, word, call->words[word]);
    return number;
}

/* cuDNN has no convolution over one axis, so that gets a height of 1. */
static open_call describe_conv(const aotc_site *site, uint32_t flags)
{
    const aotc_conv *conv = &site->node->conv;
    aotc_shape image = aotc_tensor_of(site->graph, site->node->inputs[0]).shape;
    aotc_shape filters = aotc_tensor_of(site->graph, site->node->inputs[1]).shape;
    aotc_shape result = aotc_tensor_of(site->graph, site->node->outputs[0]).shape;
    int spatial = image.rank - 2, added = spatial == 1;
    int first_spatial = conv->channels_last ? 1 : 2;
    aotc_plan_call call = {
        AOTC_CALL_CONV,
        (uint32_t)(image.rank + added),
        .source_dims = {0, conv->groups * filters.dims[1], 1},
        .weight_dims = {conv->groups, filters.dims[0] / conv->groups, filters.dims[1], 1},
        .result_dims = {0, filters.dims[0], 1},
        .stride = {1},
        .dilation = {1}};
    for (int from = 0, to = added; from < spatial; from++, to++) {
        call.weight_dims[3 + to] = filters.dims[2 + from];
        call.stride[to] = conv->stride[from];
        call.dilation[to] = filters.dims[2 + from] > 1 ? conv->dilation[from] : 1;
        call.pad_before[to] = conv->pad_before[from];
        call.pad_after[to] = conv->pad_after[from];
    }
    call.packing = aotc_cuda_filter_packing(&call, flags);
    open_call open = {.record = call};
    for (int axis = 0; axis <= spatial; axis++) {
        int from = axis > 0 ? first_spatial + axis - 1 : 0, to = axis > 0 ? 1 + added + axis : 0;
        set_word(&open, &open.record.source_dims[to], aotc_axis(&image, from));
        set_word(&open, &open.record.result_dims[to], aotc_axis(&result, from));
    }
    return open;
}

/* A single row or column counts as not transposed, so that its leading dimension is valid. */
static void set_matrices(open_call *call, int64_t *dims, int64_t *strides,
                         const aotc_extent extents[3], bool transposed)
{
    aotc_extent rows = extents[1], columns = extents[2], one = aotc_fixed(1);
    transposed &= !aotc_extent_is(rows, 1) && !aotc_extent_is(columns, 1);
    for (int axis = 0; axis < 3; axis++)
        set_word(call, &dims[axis], extents[axis]);
    if (!strides)
        return;
    set_word(call, &strides[0], aotc_extent_mul(rows, columns));
    set_word(call, &strides[1], transposed ? one : columns);
    set_word(call, &strides[2], transposed ? rows : one);
}

static open_call describe_matmul(const aotc_site *site)
{
    aotc_matmul matmul = site->node->matmul;
    aotc_shape source = aotc_tensor_of(site->graph, site->node->inputs[0]).shape;
    aotc_shape result = aotc_tensor_of(site->graph, site->node->outputs[0]).shape;
    int row_axis = result.rank - 2;
    aotc_extent batch = aotc_span_of(&result, 0, row_axis), rows = aotc_axis(&result, row_axis);
    aotc_extent columns = aotc_axis(&result, row_axis + 1);
    aotc_extent depth = aotc_axis(&source, row_axis + !matmul.transpose_a);
    open_call call = {.record = {.kind = AOTC_CALL_MATMUL, .rank = 3}};
    aotc_plan_call *record = &call.record;
    set_matrices(&call, record->source_dims, record->source_strides,
                 (aotc_extent[]){batch, rows, depth}, matmul.transpose_a);
    set_matrices(&call, record->weight_dims, record->packing.strides,
                 (aotc_extent[]){batch, depth, columns}, matmul.transpose_b);
    set_matrices(&call, record->result_dims, NULL, (aotc_extent[]){batch, rows, columns}, false);
    set_word(&call, &record->packing.elements,
             aotc_extent_mul(batch, aotc_extent_mul(depth, columns)));
    return call;
}

static aotc_plan_operand add_weights(aotc_image *image, aotc_weights_maker *make,
                                     const void *recipe, size_t recipe_size, aotc_dtype dtype,
                                     int64_t elements)
{
    uint64_t bytes = (uint64_t)elements * aotc_dtype_size(dtype);
    return aotc_weights_operand(aotc_image_weights(image, make, recipe, recipe_size, bytes), bytes);
}

typedef struct weights_recipe {
    const float *weights;
    int64_t dtype, rank, dims[AOTC_MAX_PACKING_RANK];
    aotc_plan_packing given, wanted;
} weights_recipe;

static aotc_status pack_weights(const void *recipe, void *to, aotc_diag *diag)
{
    const weights_recipe *r = recipe;
    if (r->dtype == AOTC_FLOAT32)
        return aotc_repack((int)r->rank, r->dims, &r->given, r->weights, &r->wanted, to, diag);
    float *packed = malloc((size_t)r->wanted.elements * sizeof *packed);
    if (!packed)
        return aotc_out_of_memory(diag);
    aotc_status status =
        aotc_repack((int)r->rank, r->dims, &r->given, r->weights, &r->wanted, packed, diag);
    for (int64_t i = 0; status == AOTC_OK && i < r->wanted.elements; i++)
        aotc_element_set_double((aotc_dtype)r->dtype, to, i, packed[i]);
    free(packed);
    return status;
}

/* Replaces constant weights that the library needs in another order or type. */
static void prepare_weights(aotc_image *image, const aotc_site *site, const aotc_plan_call *call,
                            aotc_step_draft *draft)
{
    aotc_tensor weights = aotc_tensor_of(site->graph, site->node->inputs[1]);
    aotc_dtype dtype = aotc_factor_dtype(draft->step.flags);
    bool is_conv = call->kind == AOTC_CALL_CONV;
    if (!is_conv && weights.dtype == dtype)
        return;
    int rank = aotc_call_weight_rank(call);
    weights_recipe recipe = {.weights = weights.data,
                             .dtype = dtype,
                             .rank = rank,
                             .given = is_conv ? aotc_packing_plain(rank, call->weight_dims)
                                              : call->packing,
                             .wanted = call->packing};
    memcpy(recipe.dims, call->weight_dims, sizeof recipe.dims);
    draft->inputs.items[1] =
        add_weights(image, pack_weights, &recipe, sizeof recipe, dtype, call->packing.elements);
    draft->weights_type = aotc_dtype_name(dtype);
}

/* The sum of as many constant biases as are not NULL. */
typedef struct bias_recipe {
    struct {
        const void *data;
        int64_t dtype;
    } parts[MAX_BIASES];
    int64_t dtype, columns;
} bias_recipe;

static aotc_status add_biases(const void *recipe, void *to, aotc_diag *diag)
{
    (void)diag;
    const bias_recipe *r = recipe;
    for (int64_t i = 0; i < r->columns; i++) {
        double sum = 0;
        for (int part = 0; part < MAX_BIASES && r->parts[part].data; part++)
            sum += aotc_element_as_double((aotc_dtype)r->parts[part].dtype, r->parts[part].data, i);
        aotc_element_set_double((aotc_dtype)r->dtype, to, i, sum);
    }
    return AOTC_OK;
}

/* The axes of a result: those before its filters, the filters, and those after them. */
enum {
    OUTER,
    FILTERS,
    INNER,
    BOX_RANK
};

/* An epilogue as a library can do it. */
typedef struct fusion {
    const aotc_graph *graph;
    aotc_dtype dtype; /* of all that the library adds and writes */
    aotc_nest nest;
    bool has_product;
    int bias_count;
    aotc_value_id biases[MAX_BIASES];
    aotc_value_id residual; /* or AOTC_NONE */
} fusion;

static bool loads_at_strides(const fusion *f, const aotc_term *load, const int64_t *strides)
{
    const aotc_term *terms = f->nest.flat.body.terms;
    uint32_t offset = aotc_flat_offset(terms, load);
    int64_t last = 0;
    for (int axis = 0; axis < BOX_RANK; axis++) {
        int64_t slope, length = f->nest.box.dims[axis];
        if (!aotc_term_slope(terms, offset, axis, &slope) || (slope != strides[axis] && length > 1))
            return false;
        last += (length - 1) * strides[axis];
    }
    return terms[offset].low == 0 && terms[offset].high == last;
}

static bool loads_bias(const fusion *f, const aotc_term *load)
{
    aotc_tensor bias = aotc_tensor_of(f->graph, f->nest.flat.inputs[load->integer]);
    return (bias.data || bias.dtype == f->dtype) &&
           loads_at_strides(f, load, (int64_t[BOX_RANK]){[FILTERS] = 1});
}

static bool loads_residual(const fusion *f, const aotc_term *load)
{
    int64_t strides[AOTC_MAX_RANK];
    aotc_shape_strides(&f->nest.box, strides);
    return aotc_tensor_of(f->graph, f->nest.flat.inputs[load->integer]).dtype == f->dtype &&
           loads_at_strides(f, load, strides);
}

static bool has_room_for_bias(const fusion *f, aotc_value_id value)
{
    return f->bias_count == 0 ||
           (f->bias_count < MAX_BIASES && aotc_tensor_of(f->graph, value).data &&
            aotc_tensor_of(f->graph, f->biases[0]).data);
}

static bool match_sum(fusion *f, uint32_t id)
{
    const aotc_term *term = &f->nest.flat.body.terms[id];
    if (term->op == AOTC_OP_ADD)
        return match_sum(f, term->args[0]) && match_sum(f, term->args[1]);
    /* A float16 model's sums may stay float32 until they are stored. */
    if (term->op == AOTC_OP_NARROW && term->integer == f->dtype &&
        f->nest.flat.body.terms[term->args[0]].op == AOTC_OP_ADD)
        return match_sum(f, term->args[0]);
    if (term->op == AOTC_OP_PRODUCT && !f->has_product)
        return f->has_product = true;
    if (term->op != AOTC_OP_LOAD)
        return false;
    aotc_value_id value = f->nest.flat.inputs[term->integer];
    if (has_room_for_bias(f, value) && loads_bias(f, term))
        f->biases[f->bias_count++] = value;
    else if (f->residual == AOTC_NONE && loads_residual(f, term))
        f->residual = value;
    else
        return false;
    return true;
}

static bool match_epilogue(const aotc_site *site, const aotc_plan_call *call, uint32_t flags,
                           fusion *f)
{
    aotc_shape result = aotc_tensor_of(site->graph, site->node->outputs[0]).shape;
    int axis = flags & AOTC_STEP_CHANNELS_FIRST ? 1 : result.rank - 1;
    aotc_shape box = AOTC_SHAPE(aotc_shape_span(&result, 0, axis), result.dims[axis],
                                aotc_shape_span(&result, axis + 1, result.rank));
    *f = (fusion){.graph = site->graph, .dtype = aotc_result_dtype(flags), .residual = AOTC_NONE};
    if ((call->kind == AOTC_CALL_MATMUL && call->result_dims[0] > 1) ||
        !aotc_nest_of_shape(site, &box, &f->nest))
        return false;
    /* A ReLU is not matched: the libraries' turns a NaN into 0. */
    return match_sum(f, f->nest.value) && f->has_product &&
           (f->bias_count != 1 || f->biases[0] != f->residual);
}

/* Swaps the operand of `value` with that at `position`. AOTC_NONE stands for the new `operand`. */
static bool place_operand(const aotc_site *site, aotc_step_draft *draft, aotc_value_id *values,
                          size_t position, aotc_value_id value, aotc_plan_operand operand)
{
    size_t at = position;
    while (at < draft->inputs.count && values[at] != value)
        at++;
    if (at == draft->inputs.count && !aotc_list_push(site->scratch, &draft->inputs, operand))
        return false;
    operand = draft->inputs.items[at];
    draft->inputs.items[at] = draft->inputs.items[position];
    draft->inputs.items[position] = operand;
    values[at] = values[position];
    values[position] = value;
    return true;
}

/* Puts the bias and the residual where the plan format wants them. cuDNN's precompiled engines all
 * take exactly one bias, so none, two or one of another type become a constant that only the
 * library reads. */
static bool fuse(aotc_image *image, const aotc_site *site, const fusion *f, aotc_step_draft *draft,
                 aotc_value_id *values)
{
    bool has_residual = f->residual != AOTC_NONE;
    draft->step.flags |= AOTC_STEP_BIAS | (has_residual ? AOTC_STEP_RESIDUAL : 0);
    bias_recipe recipe = {.dtype = f->dtype, .columns = f->nest.box.dims[FILTERS]};
    for (int i = 0; i < f->bias_count; i++) {
        aotc_tensor part = aotc_tensor_of(f->graph, f->biases[i]);
        recipe.parts[i].data = part.data;
        recipe.parts[i].dtype = part.dtype;
    }
    bool is_usable = f->bias_count == 1 && recipe.parts[0].dtype == f->dtype;
    aotc_plan_operand made = {0};
    if (!is_usable)
        made = add_weights(image, add_biases, &recipe, sizeof recipe, f->dtype, recipe.columns);
    return place_operand(site, draft, values, 2, is_usable ? f->biases[0] : AOTC_NONE, made) &&
           (!has_residual || place_operand(site, draft, values, 3, f->residual, made));
}

static uint32_t add_label(aotc_image *image, const aotc_site *site, bool launches_kernel)
{
    bool is_conv = site->node->kind == AOTC_NODE_CONV;
    aotc_diag text = {""};
    aotc_cuda_name_product(site->graph, site->node, &text);
    aotc_diag_append(&text, is_conv ? " cuDNN" : " cuBLASLt");
    if (launches_kernel)
        aotc_diag_append(&text, " + kernel");
    return aotc_image_string(image, text.message);
}

/* cuDNN has no precompiled engine that widens its result. */
static uint32_t form_flags(const aotc_site *site)
{
    const aotc_node *node = site->node;
    aotc_dtype factors = aotc_tensor_of(site->graph, node->inputs[0]).dtype;
    uint32_t flags = factors == AOTC_FLOAT16    ? AOTC_STEP_FLOAT16
                     : factors == AOTC_BFLOAT16 ? AOTC_STEP_BFLOAT16
                                                : 0;
    if (node->kind == AOTC_NODE_CONV)
        return flags | (node->conv.channels_last ? 0 : AOTC_STEP_CHANNELS_FIRST);
    bool widens = flags && aotc_tensor_of(site->graph, node->outputs[0]).dtype != factors;
    return flags | (widens ? AOTC_STEP_WIDE_RESULT : 0);
}

void aotc_cuda_make_library_call(aotc_image *image, const aotc_site *site, uint32_t engine,
                                 aotc_step_draft *draft, aotc_cuda_kernel *epilogue)
{
    const aotc_node *node = site->node;
    aotc_value_id *values = aotc_arena_zeroed(site->scratch, node->input_count + 1, sizeof *values);
    if (!values) {
        aotc_graph_fail(site->graph, AOTC_ERR_MEMORY, "out of memory");
        return;
    }
    for (uint32_t i = 0; i < node->input_count; i++)
        values[i] = i < 2 ? AOTC_NONE : node->inputs[i];

    aotc_plan_step *step = &draft->step;
    step->flags |= form_flags(site);
    open_call call =
        node->kind == AOTC_NODE_CONV ? describe_conv(site, step->flags) : describe_matmul(site);
    aotc_tensor output = aotc_tensor_of(site->graph, node->outputs[0]);
    aotc_dtype written = aotc_result_dtype(step->flags);
    bool has_epilogue = node->body.term_count > 1 ||
                        (node->body.term_count == 1 && node->body.terms->op != AOTC_OP_PRODUCT);
    fusion f;
    /* A piece of a concat may have gaps, or start anywhere. */
    bool needs_scratch = !aotc_extent_is(draft->open_output->run_count, 1) ||
                         !epilogue->output_is_aligned || output.dtype != written;
    if (needs_scratch)
        draft->scratch_bytes =
            aotc_extent_mul(aotc_shape_count(&output.shape), (int64_t)aotc_dtype_size(written));
    else if (has_epilogue && !aotc_node_is_open(site->graph, node) &&
             match_epilogue(site, &call.record, step->flags, &f) &&
             !fuse(image, site, &f, draft, values))
        aotc_graph_fail(site->graph, AOTC_ERR_MEMORY, "out of memory");
    prepare_weights(image, site, &call.record, draft);

    epilogue->follows_library = has_epilogue || needs_scratch;
    epilogue->products_dtype = written;
    step->kind = AOTC_STEP_LIBRARY;
    step->label =
        add_label(image, site, epilogue->follows_library && !(step->flags & AOTC_STEP_BIAS));
    aotc_plan_slice slice = {.call = add_call(image, site, &call), .engine = engine};
    step->detail = aotc_image_add(image, slices, slice);
    step->count = 1;
    epilogue->inputs = values;
    epilogue->input_count = draft->inputs.count;
}
