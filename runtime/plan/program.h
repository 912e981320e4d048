/* A program: a model's steps for one shape set and one processor. It only points at its records,
 * which may lie in a plan's bytes or in a copy. The loader checks every number and range in them.
 */
#ifndef AOTC_RUNTIME_PLAN_PROGRAM_H
#define AOTC_RUNTIME_PLAN_PROGRAM_H

#include "aotc/runtime.h"
#include "base/status.h"
#include "format/plan.h"

enum {
    AOTC_PLAN_MAX_NESTING = 64 /* of loops and branches */
};

struct aotc_signature {
    const char *name;
    const aotc_plan_tensor *tensor;
    size_t bytes;
    /* By axis, those that are not fixed, and whose records they are. */
    const aotc_plan_axis *axes[AOTC_MAX_RANK];
    const struct aotc_program *program;
};

typedef struct aotc_program {
    const char *strings;
    const uint32_t *numbers;
    const aotc_plan_program *record;
    const aotc_plan_tensor *tensors;
    const aotc_plan_step *steps;
    const aotc_plan_operand *operands;
    const aotc_plan_layer *layers;
    const uint64_t *kernels;
    const unsigned char *code;
    const aotc_plan_call *calls;
    const aotc_plan_slice *slices;
    const aotc_routine *routines;
    const unsigned char *weights;
    const aotc_plan_module *modules;
    const aotc_plan_launch *launches;
    const aotc_plan_table_record *tables;
    const uint32_t *features;
    const aotc_plan_symbol *symbols;
    const aotc_plan_extent *extents;
    const aotc_plan_guard *guards;
    const aotc_plan_patch *patches;
    const int64_t *arguments;
    const aotc_plan_axis *axes;
    const aotc_plan_state *states;
    const aotc_plan_note *notes;
    const aotc_plan_vertex *outline;
    size_t counts[AOTC_SECTION_COUNT]; /* of records, by tag */

    bool cuda;
    bool draws;             /* it reads AOTC_SPACE_KEY */
    aotc_signature *ports;  /* the inputs, then the outputs */
    uint64_t scratch_bytes; /* the most that any step needs of one thread */
    uint64_t table_bytes;   /* of AOTC_SPACE_TABLES */
    struct aotc_program_state *state;
    aotc_plan *plan;                   /* that it is part of */
    const struct aotc_program *origin; /* the plan's own, of which this may be a bound copy */
} aotc_program;

static inline const char *aotc_program_string(const aotc_program *program, uint32_t string)
{
    return program->strings + string;
}

/* These three count the ports of states too. */
static inline size_t aotc_program_input_count(const aotc_program *program)
{
    return program->record->inputs.count;
}

static inline size_t aotc_program_output_count(const aotc_program *program)
{
    return program->record->outputs.count;
}

static inline size_t aotc_program_port_count(const aotc_program *program)
{
    return (size_t)program->record->inputs.count + program->record->outputs.count;
}

static inline size_t aotc_program_state_count(const aotc_program *program)
{
    return program->counts[AOTC_SECTION_STATES];
}

static inline size_t aotc_state_input_port(const aotc_program *program, size_t state)
{
    return aotc_program_input_count(program) - aotc_program_state_count(program) + state;
}

static inline size_t aotc_state_output_port(const aotc_program *program, size_t state)
{
    return aotc_program_port_count(program) - aotc_program_state_count(program) + state;
}

/* NULL for a port that the caller sets. */
static inline const aotc_plan_state *aotc_state_at(const aotc_program *program, size_t port)
{
    size_t first = port < aotc_program_input_count(program) ? aotc_state_input_port(program, 0)
                                                            : aotc_state_output_port(program, 0);
    return port < first ? NULL : &program->states[port - first];
}

static inline bool aotc_program_is_open(const aotc_program *program)
{
    return program->counts[AOTC_SECTION_SYMBOLS] > 0;
}

/* Whether it has open extents, or outputs whose size depends on the data. */
static inline bool aotc_program_varies(const aotc_program *program)
{
    return aotc_program_is_open(program) || program->counts[AOTC_SECTION_AXES] > 0;
}

static inline bool aotc_program_has_independent_rows(const aotc_program *program)
{
    return program->record->flags & AOTC_PROGRAM_INDEPENDENT_ROWS;
}

/* The batch size of a program that takes other batches in parts, and else 0. */
static inline int64_t aotc_program_rows(const aotc_program *program)
{
    bool takes_parts = aotc_program_has_independent_rows(program) && !aotc_program_is_open(program);
    return takes_parts ? program->ports[0].tensor->dims[0] : 0;
}

static inline bool aotc_modules_are_alike(const aotc_plan_module *a, const aotc_plan_module *b)
{
    return a->format == b->format && a->architecture == b->architecture;
}

/* How many modules a CUDA program has for each architecture. */
static inline size_t aotc_program_part_count(const aotc_program *program)
{
    size_t parts = 0;
    while (parts < program->counts[AOTC_SECTION_MODULES] &&
           aotc_modules_are_alike(&program->modules[parts], program->modules))
        parts++;
    return parts;
}

/* How many of the steps that follow are inside this one. */
static inline uint32_t aotc_step_nested_count(const aotc_plan_step *step)
{
    return step->kind == AOTC_STEP_LOOP || step->kind == AOTC_STEP_BRANCH ? step->detail : 0;
}

static inline bool aotc_step_renames(const aotc_plan_step *step)
{
    return step->flags & AOTC_STEP_RENAMES;
}

static inline bool aotc_step_uses_host(const aotc_program *program, const aotc_plan_step *step)
{
    for (uint32_t i = 0; i < step->operands.count; i++) {
        if (program->operands[step->operands.first + i].space == AOTC_SPACE_HOST)
            return true;
    }
    return false;
}

/* A custom step's inputs come first. */
static inline uint32_t aotc_step_input_count(const aotc_program *program,
                                             const aotc_plan_step *step)
{
    uint32_t count = 0;
    while (count < step->operands.count &&
           program->operands[step->operands.first + count].flags == 0)
        count++;
    return count;
}

/* A kernel's or a library step's output: its last operand, but for the kernel's arguments. The step
 * has operands. */
static inline const aotc_plan_operand *aotc_step_output(const aotc_program *program,
                                                        const aotc_plan_step *step)
{
    const aotc_plan_operand *last =
        &program->operands[step->operands.first + step->operands.count - 1];
    return step->operands.count > 1 && last->space == AOTC_SPACE_ARGUMENTS ? last - 1 : last;
}

/* At some sizes of an open program, a product's source or result is empty. No library is called
 * then, and any result is zeros. */
static inline bool aotc_call_has_no_terms(const aotc_program *program, const aotc_plan_call *call)
{
    for (uint32_t axis = 0; axis < call->rank && axis < AOTC_COUNT(call->source_dims); axis++) {
        if (call->source_dims[axis] == 0 || call->result_dims[axis] == 0)
            return aotc_program_is_open(program);
    }
    return false;
}

static inline bool aotc_operand_is_writable(const aotc_plan_operand *operand)
{
    return operand->space == AOTC_SPACE_ARENA || operand->space == AOTC_SPACE_OUTPUT ||
           operand->space == AOTC_SPACE_HOST;
}

/* An operand's bytes without the gaps between its runs. */
static inline uint64_t aotc_operand_bytes(const aotc_plan_operand *operand)
{
    return operand->run_bytes * operand->run_count;
}

/* From an operand's first byte to its last. */
static inline uint64_t aotc_operand_extent(const aotc_plan_operand *operand)
{
    if (aotc_operand_bytes(operand) == 0)
        return 0;
    return (operand->run_count - 1) * operand->run_stride + operand->run_bytes;
}

/* These are false for a malformed tensor, or one whose size overflows. */
AOTC_INTERNAL bool aotc_dense_bytes(size_t rank, const int64_t *dims, size_t element_bytes,
                                    uint64_t *out_bytes);
AOTC_INTERNAL bool aotc_plan_tensor_bytes(const aotc_plan_tensor *tensor, uint64_t *out_bytes);

/* Likewise, for the one block of a state that has an axis. */
AOTC_INTERNAL bool aotc_state_room_bytes(const aotc_program *program, size_t state,
                                         uint64_t *out_bytes);

/* "input", "output" or "state". */
AOTC_INTERNAL const char *aotc_port_kind(const aotc_program *program, size_t port);

/* For a tensor that has been checked. */
AOTC_INTERNAL aotc_signature aotc_signature_of(const aotc_program *program,
                                               const aotc_plan_tensor *tensor);

/* These start the message with a layer, or with the step's first. */
AOTC_INTERNAL void aotc_blame_layer(const aotc_program *program, uint32_t layer, aotc_diag *diag);
AOTC_INTERNAL void aotc_blame_step(const aotc_program *program, uint32_t step, aotc_diag *diag);

#endif
