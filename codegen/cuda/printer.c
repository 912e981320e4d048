/* Statements, loops and scopes. What a single term looks like is in terms.c. */
#include "codegen/cuda/printer.h"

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
                             const aotc_nest *nest)
{
    *p = (aotc_cuda_printer){.out = kernel->out,
                             .kernel = kernel,
                             .site = kernel->site,
                             .nest = nest,
                             .terms = nest->flat.body.terms,
                             .parameters = find_parameters(kernel, nest)};
    p->scope = (aotc_cuda_scope){allocate(p, sizeof *p->scope.names), .vector_var = -1,
                                 .lanes = AOTC_CUDA_LANES};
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

void aotc_cuda_begin_if(aotc_cuda_printer *p, unsigned flag)
{
    if (flag) {
        aotc_cuda_line(p, "if (t%u) {", flag);
        p->scope.depth++;
    }
}

void aotc_cuda_end_if(aotc_cuda_printer *p, unsigned flag)
{
    if (flag) {
        p->scope.depth--;
        aotc_cuda_line(p, "}");
    }
}

unsigned aotc_cuda_take_digit(aotc_cuda_printer *p, unsigned *number, aotc_extent base,
                              aotc_extent end)
{
    const char *type = aotc_cuda_counter_type(end);
    aotc_extent_text name = aotc_cuda_name_extent(p->kernel, base);
    unsigned whole = *number;
    *number = aotc_cuda_define(p, type, "(unsigned %s)t%u / (unsigned %s)%s", type, whole, type,
                               name.text);
    return aotc_cuda_define(p, aotc_cuda_counter_type(base), "t%u - t%u * %s", whole, *number,
                            name.text);
}

void aotc_cuda_bind(aotc_cuda_printer *p, const aotc_cuda_loop *loop, unsigned counter)
{
    aotc_cuda_scope *scope = &p->scope;
    const aotc_body *body = &p->nest->flat.body;
    uint64_t vars = aotc_cuda_loop_variables(loop);
    /* A reduction may lie inside another over the same variable. */
    for (uint32_t t = 0; t < body->term_count; t++) {
        if (p->terms[t].vars & vars)
            memset(scope->names[t], 0, sizeof scope->names[t]);
    }
    scope->bound |= vars;
    for (int i = loop->count; i-- > 0;) {
        int var = loop->vars[i], lanes = i == loop->count - 1 ? loop->lanes : 1;
        aotc_extent extent = aotc_var_extent(body, var);
        unsigned digit = counter;
        if (i > 0)
            digit = aotc_cuda_take_digit(p, &counter, aotc_extent_div(extent, lanes), loop->rounds);
        if (lanes > 1) {
            const char *type = aotc_cuda_counter_type(extent);
            digit = aotc_cuda_define(p, type, "(%s)t%u * %d", type, digit, lanes);
            scope->vector_var = var;
            scope->lanes = lanes;
        } else if (scope->vector_var == var) {
            scope->vector_var = -1;
        }
        scope->var_names[var] = digit;
    }
}

void aotc_cuda_evaluate_lanes(aotc_cuda_printer *p, uint32_t id)
{
    for (int lane = 0; lane < aotc_cuda_lanes_of(p, &p->terms[id]); lane++)
        aotc_cuda_evaluate(p, id, lane);
}

void aotc_cuda_load_early(aotc_cuda_printer *p)
{
    unsigned must_wait = ++p->visit;
    for (uint32_t id = 0; id < p->nest->flat.body.term_count; id++) {
        const aotc_term *term = &p->terms[id];
        bool loads = term->op == AOTC_OP_LOAD;
        bool waits = term->op == AOTC_OP_PRODUCT || aotc_op_is_reduction(term->op) ||
                     (loads && !aotc_loaded_tensor(p->site, p->nest, term).data);
        for (int i = 0; i < 3 && term->args[i] != AOTC_NONE; i++)
            waits |= p->visits[term->args[i]] == must_wait;
        if (waits)
            p->visits[id] = must_wait;
        else if (loads && !(term->vars & ~p->scope.bound))
            aotc_cuda_evaluate_lanes(p, id);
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
        aotc_cuda_evaluate_lanes(p, id);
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

aotc_cuda_scope aotc_cuda_fork_scope(aotc_cuda_printer *p)
{
    aotc_cuda_scope outside = p->scope;
    void *names = allocate(p, sizeof *outside.names);
    if (names)
        p->scope.names =
            memcpy(names, outside.names, p->nest->flat.body.term_count * sizeof *outside.names);
    p->scope.sharing = NULL;
    return outside;
}

unsigned aotc_cuda_begin_loop(aotc_cuda_printer *p, unsigned first, aotc_extent rounds,
                              aotc_extent step, unsigned limit, aotc_cuda_scope *out_outside)
{
    *out_outside = aotc_cuda_fork_scope(p);
    unsigned counter = ++p->name_count;
    indent(p);
    fprintf(p->out, "for (%s t%u = t%u; t%u < %s", aotc_cuda_counter_type(rounds), counter, first,
            counter, AOTC_CUDA_EXTENT(p->kernel, rounds));
    if (limit)
        fprintf(p->out, " && t%u < t%u", counter, limit);
    fprintf(p->out, "; t%u += %s) {\n", counter, AOTC_CUDA_EXTENT(p->kernel, step));
    p->scope.depth++;
    return counter;
}

void aotc_cuda_end_loop(aotc_cuda_printer *p, const aotc_cuda_scope *outside)
{
    p->scope = *outside;
    aotc_cuda_line(p, "}");
}
