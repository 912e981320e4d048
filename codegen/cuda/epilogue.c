#include "codegen/cuda/epilogue.h"

#include "codegen/cuda/printer.h"

/* Gives the nest's variables the names of the parameters, and names each lane of the item. */
static bool begin_lambda(aotc_cuda_printer *p, const aotc_cuda_kernel *kernel,
                         const aotc_nest *nest, const char *name, bool vectors, unsigned *out_lanes)
{
    if (!aotc_cuda_printer_start(p, kernel, nest, (aotc_cuda_group){1, 1}))
        return false;
    fprintf(p->out, "    const auto %s = [=](", name);
    for (int var = 0; var < nest->box.rank; var++) {
        p->scope.var_names[var] = ++p->name_count;
        p->scope.bound |= (uint64_t)1 << var;
        fprintf(p->out, "%s t%u, ", aotc_cuda_counter_type(aotc_axis(&nest->box, var)),
                p->name_count);
    }
    fprintf(p->out, "%s item) {\n", vectors ? "float4" : "float");
    p->scope.depth = 1;
    p->scope.vector_var = vectors ? nest->box.rank - 1 : -1;
    for (int lane = 0; lane < AOTC_CUDA_LANES; lane++) {
        if (vectors)
            out_lanes[lane] = aotc_cuda_define(p, "float", "item.%c", "xyzw"[lane]);
        else
            out_lanes[lane] = lane ? out_lanes[0] : aotc_cuda_define(p, "float", "item");
    }
    return true;
}

void aotc_cuda_print_epilogue(const aotc_cuda_kernel *kernel, const aotc_shape *box, bool vectors)
{
    aotc_nest nest;
    aotc_cuda_printer p;
    unsigned lanes[AOTC_CUDA_LANES];
    if (!aotc_nest_of_shape(kernel->site, box, &nest) ||
        !begin_lambda(&p, kernel, &nest, "finish", vectors, lanes))
        return;
    for (uint32_t id = 0; id < nest.flat.body.term_count; id++) {
        for (int lane = 0; p.terms[id].op == AOTC_OP_PRODUCT && lane < AOTC_CUDA_LANES; lane++)
            p.scope.names[id][lane] = lanes[lane];
    }
    for (int lane = 0; lane < AOTC_CUDA_LANES; lane++)
        lanes[lane] = aotc_cuda_evaluate(&p, nest.value, lane);
    if (vectors)
        aotc_cuda_line(&p, "return float4{t%u, t%u, t%u, t%u};", lanes[0], lanes[1], lanes[2],
                       lanes[3]);
    else
        aotc_cuda_line(&p, "return t%u;", lanes[0]);
    fputs("    };\n", p.out);
    if (begin_lambda(&p, kernel, &nest, "store", vectors, lanes))
        aotc_cuda_store_values(&p, lanes);
    fputs("    };\n", p.out);
}
