#include "codegen/cuda/module.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "base/embedded_file.h"
#include "codegen/cuda/printer.h"

#define HEADER_FOLDER "codegen/cuda/device/"
#define INCLUDE "#include \""

enum {
    /* Compiling a template takes about as long as this many loop nests. */
    TEMPLATE_EFFORT = 8,
    /* A part is full at a second or so. Smaller ones would mostly be parsing the headers. */
    PART_EFFORT = 24,
    MOST_PARTS = 1024
};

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
            fprintf(module->headers.stream, "%.*s\n", (int)strcspn(line, "\n"), line);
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

/* Puts the kernel that the source now ends with into the last part, or a new one. */
static bool add_to_part(aotc_cuda_module *module, int effort)
{
    aotc_cuda_part *last =
        module->parts.count ? &module->parts.items[module->parts.count - 1] : NULL;
    if (!last || (last->effort >= PART_EFFORT && module->parts.count < MOST_PARTS)) {
        aotc_cuda_part next = {.start = last ? last->end : 0};
        if (!aotc_list_push(module->image->arena, &module->parts, next))
            return false;
        last = &module->parts.items[module->parts.count - 1];
    }
    last->end = module->source.size;
    last->effort += effort;
    return true;
}

/* Leaves in `text` the statements, and after them the parameters. */
static aotc_status add_source(aotc_cuda_module *module, const aotc_cuda_kernel *kernel,
                              aotc_text_stream *text, aotc_plan_launch *out_launch, aotc_diag *diag)
{
    AOTC_TRY(aotc_graph_status(kernel->site->graph, diag));
    AOTC_TRY(aotc_text_stream_flush(text, diag));
    int statement_bytes = (int)text->size;
    print_parameters(kernel, text->stream);
    AOTC_TRY(aotc_text_stream_flush(text, diag));
    uint32_t *known =
        aotc_map_slot(&module->numbers, module->image->arena, text->bytes, text->size);
    if (!known)
        return aotc_out_of_memory(diag);
    if (*known == AOTC_NONE) {
        const char *header = kernel->header ? kernel->header : "numbers.cuh";
        include(module, header, strlen(header));
        *known = (uint32_t)module->kernels.count;
        char name[24];
        snprintf(name, sizeof name, "k%" PRIu32, *known);
        FILE *out = module->source.stream;
        fprintf(out, "\nextern \"C\" __global__ void __launch_bounds__(%d", kernel->threads);
        /* Turing has too little shared memory for several, and needs registers for its copies. */
        if (kernel->resident_blocks > 1 && kernel->shared_bytes > 0)
            fprintf(out, ", SINCE_AMPERE ? %d : 1", kernel->resident_blocks);
        else if (kernel->resident_blocks > 0)
            fprintf(out, ", %d", kernel->resident_blocks);
        fprintf(out, ") %s%s{\n%.*s}\n", name, text->bytes + statement_bytes, statement_bytes,
                text->bytes);
        AOTC_TRY(aotc_text_stream_flush(&module->source, diag));
        if (!add_to_part(module, kernel->header ? TEMPLATE_EFFORT : 1) ||
            !aotc_list_push(module->image->arena, &module->kernels,
                            (aotc_plan_launch){.name = aotc_image_string(module->image, name),
                                               .part = (uint16_t)(module->parts.count - 1)}))
            return aotc_out_of_memory(diag);
    }
    *out_launch = module->kernels.items[*known];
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
    aotc_plan_launch launch = {0};
    aotc_status status = add_source(module, &kernel, &text, &launch, diag);
    aotc_text_stream_close(&text);
    AOTC_TRY(status);
    if (kernel.blocks.example > INT32_MAX)
        return aotc_fail(diag, AOTC_ERR_LIMIT,
                         "it needs %" PRId64 " blocks of threads, and a GPU takes 2^31 - 1; try a "
                         "smaller input",
                         kernel.blocks.example);
    assert(kernel.shared_bytes <= AOTC_CUDA_MAX_SHARED_BYTES);
    launch.blocks = (uint32_t)kernel.blocks.example;
    launch.threads = (uint16_t)kernel.threads;
    launch.shared_bytes = kernel.shared_bytes;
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
