#include "codegen/cuda/module.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "base/embedded_file.h"
#include "codegen/cuda/printer.h"

#define HEADER_FOLDER "codegen/cuda/device/"
#define INCLUDE "#include \""

extern const aotc_embedded_file aotc_cuda_headers[];

static bool is_named(const aotc_embedded_file *header, const char *name, size_t length)
{
    const char *own = header->path + strlen(HEADER_FOLDER);
    return strlen(own) == length && strncmp(own, name, length) == 0;
}

/* Headers go into the source itself, once each, so that a plan holds all that its kernels do. */
static void include(aotc_cuda_module *module, const char *name, size_t length)
{
    size_t number = 0;
    while (!is_named(&aotc_cuda_headers[number], name, length))
        number++;
    if (module->included >> number & 1)
        return;
    module->included |= (uint64_t)1 << number;
    const char *text = aotc_cuda_headers[number].text;
    for (const char *at = text; (at = strstr(at, INCLUDE));) {
        at += strlen(INCLUDE);
        include(module, at, strcspn(at, "\""));
    }
    for (const char *line = text; *line; line = strchr(line, '\n') + 1) {
        if (strncmp(line, INCLUDE, strlen(INCLUDE)) != 0)
            fprintf(module->source.stream, "%.*s\n", (int)strcspn(line, "\n"), line);
    }
}

aotc_extent_text aotc_cuda_name_extent(const aotc_cuda_kernel *kernel, aotc_extent extent)
{
    aotc_extent_text name;
    extent = aotc_extent_simplest(extent);
    if (!aotc_extent_is_open(extent)) {
        snprintf(name.text, sizeof name.text, "%" PRId64, extent.example);
        return name;
    }
    aotc_cuda_extents *known = kernel->extents;
    size_t number = 0;
    while (number < known->count && known->items[number].formula != extent.formula)
        number++;
    if (number == known->count && !aotc_list_push(kernel->site->scratch, known, extent))
        aotc_graph_fail(kernel->site->graph, AOTC_ERR_MEMORY, "out of memory");
    bool is_narrow = aotc_extent_low(extent) >= INT32_MIN && aotc_extent_high(extent) <= INT32_MAX;
    snprintf(name.text, sizeof name.text, "%se%zu", is_narrow ? "(int)" : "", number);
    return name;
}

/* No pointer is restricted: loads through such a one cross the wait for earlier kernels, either
 * way. */
static void print_parameters(const aotc_cuda_kernel *kernel, FILE *out)
{
    const aotc_graph *graph = kernel->site->graph;
    fputc('(', out);
    for (size_t i = 0; i < kernel->input_count; i++) {
        if (kernel->inputs[i] == AOTC_NONE) {
            fprintf(out, "const void *p%zu, ", i);
            continue;
        }
        if (kernel->inputs[i] == kernel->passed_round) {
            fputs("long long round_number, ", out);
            continue;
        }
        aotc_dtype dtype = aotc_tensor_of(graph, kernel->inputs[i]).dtype;
        fprintf(out, "const %s *p%zu, ", aotc_cuda_storage_type(dtype), i);
    }
    fprintf(out, "%s *output%s",
            aotc_cuda_storage_type(aotc_tensor_of(graph, kernel->site->node->outputs[0]).dtype),
            kernel->further_outputs ? kernel->further_outputs : "");
    bool is_open = kernel->extents->count > 0;
    if (kernel->follows_library)
        fprintf(out, ", const %s *products%s", aotc_cuda_storage_type(kernel->products_dtype),
                is_open ? ", void *" : "");
    else if (is_open || !aotc_extent_is(kernel->scratch_bytes, 0))
        fputs(", void *scratch, unsigned *tickets", out);
    for (size_t i = 0; i < kernel->extents->count; i++)
        fprintf(out, ", long long e%zu", i);
    fputs(")\n", out);
}

/* Leaves in `text` the statements, and after them the parameters. */
static aotc_status add_source(aotc_cuda_module *module, const aotc_cuda_kernel *kernel,
                              aotc_text_stream *text, uint32_t *out_name, aotc_diag *diag)
{
    AOTC_TRY(aotc_graph_status(kernel->site->graph, diag));
    AOTC_TRY(aotc_text_stream_flush(text, diag));
    int statement_bytes = (int)text->size;
    print_parameters(kernel, text->stream);
    AOTC_TRY(aotc_text_stream_flush(text, diag));
    uint32_t *known = aotc_map_slot(&module->names, module->image->arena, text->bytes, text->size);
    if (!known)
        return aotc_out_of_memory(diag);
    if (*known == AOTC_NONE) {
        const char *header = kernel->header ? kernel->header : "numbers.cuh";
        include(module, header, strlen(header));
        char name[24];
        snprintf(name, sizeof name, "k%" PRIu32, module->kernel_count++);
        *known = aotc_image_string(module->image, name);
        FILE *out = module->source.stream;
        fprintf(out, "\nextern \"C\" __global__ void __launch_bounds__(%d", kernel->threads);
        if (kernel->resident_blocks > 0)
            fprintf(out, ", %d", kernel->resident_blocks);
        fprintf(out, ") %s%s{\n%.*s}\n", name, text->bytes + statement_bytes, statement_bytes,
                text->bytes);
    }
    *out_name = *known;
    return AOTC_OK;
}

aotc_status aotc_cuda_add_launch(aotc_cuda_module *module, aotc_plan_step *step,
                                 aotc_cuda_kernel kernel, aotc_cuda_print *print,
                                 const void *context, aotc_diag *diag)
{
    aotc_text_stream text = {0};
    AOTC_TRY(aotc_text_stream_open(&text, diag));
    kernel.out = text.stream;
    kernel.extents = &module->extents;
    for (size_t i = 0; i < kernel.input_count; i++) {
        if (kernel.inputs[i] == kernel.passed_round)
            fprintf(kernel.out, "    const long long p%zu[] = {round_number};\n", i);
    }
    print(&kernel, context);
    uint32_t name = 0;
    aotc_status status = add_source(module, &kernel, &text, &name, diag);
    aotc_text_stream_close(&text);
    AOTC_TRY(status);
    if (kernel.blocks.example > INT32_MAX)
        return aotc_fail(diag, AOTC_ERR_LIMIT,
                         "it needs %" PRId64 " blocks of threads, and a GPU takes 2^31 - 1; try a "
                         "smaller input",
                         kernel.blocks.example);
    assert(kernel.shared_bytes <= AOTC_CUDA_MAX_SHARED_BYTES);
    aotc_plan_launch launch = {.name = name,
                               .blocks = (uint32_t)kernel.blocks.example,
                               .threads = (uint32_t)kernel.threads,
                               .shared_bytes = kernel.shared_bytes};
    uint32_t number = aotc_image_add(module->image, launches, launch);
    aotc_image_patch(module->image, AOTC_PATCH_BLOCKS, number, kernel.blocks);
    if (step->kernel == AOTC_PLAN_NONE)
        step->kernel = number;
    step->count += step->kind == AOTC_STEP_KERNEL;
    module->scratch_bytes = aotc_extent_max(module->scratch_bytes, kernel.scratch_bytes);
    return AOTC_OK;
}

void aotc_cuda_end_step(aotc_cuda_module *module, aotc_step_draft *draft)
{
    draft->extents = module->extents.items;
    draft->extent_count = module->extents.count;
    draft->scratch_bytes = aotc_extent_max(draft->scratch_bytes, module->scratch_bytes);
    module->extents = (aotc_cuda_extents){0};
    module->scratch_bytes = aotc_fixed(0);
}
