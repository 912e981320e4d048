/* What the views of a plan have in common. */
#ifndef AOTC_CLI_INSPECT_PLAN_PARTS_H
#define AOTC_CLI_INSPECT_PLAN_PARTS_H

#include <stdio.h>

#include "runtime/plan/program.h"

enum {
    AOTC_STEP_KIND_COUNT = AOTC_STEP_CUSTOM + 1
};

/* Writes a user's text in the way that one kind of output needs. */
typedef void aotc_text_writer(FILE *out, const char *text);

void aotc_write_plain(FILE *out, const char *text);
/* For HTML, and for DOT. Both give UTF-8 without control characters. */
void aotc_write_markup(FILE *out, const char *text);
void aotc_write_dot_label(FILE *out, const char *text);

const char *aotc_step_kind_name(uint32_t kind);
/* The same, but it tells a CUDA plan's copies to and from the host from the others. */
const char *aotc_step_kind_words(const aotc_program *program, const aotc_plan_step *step);
const aotc_plan_layer *aotc_step_layer(const aotc_program *program, const aotc_plan_step *step,
                                       uint32_t index);
/* The first `most` layers' names, and how many more there are. */
void aotc_write_layers(FILE *out, const aotc_program *program, const aotc_plan_step *step,
                       uint32_t most, aotc_text_writer *write);
/* Such as "float32 (N, 3, 224, 224)". */
void aotc_write_type(FILE *out, const aotc_signature *signature, aotc_text_writer *write);
/* Such as "1000 labels: tench; goldfish; shark; ...". */
void aotc_write_labels(FILE *out, const aotc_plan *plan, size_t output, aotc_text_writer *write);
/* Such as "1.5 MiB". */
void aotc_write_bytes(FILE *out, uint64_t bytes);
/* Such as "12 kernel, 3 library". */
void aotc_write_step_counts(FILE *out, const aotc_program *program);
size_t aotc_count_steps(const aotc_program *program, uint32_t kind);
double aotc_program_flops(const aotc_program *program);

typedef struct aotc_buffer_use {
    const aotc_plan_operand *operand;
    uint32_t step;
} aotc_buffer_use;

/* Who meets whom in a plan. */
typedef struct aotc_plan_links {
    aotc_buffer_use *uses; /* of all but weights, by buffer and then by step */
    size_t use_count;
    uint32_t *signallers; /* by event: the step */
} aotc_plan_links;

aotc_status aotc_find_links(const aotc_program *program, aotc_plan_links *links, aotc_diag *diag);
void aotc_release_links(const aotc_plan_links *links);
bool aotc_same_buffer(const aotc_buffer_use *a, const aotc_buffer_use *b);
/* A light colour, as "#rrggbb". */
const char *aotc_stream_colour(uint32_t stream);

void aotc_write_plan_dot(const aotc_program *program, const aotc_plan_links *links,
                         const char *title, FILE *out);

#endif
