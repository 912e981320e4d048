/* Makes the one element-wise reader of a product its epilogue: bias, residual and activation are
 * then applied before the result is first stored. Needs computes fused. */
#include "ir/access.h"
#include "ir/replay.h"
#include "passes/lifetimes.h"
#include "passes/passes.h"
#include "passes/precision.h"
#include "passes/rewrite.h"

/* Sums of integers are exact, so anything may be made of them. Those of float16 stay float32 until
 * the epilogue has ended. */
static bool may_follow(aotc_graph *graph, const aotc_node *node, aotc_value_id product)
{
    aotc_dtype given = aotc_tensor_of(graph, product).dtype;
    aotc_dtype made = aotc_tensor_of(graph, node->outputs[0]).dtype;
    return !aotc_dtype_is_float(given) ||
           ((made == AOTC_FLOAT32 || made == given) && !aotc_jumps_with(graph, node, product));
}

/* The last product that `node` can be the epilogue of, or NULL. */
static aotc_node *find_product(aotc_graph *graph, const aotc_node *node, const uint32_t *uses)
{
    if (node->kind != AOTC_NODE_COMPUTE || aotc_body_reduces(&node->body))
        return NULL;
    aotc_node *latest = NULL;
    for (uint32_t i = 0; i < node->input_count; i++) {
        aotc_value_id input = node->inputs[i];
        aotc_node *producer = aotc_producer_of(graph, input);
        if (producer && aotc_is_product(producer) && producer->body.term_count == 0 &&
            uses[input] == 1 && (!latest || producer > latest) &&
            aotc_reads_elementwise(graph, node, input) && may_follow(graph, node, input))
            latest = producer;
    }
    return latest;
}

typedef struct sums {
    aotc_value_id value;
    aotc_type type;
} sums;

static aotc_expr load_or_product(void *context, aotc_builder *b, aotc_value_id value,
                                 const aotc_index *at)
{
    const sums *product = context;
    return value == product->value ? aotc_product(b, product->type) : aotc_load(b, value, at);
}

/* The product moves to the reader's place, where all that the epilogue needs is ready. */
static void add_fused(aotc_graph *graph, aotc_node product, const aotc_node *reader)
{
    aotc_value_id result = reader->outputs[0], unfused = product.outputs[0];
    aotc_shape shape = aotc_tensor_of(graph, unfused).shape;
    aotc_shape result_shape = aotc_tensor_of(graph, result).shape;
    bool reshaped = !aotc_shape_equal(&shape, &result_shape);

    aotc_arena scratch = {0};
    aotc_builder *b = aotc_builder_create(graph, &scratch, &shape);
    aotc_index at = aotc_output_index(b);
    if (reshaped)
        at = aotc_unflatten(aotc_flatten(b, &at, &shape), &result_shape);
    sums own = {unfused, aotc_type_of(aotc_tensor_of(graph, unfused).dtype)};
    aotc_expr element = aotc_replay(b, reader, &at, &(aotc_replay_hooks){load_or_product, &own});
    aotc_builder_finish(b, element, &product);
    aotc_arena_release(&scratch);
    aotc_merge_layers(graph, &product, reader);

    aotc_value_id stored =
        reshaped ? aotc_add_value(graph, aotc_tensor_of(graph, result).dtype, &shape) : result;
    product.outputs = &stored;
    aotc_add_node(graph, &product);
    if (!reshaped || graph->status != AOTC_OK)
        return;
    aotc_value *value = &graph->values.items[stored];
    aotc_value like_result = graph->values.items[result];
    like_result.tensor = value->tensor;
    like_result.producer = value->producer;
    *value = like_result;
    aotc_work_for(graph, reader);
    aotc_add_node(graph, &(aotc_node){AOTC_NODE_VIEW, 1, 1, .inputs = &stored, .outputs = &result});
}

/* By node: the product that moves there, or NULL. */
static const aotc_node **pair_with_products(aotc_graph *graph, aotc_arena *scratch)
{
    const uint32_t *uses = aotc_count_uses(graph, scratch);
    const aotc_node **products =
        aotc_pass_allocate(graph, scratch, graph->nodes.count, sizeof(const aotc_node *));
    aotc_lifetimes lifetimes;
    if (!uses || !products || !aotc_find_lifetimes(graph, scratch, &lifetimes))
        return NULL;
    for (uint32_t n = 0; n < graph->nodes.count; n++) {
        const aotc_node *product = find_product(graph, &graph->nodes.items[n], uses);
        if (product && aotc_cost_of_delay(&lifetimes, product, n) <= AOTC_MAX_DELAY) {
            aotc_delay_reads(&lifetimes, product, n);
            products[n] = product;
        }
    }
    return products;
}

void aotc_pass_fuse_epilogues(aotc_graph *graph, const aotc_pass_context *context)
{
    const aotc_node **products = pair_with_products(graph, context->scratch);
    if (!products)
        return;
    aotc_node_list nodes = aotc_take_nodes(graph);
    for (size_t n = 0; n < nodes.count && graph->status == AOTC_OK; n++) {
        if (products[n])
            add_fused(graph, *products[n], &nodes.items[n]);
        else
            aotc_add_node(graph, &nodes.items[n]);
    }
}
