#include "codegen/cuda/epilogue.h"

#include "codegen/cuda/printer.h"

/* Gives variables the names of parameters, and says whether there were any. */
static bool print_parameters(aotc_cuda_printer *p, int first, int end)
{
    for (int var = first; var < end; var++) {
        p->scope.var_names[var] = ++p->name_count;
        p->scope.bound |= (uint64_t)1 << var;
        fprintf(p->out, "%s%s t%u", var > first ? ", " : "",
                aotc_cuda_counter_type(aotc_axis(&p->nest->box, var)), p->name_count);
    }
    return end > first;
}

/* Also names each lane of the item. */
static bool begin_lambda(aotc_cuda_printer *p, const aotc_cuda_kernel *kernel,
                         const aotc_nest *nest, aotc_cuda_lambda lambda, unsigned *out_lanes)
{
    if (!aotc_cuda_printer_start(p, kernel, nest))
        return false;
    int rank = nest->box.rank;
    bool takes_vector = lambda.vectors || lambda.has_gates;
    p->scope.depth = 1;
    p->scope.vector_var = lambda.vectors ? rank - 1 : -1;
    fprintf(p->out, "    const auto %s = [=](", lambda.name);
    if (lambda.by_column) {
        print_parameters(p, rank - 1, rank);
        fputs(") {\n", p->out);
        aotc_cuda_load_early(p);
        fputs("        return [=](", p->out);
        p->scope.depth++;
    }
    bool any = print_parameters(p, 0, rank - lambda.by_column);
    if (lambda.takes_item)
        fprintf(p->out, "%s%s item", any ? ", " : "", takes_vector ? "float4" : "float");
    fputs(") {\n", p->out);
    for (int lane = 0; lambda.takes_item && lane < AOTC_CUDA_LANES; lane++) {
        if (takes_vector)
            out_lanes[lane] = aotc_cuda_define(p, "float", "item.%c", "xyzw"[lane]);
        else
            out_lanes[lane] = lane ? out_lanes[0] : aotc_cuda_define(p, "float", "item");
    }
    return true;
}

/* Loads go first, or each would wait for the branch in the division before it. */
static void evaluate_list(aotc_cuda_printer *p, unsigned *out_lanes)
{
    for (uint32_t id = 0; id < p->nest->flat.body.term_count; id++) {
        if (p->terms[id].op == AOTC_OP_LOAD)
            aotc_cuda_evaluate(p, id, 0);
    }
    aotc_cuda_line(p, "keep_loads_above();");
    const aotc_term *pair = &p->terms[p->nest->value];
    for (int lane = 0; lane < AOTC_CUDA_LANES; lane++, pair = &p->terms[pair->args[1]])
        out_lanes[lane] = aotc_cuda_evaluate(p, pair->args[0], 0);
}

void aotc_cuda_print_lambda(const aotc_cuda_kernel *kernel, const aotc_nest *nest,
                            aotc_cuda_lambda lambda)
{
    aotc_cuda_printer p;
    unsigned lanes[AOTC_CUDA_LANES] = {0};
    if (!begin_lambda(&p, kernel, nest, lambda, lanes))
        return;
    for (uint32_t id = 0; id < nest->flat.body.term_count; id++) {
        for (int lane = 0; p.terms[id].op == AOTC_OP_PRODUCT && lane < AOTC_CUDA_LANES; lane++)
            p.scope.names[id][lane] = lanes[lambda.has_gates ? p.terms[id].integer : lane];
    }
    if (lambda.has_gates)
        evaluate_list(&p, lanes);
    for (int lane = 0; !lambda.has_gates && lane < AOTC_CUDA_LANES; lane++)
        lanes[lane] = aotc_cuda_evaluate(&p, nest->value, lane);
    if (lambda.vectors || lambda.has_gates)
        aotc_cuda_line(&p, "return float4{t%u, t%u, t%u, t%u};", lanes[0], lanes[1], lanes[2],
                       lanes[3]);
    else
        aotc_cuda_line(&p, "return t%u;", lanes[0]);
    fputs(lambda.by_column ? "        };\n    };\n" : "    };\n", p.out);
}

void aotc_cuda_print_address(const aotc_cuda_kernel *kernel, const aotc_nest *nest,
                             const char *name)
{
    aotc_cuda_printer p;
    if (!begin_lambda(&p, kernel, nest, (aotc_cuda_lambda){.name = name}, NULL))
        return;
    const aotc_term *load = &p.terms[nest->value];
    unsigned offset = aotc_cuda_evaluate(&p, aotc_flat_offset(p.terms, load), 0);
    aotc_cuda_line(&p, "return p%u + t%u;", p.parameters[load->integer], offset);
    fputs("    };\n", p.out);
}

static void print_finish_and_store(const aotc_cuda_kernel *kernel, const aotc_nest *nest,
                                   bool vectors, bool by_column)
{
    aotc_cuda_lambda lambda = {
        .name = "finish", .takes_item = true, .vectors = vectors, .by_column = by_column};
    aotc_cuda_print_lambda(kernel, nest, lambda);
    aotc_cuda_printer p;
    unsigned lanes[AOTC_CUDA_LANES];
    lambda.name = "store";
    lambda.by_column = false;
    if (begin_lambda(&p, kernel, nest, lambda, lanes))
        aotc_cuda_store_values(&p, lanes);
    fputs("    };\n", kernel->out);
}

void aotc_cuda_print_result(const aotc_cuda_kernel *kernel, const aotc_nest *nest, bool vectors)
{
    print_finish_and_store(kernel, nest, vectors, false);
}

void aotc_cuda_print_column_epilogue(const aotc_cuda_kernel *kernel, const aotc_shape *box,
                                     bool vectors)
{
    aotc_nest nest;
    if (aotc_nest_of_shape(kernel->site, box, &nest))
        print_finish_and_store(kernel, &nest, vectors, true);
}

void aotc_cuda_print_epilogue(const aotc_cuda_kernel *kernel, const aotc_shape *box, bool vectors)
{
    aotc_nest nest;
    if (aotc_nest_of_shape(kernel->site, box, &nest))
        aotc_cuda_print_result(kernel, &nest, vectors);
}
