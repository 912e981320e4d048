#include "codegen/cuda/library_call.h"

#include <inttypes.h>
#include <string.h>

#include "codegen/cuda/mapping.h"
#include "codegen/cuda/product/layer.h"
#include "format/packing.h"
#include "ir/linear.h"

enum {
    /* Where two convolutions are added, one's epilogue has the biases of both. */
    MAX_BIASES = 2
};

/* cuDNN has no convolution over one axis, so that gets a height of 1. */
static aotc_plan_call describe_conv(const aotc_site *site)
{
    const aotc_conv *conv = &site->node->conv;
    aotc_shape image = aotc_tensor_of(site->graph, site->node->inputs[0]).shape;
    aotc_shape filters = aotc_tensor_of(site->graph, site->node->inputs[1]).shape;
    aotc_shape result = aotc_tensor_of(site->graph, site->node->outputs[0]).shape;
    int spatial = image.rank - 2, added = spatial == 1;
    aotc_plan_call call = {
        AOTC_CALL_CONV,
        (uint32_t)(image.rank + added),
        .source_dims = {image.dims[0], image.dims[image.rank - 1], 1},
        .weight_dims = {conv->groups, filters.dims[0] / conv->groups, filters.dims[1], 1},
        .result_dims = {result.dims[0], filters.dims[0], 1},
        .stride = {1},
        .dilation = {1}};
    for (int from = 0, to = added; from < spatial; from++, to++) {
        call.source_dims[2 + to] = image.dims[1 + from];
        call.weight_dims[3 + to] = filters.dims[2 + from];
        call.result_dims[2 + to] = result.dims[1 + from];
        call.stride[to] = conv->stride[from];
        call.dilation[to] = filters.dims[2 + from] > 1 ? conv->dilation[from] : 1;
        call.pad_before[to] = conv->pad_before[from];
        call.pad_after[to] = conv->pad_after[from];
    }
    /* The filters have their channels last, like the image. */
    call.packing.elements = 1;
    aotc_packing_add_outer_axis(&call.packing, call.weight_dims, 2);
    for (int axis = aotc_call_weight_rank(&call); axis-- > 0;) {
        if (axis != 2)
            aotc_packing_add_outer_axis(&call.packing, call.weight_dims, axis);
    }
    return call;
}

/* A single row or column counts as not transposed, so that its leading dimension is valid. */
static void stride_matrices(const int64_t dims[3], bool transposed, int64_t *out_strides)
{
    transposed &= dims[1] > 1 && dims[2] > 1;
    out_strides[0] = dims[1] * dims[2];
    out_strides[1] = transposed ? 1 : dims[2];
    out_strides[2] = transposed ? dims[1] : 1;
}

static aotc_plan_call describe_matmul(const aotc_site *site)
{
    aotc_matmul matmul = site->node->matmul;
    aotc_shape source = aotc_tensor_of(site->graph, site->node->inputs[0]).shape;
    aotc_shape result = aotc_tensor_of(site->graph, site->node->outputs[0]).shape;
    int row_axis = result.rank - 2;
    int64_t batch = aotc_shape_span(&result, 0, row_axis), rows = result.dims[row_axis];
    int64_t columns = result.dims[row_axis + 1];
    int64_t depth = source.dims[row_axis + !matmul.transpose_a];
    aotc_plan_call call = {AOTC_CALL_MATMUL,       3,
                           {batch, rows, depth},   {batch, depth, columns},
                           {batch, rows, columns}, .packing.elements = batch * depth * columns};
    stride_matrices(call.source_dims, matmul.transpose_a, call.source_strides);
    stride_matrices(call.weight_dims, matmul.transpose_b, call.packing.strides);
    return call;
}

static aotc_plan_operand add_weights(aotc_image *image, aotc_weights_maker *make,
                                     const void *recipe, size_t recipe_size, int64_t floats)
{
    uint64_t bytes = (uint64_t)floats * sizeof(float);
    return aotc_weights_operand(aotc_image_weights(image, make, recipe, recipe_size, bytes), bytes);
}

typedef struct filters_recipe {
    const float *filters;
    int64_t rank, dims[AOTC_MAX_PACKING_RANK];
    aotc_plan_packing packing;
} filters_recipe;

static aotc_status pack_filters(const void *recipe, void *to, aotc_diag *diag)
{
    const filters_recipe *r = recipe;
    aotc_plan_packing plain = aotc_packing_plain((int)r->rank, r->dims);
    return aotc_repack((int)r->rank, r->dims, &plain, r->filters, &r->packing, to, diag);
}

static aotc_plan_operand add_filters(aotc_image *image, const aotc_site *site,
                                     const aotc_plan_call *call)
{
    filters_recipe recipe = {aotc_tensor_of(site->graph, site->node->inputs[1]).data,
                             aotc_call_weight_rank(call), .packing = call->packing};
    memcpy(recipe.dims, call->weight_dims, sizeof recipe.dims);
    return add_weights(image, pack_filters, &recipe, sizeof recipe, call->packing.elements);
}

/* The sum of as many constant biases as are not NULL. */
typedef struct bias_recipe {
    const float *parts[MAX_BIASES];
    int64_t columns;
} bias_recipe;

static aotc_status add_biases(const void *recipe, void *to, aotc_diag *diag)
{
    (void)diag;
    const bias_recipe *r = recipe;
    for (int part = 0; part < MAX_BIASES && r->parts[part]; part++) {
        for (int64_t i = 0; i < r->columns; i++)
            ((float *)to)[i] += r->parts[part][i];
    }
    return AOTC_OK;
}

/* An epilogue as a library can do it. The nest sees the result as a matrix with a column for each
 * filter. */
typedef struct fusion {
    const aotc_graph *graph;
    aotc_nest nest;
    bool has_product;
    int bias_count;
    aotc_value_id biases[MAX_BIASES];
    aotc_value_id residual; /* or AOTC_NONE */
} fusion;

/* Whether the load reads float32 element row * `row_stride` + column. */
static bool loads_matrix(const fusion *f, const aotc_term *load, int64_t row_stride)
{
    const aotc_term *terms = f->nest.flat.body.terms;
    const int64_t *dims = f->nest.box.dims;
    uint32_t offset = aotc_flat_offset(terms, load);
    int64_t down, across;
    return aotc_tensor_of(f->graph, f->nest.flat.inputs[load->integer]).dtype == AOTC_FLOAT32 &&
           aotc_term_slope(terms, offset, 0, &down) && (down == row_stride || dims[0] == 1) &&
           aotc_term_slope(terms, offset, 1, &across) && (across == 1 || dims[1] == 1) &&
           terms[offset].low == 0 && terms[offset].high == (dims[0] - 1) * row_stride + dims[1] - 1;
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
    if (term->op == AOTC_OP_PRODUCT && !f->has_product)
        return f->has_product = true;
    if (term->op != AOTC_OP_LOAD)
        return false;
    aotc_value_id value = f->nest.flat.inputs[term->integer];
    if (has_room_for_bias(f, value) && loads_matrix(f, term, 0))
        f->biases[f->bias_count++] = value;
    else if (f->residual == AOTC_NONE && loads_matrix(f, term, f->nest.box.dims[1]))
        f->residual = value;
    else
        return false;
    return true;
}

static bool match_epilogue(const aotc_site *site, const aotc_plan_call *call, fusion *f)
{
    bool is_conv = call->kind == AOTC_CALL_CONV;
    aotc_shape result = aotc_tensor_of(site->graph, site->node->outputs[0]).shape;
    int last = result.rank - 1;
    *f = (fusion){site->graph, .residual = AOTC_NONE};
    if (site->node->body.term_count == 0 || (!is_conv && call->result_dims[0] > 1) ||
        !aotc_nest_of_shape(site, &AOTC_SHAPE(aotc_shape_span(&result, 0, last), result.dims[last]),
                            &f->nest))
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
 * take exactly one bias, so none or two become a constant that only the library reads. */
static bool fuse(aotc_image *image, const aotc_site *site, const fusion *f, aotc_step_draft *draft,
                 aotc_value_id *values)
{
    bool has_residual = f->residual != AOTC_NONE;
    draft->step.flags |= AOTC_STEP_BIAS | (has_residual ? AOTC_STEP_RESIDUAL : 0);
    bias_recipe recipe = {.columns = f->nest.box.dims[1]};
    for (int i = 0; i < f->bias_count; i++)
        recipe.parts[i] = aotc_tensor_of(f->graph, f->biases[i]).data;
    aotc_plan_operand made = {0};
    if (f->bias_count != 1)
        made = add_weights(image, add_biases, &recipe, sizeof recipe, recipe.columns);
    return place_operand(site, draft, values, 2, f->bias_count == 1 ? f->biases[0] : AOTC_NONE,
                         made) &&
           (!has_residual || place_operand(site, draft, values, 3, f->residual, made));
}

static uint32_t add_label(aotc_image *image, const aotc_site *site, const aotc_step_draft *draft)
{
    bool is_conv = site->node->kind == AOTC_NODE_CONV;
    aotc_diag text = {""};
    aotc_cuda_name_product(site->graph, site->node, &text);
    aotc_diag_append(&text, is_conv ? " cuDNN" : " cuBLASLt");
    if (!(draft->step.flags & AOTC_STEP_BIAS) &&
        (site->node->body.term_count > 0 || draft->step.scratch_bytes > 0))
        aotc_diag_append(&text, " + kernel");
    return aotc_image_string(image, text.message);
}

void aotc_cuda_make_library_call(aotc_image *image, const aotc_site *site, aotc_step_draft *draft,
                                 aotc_cuda_kernel *epilogue)
{
    const aotc_node *node = site->node;
    aotc_value_id *values = aotc_arena_zeroed(site->scratch, node->input_count + 1, sizeof *values);
    if (!values) {
        aotc_graph_fail(site->graph, AOTC_ERR_MEMORY, "out of memory");
        return;
    }
    for (uint32_t i = 0; i < node->input_count; i++)
        values[i] = i < 2 ? AOTC_NONE : node->inputs[i];

    aotc_plan_call call =
        node->kind == AOTC_NODE_CONV ? describe_conv(site) : describe_matmul(site);
    aotc_plan_step *step = &draft->step;
    fusion f;
    /* A piece of a concat may have gaps, or start anywhere. */
    if (draft->output.run_count > 1 || !epilogue->output_is_aligned)
        step->scratch_bytes = draft->output.run_bytes * draft->output.run_count;
    else if (match_epilogue(site, &call, &f) && !fuse(image, site, &f, draft, values))
        aotc_graph_fail(site->graph, AOTC_ERR_MEMORY, "out of memory");
    if (node->kind == AOTC_NODE_CONV)
        draft->inputs.items[1] = add_filters(image, site, &call);

    step->kind = AOTC_STEP_LIBRARY;
    step->label = add_label(image, site, draft);
    aotc_plan_slice slice = {aotc_image_call(image, &call)};
    step->detail = aotc_image_add(image, slices, slice);
    step->count = 1;
    epilogue->follows_library = true;
    epilogue->inputs = values;
    epilogue->input_count = draft->inputs.count;
}
