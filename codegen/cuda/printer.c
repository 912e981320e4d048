/* Statements, loops and scopes. What a single term looks like is in terms.c. */
#include "codegen/cuda/printer.h"

#include <inttypes.h>
#include <string.h>

const char *(aotc_cuda_counter_type)(aotc_extent end)
{
    return aotc_extent_high(end) <= INT32_MAX / 2 ? "int" : "long long";
}

static void *allocate(const aotc_cuda_printer *p, size_t bytes_per_term)
{
    void *table =
        aotc_arena_zeroed(p->site->scratch, p->nest->flat.body.term_count, bytes_per_term);
    if (!table)
        aotc_graph_fail(p->site->graph, AOTC_ERR_MEMORY, "out of memory");
    return table;
}

static const unsigned *find_parameters(const aotc_cuda_kernel *kernel, const aotc_nest *nest)
{
    unsigned *parameters =
        aotc_arena_zeroed(kernel->site->scratch, nest->flat.input_count, sizeof(unsigned));
    if (!parameters)
        aotc_graph_fail(kernel->site->graph, AOTC_ERR_MEMORY, "out of memory");
    for (uint32_t i = 0; parameters && i < nest->flat.input_count; i++) {
        /* From the end, since a product's own operand may be a packed copy of the same value. */
        parameters[i] = (unsigned)kernel->input_count - 1;
        while (kernel->inputs[parameters[i]] != nest->flat.inputs[i])
            parameters[i]--;
    }
    return parameters;
}

bool aotc_cuda_printer_start(aotc_cuda_printer *p, const aotc_cuda_kernel *kernel,
                             const aotc_nest *nest, aotc_cuda_group group)
{
    *p = (aotc_cuda_printer){.out = kernel->out,
                             .kernel = kernel,
                             .site = kernel->site,
                             .nest = nest,
                             .terms = nest->flat.body.terms,
                             .group = group,
                             .output_is_aligned = kernel->output_is_aligned,
                             .parameters = find_parameters(kernel, nest)};
    p->scope = (aotc_cuda_scope){allocate(p, sizeof *p->scope.names), .vector_var = -1};
    p->visits = allocate(p, sizeof *p->visits);
    return p->site->graph->status == AOTC_OK;
}

static void indent(const aotc_cuda_printer *p)
{
    fprintf(p->out, "%*s", 4 * (p->scope.depth + 1), "");
}

void aotc_cuda_line(const aotc_cuda_printer *p, const char *format, ...)
{
    indent(p);
    va_list args;
    va_start(args, format);
    vfprintf(p->out, format, args);
    va_end(args);
    fputc('\n', p->out);
}

unsigned aotc_cuda_define(aotc_cuda_printer *p, const char *type, const char *format, ...)
{
    indent(p);
    fprintf(p->out, "const %s t%u = ", type, ++p->name_count);
    va_list args;
    va_start(args, format);
    vfprintf(p->out, format, args);
    va_end(args);
    fputs(";\n", p->out);
    return p->name_count;
}

static uint64_t variables_of(const aotc_cuda_loop *loop)
{
    uint64_t vars = 0;
    for (int i = 0; i < loop->count; i++)
        vars |= (uint64_t)1 << loop->vars[i];
    return vars;
}

void aotc_cuda_bind(aotc_cuda_printer *p, const aotc_cuda_loop *loop, unsigned counter)
{
    aotc_cuda_scope *scope = &p->scope;
    uint64_t vars = variables_of(loop);
    /* A reduction may lie inside another over the same variable. */
    for (uint32_t t = 0; t < p->nest->flat.body.term_count; t++) {
        if (p->terms[t].vars & vars)
            memset(scope->names[t], 0, sizeof scope->names[t]);
    }
    scope->bound |= vars;
    const char *counter_type = aotc_cuda_counter_type(loop->rounds);
    int64_t period = loop->rounds;
    for (int i = 0; i < loop->count; i++) {
        int var = loop->vars[i];
        int step = loop->vectorised && i == loop->count - 1 ? AOTC_CUDA_LANES : 1;
        int64_t extent = p->nest->flat.body.extents[var];
        if (step > 1 || scope->vector_var == var)
            scope->vector_var = step > 1 ? var : -1;
        unsigned digit = counter;
        period /= extent / step;
        if (period > 1)
            digit = aotc_cuda_define(p, counter_type, "(unsigned %s)t%u / %" PRId64, counter_type,
                                     digit, period);
        if (i > 0)
            digit = aotc_cuda_define(p, counter_type, "(unsigned %s)t%u %% %" PRId64, counter_type,
                                     digit, extent / step);
        if (step > 1) {
            const char *type = aotc_cuda_counter_type(extent);
            digit = aotc_cuda_define(p, type, "(%s)t%u * %d", type, digit, step);
        }
        scope->var_names[var] = digit;
    }
}

static void hoist_from(aotc_cuda_printer *p, uint32_t id, uint64_t fixed, unsigned visit)
{
    const aotc_term *term = &p->terms[id];
    if (p->visits[id] == visit)
        return;
    p->visits[id] = visit;
    /* Sums of indices are left to NVRTC, and a vector needs only the first lane of them. */
    if (!aotc_term_is_addressing(term) && !(term->vars & ~fixed)) {
        for (int lane = 0; lane < aotc_cuda_lanes_of(p, term); lane++)
            aotc_cuda_evaluate(p, id, lane);
        return;
    }
    if (aotc_op_is_reduction(term->op))
        fixed &= ~p->terms[term->args[1]].vars;
    for (int i = 0; i < 3 && term->args[i] != AOTC_NONE; i++)
        hoist_from(p, term->args[i], fixed, visit);
}

void aotc_cuda_hoist(aotc_cuda_printer *p, uint32_t id, uint64_t changing)
{
    hoist_from(p, id, p->scope.bound & ~changing, ++p->visit);
}

aotc_cuda_scope aotc_cuda_begin_loop(aotc_cuda_printer *p, const aotc_cuda_loop *loop, int sharers,
                                     unsigned limit, uint32_t body)
{
    aotc_cuda_hoist(p, body, variables_of(loop));
    aotc_cuda_scope outside = p->scope;
    void *names = allocate(p, sizeof *outside.names);
    if (names)
        p->scope.names =
            memcpy(names, outside.names, p->nest->flat.body.term_count * sizeof *outside.names);
    unsigned counter = ++p->name_count;
    indent(p);
    fprintf(p->out, "for (%s t%u = %s; t%u < %" PRId64, aotc_cuda_counter_type(loop->rounds),
            counter, sharers > 1 ? "member" : "0", counter, loop->rounds);
    if (limit)
        fprintf(p->out, " && t%u < t%u", counter, limit);
    fprintf(p->out, "; t%u += %d) {\n", counter, sharers);
    p->scope.depth++;
    aotc_cuda_bind(p, loop, counter);
    return outside;
}

void aotc_cuda_end_loop(aotc_cuda_printer *p, const aotc_cuda_scope *outside)
{
    p->scope = *outside;
    aotc_cuda_line(p, "}");
}
