#include "cli/inspect/plan_parts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report.h"

enum {
    LABELS_IN_A_LINE = 3
};

void aotc_write_plain(FILE *out, const char *text)
{
    aotc_print_text(out, text, 0);
}

static void write_entities(FILE *out, const char *text, const char *backslash)
{
    json_t *utf8 = aotc_json_text(text);
    for (const char *next = utf8 ? json_string_value(utf8) : ""; *next; next++) {
        unsigned char c = (unsigned char)*next;
        if (c < ' ' || c == 0x7f)
            fputs("&#65533;", out);
        else if (c == '\\')
            fputs(backslash, out);
        else
            fprintf(out, strchr("<>&\"'", c) ? "&#%d;" : "%c", c);
    }
    json_decref(utf8);
}

void aotc_write_markup(FILE *out, const char *text)
{
    write_entities(out, text, "\\");
}

void aotc_write_dot_label(FILE *out, const char *text)
{
    write_entities(out, text, "\\\\");
}

const char *aotc_step_kind_name(uint32_t kind)
{
    static const char *const names[AOTC_STEP_KIND_COUNT] = {
        [AOTC_STEP_KERNEL] = "kernel",   [AOTC_STEP_LIBRARY] = "library",
        [AOTC_STEP_ROUTINE] = "routine", [AOTC_STEP_COPY] = "copy",
        [AOTC_STEP_CLEAR] = "clear",     [AOTC_STEP_LOOP] = "loop",
        [AOTC_STEP_BRANCH] = "branch",   [AOTC_STEP_CUSTOM] = "custom",
    };
    return names[kind];
}

const char *aotc_step_kind_words(const aotc_program *program, const aotc_plan_step *step)
{
    if (step->kind != AOTC_STEP_COPY || !aotc_step_uses_host(program, step))
        return aotc_step_kind_name(step->kind);
    return program->operands[step->operands.first].space == AOTC_SPACE_HOST ? "from host"
                                                                            : "to host";
}

const aotc_plan_layer *aotc_step_layer(const aotc_program *program, const aotc_plan_step *step,
                                       uint32_t index)
{
    return &program->layers[program->numbers[step->layers.first + index]];
}

void aotc_write_layers(FILE *out, const aotc_program *program, const aotc_plan_step *step,
                       uint32_t most, aotc_text_writer *write)
{
    for (uint32_t i = 0; i < step->layers.count && i < most; i++) {
        fputs(i > 0 ? ", " : "", out);
        write(out, aotc_program_string(program, aotc_step_layer(program, step, i)->name));
    }
    if (step->layers.count > most)
        fprintf(out, " and %" PRIu32 " more", step->layers.count - most);
}

void aotc_write_type(FILE *out, const aotc_signature *signature, aotc_text_writer *write)
{
    fprintf(out, "%s (", aotc_dtype_name(aotc_signature_dtype(signature)));
    for (size_t axis = 0; axis < aotc_signature_rank(signature); axis++) {
        const char *name = aotc_signature_axis_name(signature, axis);
        fputs(axis > 0 ? ", " : "", out);
        if (name)
            write(out, name);
        else
            fprintf(out, "%" PRId64, aotc_signature_shape(signature)[axis]);
    }
    fputc(')', out);
}

void aotc_write_labels(FILE *out, const aotc_plan *plan, size_t output, aotc_text_writer *write)
{
    size_t count = aotc_plan_label_count(plan, output);
    fprintf(out, "%zu label%s: ", count, count == 1 ? "" : "s");
    for (size_t i = 0; i < count && i < LABELS_IN_A_LINE; i++) {
        fputs(i > 0 ? "; " : "", out);
        write(out, aotc_plan_label(plan, output, i));
    }
    fputs(count > LABELS_IN_A_LINE ? "; ..." : "", out);
}

void aotc_write_bytes(FILE *out, uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    double amount = (double)bytes;
    for (; amount >= 1024 && unit + 1 < AOTC_COUNT(units); unit++)
        amount /= 1024;
    fprintf(out, "%.*f %s", unit > 0, amount, units[unit]);
}

size_t aotc_count_steps(const aotc_program *program, uint32_t kind)
{
    size_t count = 0;
    for (uint32_t i = 0; i < program->record->steps.count; i++)
        count += program->steps[i].kind == kind;
    return count;
}

void aotc_write_step_counts(FILE *out, const aotc_program *program)
{
    for (uint32_t kind = 0; kind < AOTC_STEP_KIND_COUNT; kind++) {
        size_t count = aotc_count_steps(program, kind);
        if (count > 0 || kind <= AOTC_STEP_LIBRARY || kind == AOTC_STEP_COPY)
            fprintf(out, "%s%zu %s", kind > 0 ? ", " : "", count, aotc_step_kind_name(kind));
    }
}

double aotc_program_flops(const aotc_program *program)
{
    double flops = 0;
    for (uint32_t i = 0; i < program->record->steps.count;
         i += 1 + aotc_step_nested_count(&program->steps[i]))
        flops += (double)program->steps[i].flops;
    return flops;
}

static int compare_uses(const void *left, const void *right)
{
    const aotc_buffer_use *a = left, *b = right;
    if (a->operand->space != b->operand->space)
        return a->operand->space < b->operand->space ? -1 : 1;
    if (a->operand->buffer != b->operand->buffer)
        return a->operand->buffer < b->operand->buffer ? -1 : 1;
    if (a->step != b->step)
        return a->step < b->step ? -1 : 1;
    return (a->operand > b->operand) - (a->operand < b->operand);
}

aotc_status aotc_find_links(const aotc_program *program, aotc_plan_links *links, aotc_diag *diag)
{
    *links = (aotc_plan_links){0};
    size_t operand_count = 0;
    for (uint32_t i = 0; i < program->record->steps.count; i++)
        operand_count += program->steps[i].operands.count;
    links->uses = calloc(operand_count + 1, sizeof *links->uses);
    links->signallers = calloc((size_t)program->record->event_count + 1, sizeof *links->signallers);
    if (!links->uses || !links->signallers) {
        aotc_release_links(links);
        return aotc_out_of_memory(diag);
    }
    for (uint32_t i = 0; i < program->record->steps.count; i++) {
        const aotc_plan_step *step = &program->steps[i];
        if (step->signal != AOTC_PLAN_NONE)
            links->signallers[step->signal] = i;
        for (uint32_t j = 0; j < step->operands.count; j++) {
            const aotc_plan_operand *operand = &program->operands[step->operands.first + j];
            if (operand->space != AOTC_SPACE_WEIGHTS && operand->space != AOTC_SPACE_ARGUMENTS)
                links->uses[links->use_count++] = (aotc_buffer_use){operand, i};
        }
    }
    qsort(links->uses, links->use_count, sizeof *links->uses, compare_uses);
    return AOTC_OK;
}

void aotc_release_links(const aotc_plan_links *links)
{
    free(links->uses);
    free(links->signallers);
}

bool aotc_same_buffer(const aotc_buffer_use *a, const aotc_buffer_use *b)
{
    return a->operand->space == b->operand->space && a->operand->buffer == b->operand->buffer;
}

const char *aotc_stream_colour(uint32_t stream)
{
    static const char *const colours[] = {"#8ab8ee", "#f2b36b", "#8fd19e", "#e79ac2",
                                          "#b9a7ec", "#7fd3d6", "#d9cf6e", "#ee9a90"};
    return colours[stream % AOTC_COUNT(colours)];
}
