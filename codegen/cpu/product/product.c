#include "codegen/cpu/product/product.h"

#include "base/checked.h"
#include "ir/weights.h"

/* Estimates divide by sizes, and an open one may typically be 0. */
static int64_t typical(aotc_extent extent)
{
    return aotc_max_i64(extent.example, 1);
}

static void describe_conv(aotc_geometry *g, const aotc_conv *conv, const aotc_shape *image,
                          const aotc_shape *filters, const aotc_shape *result)
{
    g->size.batch = aotc_axis(image, 0);
    g->groups = conv->groups;
    g->pad_value = conv->pad_value;
    g->channels = filters->dims[1];
    g->filters = filters->dims[0] / conv->groups;
    int spatial = image->rank - 2, first = conv->channels_last ? 1 : 2;
    for (int i = 0; i < spatial; i++) {
        int axis = 3 - spatial + i;
        g->size.in[axis] = aotc_axis(image, first + i);
        g->size.out[axis] = aotc_axis(result, first + i);
        g->taps[axis] = filters->dims[i + 2];
        g->stride[axis] = conv->stride[i];
        g->dilation[axis] = g->taps[axis] > 1 ? conv->dilation[i] : 1;
        g->pad[axis] = conv->pad_before[i];
        g->pad_after[axis] = conv->pad_after[i];
    }
    g->pixel_stride = g->groups * g->channels;
    g->weight_strides.channel = aotc_volume(g->taps);
    g->weight_strides.filter = g->channels * g->weight_strides.channel;
}

static void describe_matmul(aotc_geometry *g, aotc_matmul matmul, const aotc_shape *a,
                            const aotc_shape *result)
{
    int rows = result->rank - 2;
    g->size.batch = rows > 0 ? aotc_axis(result, 0) : aotc_fixed(1);
    g->channels = typical(aotc_axis(a, rows + !matmul.transpose_a));
    g->filters = typical(aotc_axis(result, rows + 1));
    g->size.in[AOTC_WIDTH] = g->size.out[AOTC_WIDTH] = aotc_axis(result, rows);
    g->pixel_stride = matmul.transpose_a ? 1 : g->channels;
    /* A typical size of one row must not make a transposed factor look plain. */
    int64_t least = aotc_extent_is_open(g->size.out[AOTC_WIDTH]) ? 2 : 1;
    g->channel_stride = matmul.transpose_a ? aotc_max_i64(result->dims[rows], least) : 1;
    g->weight_strides.image = aotc_extent_at_most(g->size.batch, 1) ? 0 : g->channels * g->filters;
    g->weight_strides.filter = matmul.transpose_b ? g->channels : 1;
    g->weight_strides.channel = matmul.transpose_b ? 1 : g->filters;
}

aotc_geometry aotc_geometry_of(const aotc_graph *graph, const aotc_node *node)
{
    aotc_shape source = aotc_tensor_of(graph, node->inputs[0]).shape;
    aotc_tensor weights = aotc_tensor_of(graph, node->inputs[1]);
    aotc_shape result = aotc_tensor_of(graph, node->outputs[0]).shape;
    aotc_geometry g = {.groups = 1,
                       .channel_stride = 1,
                       .weights = weights.data,
                       .source_type = aotc_tensor_of(graph, node->inputs[0]).dtype};
    for (int axis = 0; axis < 3; axis++) {
        g.size.in[axis] = g.size.out[axis] = aotc_fixed(1);
        g.taps[axis] = g.stride[axis] = g.dilation[axis] = 1;
    }
    if (node->kind == AOTC_NODE_CONV)
        describe_conv(&g, &node->conv, &source, &weights.shape, &result);
    else
        describe_matmul(&g, node->matmul, &source, &result);
    g.batch = typical(g.size.batch);
    for (int axis = 0; axis < 3; axis++) {
        g.in[axis] = typical(g.size.in[axis]);
        g.out[axis] = typical(g.size.out[axis]);
    }
    if (weights.data && !aotc_is_integer(&g)) {
        g.narrow_format = aotc_narrow_format(aotc_narrowest_form(&weights));
        g.must_stay_narrow = node->keeps_weights_narrow && g.narrow_format;
        g.greatest_weight = aotc_measure(&weights).greatest;
        g.has_exact_filter = aotc_has_exact_filter(graph, node);
        g.flushes_weights = node->flushes != AOTC_FLUSHES_NOTHING;
    }
    return g;
}

aotc_extent aotc_rows_of(const aotc_geometry *g)
{
    aotc_extent rows = g->size.batch;
    for (int axis = 0; axis < 3; axis++)
        rows = aotc_extent_mul(rows, g->size.out[axis]);
    return rows;
}

int aotc_rows_in_last_tile(aotc_extent rows, int height)
{
    if (aotc_extent_divides(height, rows, NULL))
        return height;
    return aotc_extent_is_open(rows) ? 1 : (int)(rows.example % height);
}

bool aotc_may_round(const aotc_geometry *g, const aotc_target *target)
{
    return target->precision == AOTC_PRECISION_BFLOAT16 && !aotc_is_integer(g) &&
           g->narrow_format != aotc_narrow_format(AOTC_FORM_INT8) &&
           isfinite(aotc_nearest_bfloat16((float)g->greatest_weight));
}

bool aotc_is_padded(const aotc_geometry *g, int axis)
{
    if (g->pad[axis] > 0 || g->pad_after[axis] == 0)
        return g->pad[axis] > 0;
    aotc_extent last = aotc_extent_mul(aotc_extent_sub(g->size.out[axis], 1), g->stride[axis]);
    return !aotc_extent_at_most(aotc_extent_add(last, aotc_reach(g, axis)), g->size.in[axis]);
}

bool aotc_is_pointwise(const aotc_geometry *g)
{
    for (int axis = 0; axis < 3; axis++) {
        if (g->taps[axis] > 1 || !aotc_extent_equal(g->size.in[axis], g->size.out[axis]) ||
            aotc_is_padded(g, axis))
            return false;
    }
    return true;
}

LLVMValueRef aotc_advance_source(const aotc_emitter *e, const aotc_geometry *g,
                                 LLVMValueRef address, LLVMValueRef index)
{
    if (!aotc_is_integer(g))
        return aotc_emit_advance(e, address, index);
    return LLVMBuildGEP2(e->ir, LLVMInt8TypeInContext(e->context), address, &index, 1, "");
}

LLVMValueRef aotc_load_bytes(const aotc_emitter *e, const aotc_geometry *g, LLVMValueRef address,
                             LLVMTypeRef type)
{
    LLVMTypeRef bytes = LLVMVectorType(LLVMInt8TypeInContext(e->context), LLVMGetVectorSize(type));
    return LLVMBuildIntCast2(e->ir, aotc_emit_load(e, bytes, address), type,
                             g->source_type == AOTC_INT8, "");
}

bool aotc_epilogue_start(aotc_epilogue *epilogue, const aotc_emitter *e, const aotc_site *site,
                         const aotc_geometry *g)
{
    aotc_shape matrix = AOTC_SHAPE_OF(aotc_rows_of(g), aotc_result_columns(g));
    epilogue->sums = aotc_is_integer(g) ? AOTC_SUMS_INTEGERS : AOTC_SUMS_FLOATS;
    return aotc_nest_of_shape(site, &matrix, &epilogue->nest) &&
           aotc_evaluator_start(&epilogue->evaluator, e, site, &epilogue->nest);
}

void aotc_finish_products(aotc_epilogue *epilogue, LLVMValueRef row, LLVMValueRef column,
                          LLVMValueRef products)
{
    aotc_evaluator *v = &epilogue->evaluator;
    aotc_scope scope = aotc_enter_scope(v);
    bool single_column = aotc_extent_is(aotc_axis(&epilogue->nest.box, 1), 1);
    aotc_bind(v, 0, row, 0);
    aotc_bind(v, 1, column, single_column ? 0 : aotc_width_of(products));
    products = single_column ? aotc_emit_lane(v->e, products, 0) : products;
    v->real_product = epilogue->sums == AOTC_SUMS_WHOLE_FLOATS ? products : NULL;
    if (epilogue->sums != AOTC_SUMS_FLOATS) {
        int width = aotc_width_of(products);
        products = LLVMBuildCast(v->e->ir, v->real_product ? LLVMFPToSI : LLVMBitCast, products,
                                 aotc_wide_type(LLVMInt32TypeInContext(v->e->context), width), "");
        products = LLVMBuildSExt(v->e->ir, products, aotc_wide_type(v->e->i64, width), "");
    }
    v->product = products;
    aotc_store_element(v);
    aotc_leave_scope(v, &scope);
}

static void finish_vectors(aotc_epilogue *epilogue, LLVMValueRef row, LLVMValueRef column,
                           LLVMValueRef products, const int64_t range[2], int width)
{
    const aotc_emitter *e = epilogue->evaluator.e;
    if (range[0] == range[1])
        return;
    aotc_for loop =
        aotc_begin_for(e, aotc_emit_index(e, range[0]), aotc_emit_index(e, range[1]), width);
    LLVMValueRef vector =
        aotc_emit_load_floats(e, aotc_emit_advance(e, products, loop.counter), 0, width);
    aotc_finish_products(epilogue, row, aotc_emit_stride(e, column, loop.counter, 1), vector);
    aotc_end_for(e, loop);
}

void aotc_finish_row(aotc_epilogue *epilogue, LLVMValueRef row, LLVMValueRef column,
                     LLVMValueRef products, int64_t count)
{
    int lanes = epilogue->evaluator.e->target->lanes;
    int width = count % (2 * (int64_t)lanes) == 0 ? 2 * lanes : lanes;
    int64_t cuts[] = {0, count / width * width, count};
    finish_vectors(epilogue, row, column, products, cuts, width);
    finish_vectors(epilogue, row, column, products, cuts + 1, (int)(count % width));
}

void aotc_prefetch_row(aotc_epilogue *epilogue, LLVMValueRef row, LLVMValueRef column,
                       int64_t count)
{
    aotc_evaluator *v = &epilogue->evaluator;
    aotc_scope scope = aotc_enter_scope(v);
    aotc_bind(v, 0, row, 0);
    for (int64_t at = 0; at < count; at += AOTC_LINE_FLOATS) {
        aotc_bind(v, 1, aotc_emit_plus(v->e, column, at), 0);
        aotc_prefetch_element(v, 0);
    }
    aotc_leave_scope(v, &scope);
}

/* Whether it is too long to be repeated for every register of a tile. */
static bool is_heavy(const aotc_epilogue *epilogue)
{
    const double most_instructions = 14;
    return aotc_nest_work(&epilogue->nest) >
               most_instructions * (double)aotc_shape_size(&epilogue->nest.box) ||
           aotc_needs_single_lanes(&epilogue->nest.flat.body, 1);
}

void aotc_finish_even_tile(aotc_epilogue *epilogue, const aotc_tile *tile, LLVMValueRef first_row,
                           LLVMValueRef column, int64_t columns, LLVMValueRef spill)
{
    const aotc_emitter *e = tile->e;
    int64_t lanes = e->target->lanes;
    aotc_extent all_rows = aotc_axis(&epilogue->nest.box, 0);
    int sure_rows = aotc_rows_in_last_tile(all_rows, tile->rows);
    if (is_heavy(epilogue)) {
        aotc_tile_store(tile, spill, tile->vectors * lanes);
        LLVMValueRef count = aotc_emit_index(e, tile->rows);
        if (sure_rows < tile->rows)
            count = aotc_emit_at_most(
                e, aotc_emit_stride(e, aotc_emit_extent(e, all_rows), first_row, -1), tile->rows);
        aotc_for loop = aotc_begin_for(e, aotc_emit_index(e, 0), count, 1);
        LLVMValueRef row =
            aotc_emit_advance(e, spill, aotc_emit_times(e, loop.counter, tile->vectors * lanes));
        aotc_finish_row(epilogue, aotc_emit_stride(e, first_row, loop.counter, 1), column, row,
                        columns);
        aotc_end_for(e, loop);
        return;
    }
    aotc_if exists[AOTC_MAX_TILE_ROWS];
    int tests = 0;
    for (int r = 0; r < tile->rows; r++) {
        LLVMValueRef row = aotc_emit_plus(e, first_row, r);
        if (r == sure_rows || (r > sure_rows && aotc_extent_is_open(all_rows)))
            exists[tests++] = aotc_begin_if(e, aotc_emit_within(e, row, all_rows));
        for (int v = 0; v * lanes < columns; v++) {
            LLVMValueRef sums =
                aotc_tile_sums(tile, r, v, (int)aotc_min_i64(lanes, columns - v * lanes));
            aotc_finish_products(epilogue, row, aotc_emit_plus(e, column, v * lanes), sums);
        }
    }
    while (tests > 0)
        aotc_end_if(e, exists[--tests]);
}
