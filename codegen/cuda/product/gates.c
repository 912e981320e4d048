#include "codegen/cuda/product/gates.h"

#include <inttypes.h>

#include "codegen/cuda/epilogue.h"
#include "codegen/cuda/printer.h"
#include "ir/fused.h"

_Static_assert((int)AOTC_MAX_GATES == AOTC_CUDA_LANES &&
                   (int)AOTC_MAX_GATED_OUTPUTS <= AOTC_CUDA_LANES,
               "gates and outputs are the lanes of a vector");

/* Only a sole output may lie within a concat. */
static aotc_expr place_in_output(const aotc_site *site, aotc_builder *b, const aotc_shape *box)
{
    aotc_index own = aotc_output_index(b);
    aotc_expr position = aotc_flatten(b, &own, box);
    if (site->node->output_count > 1)
        return position;
    aotc_index at = aotc_unflatten(position, aotc_shape_of(site->graph, site->node->outputs[0]));
    return aotc_output_offset(site, b, &at);
}

static void print_function(const aotc_cuda_kernel *kernel, const aotc_shape *box, aotc_expr value,
                           aotc_cuda_lambda lambda)
{
    aotc_nest nest;
    if (aotc_nest_of_terms(kernel->site, box, value, aotc_int(value.builder, 0), &nest))
        aotc_cuda_print_lambda(kernel, &nest, lambda);
}

static void declare_outputs(aotc_cuda_kernel *kernel)
{
    const aotc_site *site = kernel->site;
    const char *text = "";
    for (uint32_t i = 1; text && i < site->node->output_count; i++) {
        aotc_dtype dtype = aotc_tensor_of(site->graph, site->node->outputs[i]).dtype;
        text = aotc_arena_format(site->scratch, "%s, %s *output%" PRIu32, text,
                                 aotc_cuda_storage_type(dtype), i);
    }
    if (!text)
        aotc_graph_fail(site->graph, AOTC_ERR_MEMORY, "out of memory");
    kernel->further_outputs = text;
}

void aotc_cuda_print_gates(aotc_cuda_kernel *kernel)
{
    const aotc_site *site = kernel->site;
    const aotc_node *node = site->node;
    aotc_shape box = aotc_gated_box(node);
    aotc_builder *b = aotc_builder_create(site->graph, site->scratch, &box);
    if (!b)
        return;
    aotc_expr list = aotc_int(b, 0);
    for (uint32_t i = AOTC_CUDA_LANES; i-- > 0;) {
        aotc_expr element = aotc_constant(b, AOTC_TYPE_F32, 0);
        if (i < node->output_count && !aotc_gated_output(node, b, i, &element))
            aotc_graph_fail(site->graph, AOTC_ERR_UNSUPPORTED, "its computes mix units");
        list = aotc_pair(element, list);
    }
    print_function(kernel, &box, list,
                   (aotc_cuda_lambda){.name = "cell", .takes_item = true, .has_gates = true});
    print_function(kernel, &box, place_in_output(site, b, &box),
                   (aotc_cuda_lambda){.name = "place"});

    declare_outputs(kernel);
    FILE *out = kernel->out;
    fprintf(out,
            "    const auto finish = [=](int row, unsigned column, float4 gates) {\n"
            "        return cell(row, column / %d, gates);\n"
            "    };\n"
            "    const auto store = [=](int row, unsigned column, float4 elements) {\n"
            "        const auto at = place(row, column / %d);\n",
            AOTC_MAX_GATES, AOTC_MAX_GATES);
    for (uint32_t i = 0; i < node->output_count; i++)
        fprintf(out, "        output%.0" PRIu32 "[at] = narrow<%s>(elements.%c);\n", i,
                aotc_cuda_storage_type(aotc_tensor_of(site->graph, node->outputs[i]).dtype),
                "xyzw"[i]);
    fputs("    };\n", out);
}
