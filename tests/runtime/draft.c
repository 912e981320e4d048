#include "tests/runtime/draft.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checked.h"

void draft_assert_ok(aotc_status status, const aotc_diag *diag)
{
    if (status != AOTC_OK)
        fail_msg("status %d: %s", status, diag->message);
}

void draft_assert_says(const aotc_diag *diag, const char *words)
{
    if (!strstr(diag->message, words))
        fail_msg("'%s' is not in '%s'", words, diag->message);
}

draft *draft_create(void)
{
    draft *d = calloc(1, sizeof *d);
    if (!d)
        abort();
    draft_string(d, "");
    d->program.triple = draft_string(d, "x86_64-unknown-linux-gnu");
    d->program.cpu = draft_string(d, "x86-64");
    d->program.features = draft_string(d, "cmov,sse2");
    d->program.outputs.first = DRAFT_PORTS;
    d->program.stream_count = 1;
    d->counts[AOTC_SECTION_PROGRAMS] = 1;
    d->counts[AOTC_SECTION_TENSORS] = 2 * DRAFT_PORTS;
    return d;
}

void draft_destroy(draft *d)
{
    free(d->bytes);
    free(d);
}

uint32_t draft_string(draft *d, const char *text)
{
    uint32_t start = d->counts[AOTC_SECTION_STRINGS];
    memcpy(d->strings + start, text, strlen(text) + 1);
    d->counts[AOTC_SECTION_STRINGS] += strlen(text) + 1;
    return start;
}

uint32_t draft_kernel(draft *d, aotc_kernel *function)
{
    /* movabs rax, function; jmp rax */
    unsigned char jump[16] = {0x48, 0xB8, [10] = 0xFF, 0xE0};
    memcpy(jump + 2, &function, sizeof function);
    d->kernels[d->counts[AOTC_SECTION_KERNELS]] = d->counts[AOTC_SECTION_CODE];
    memcpy(d->code + d->counts[AOTC_SECTION_CODE], jump, sizeof jump);
    d->counts[AOTC_SECTION_CODE] += sizeof jump;
    return d->counts[AOTC_SECTION_KERNELS]++;
}

static aotc_plan_operand dense_operand(aotc_space space, uint64_t offset, uint64_t bytes)
{
    return (aotc_plan_operand){.space = space,
                               .tensor = AOTC_PLAN_NONE,
                               .offset = offset,
                               .run_bytes = bytes,
                               .run_count = 1};
}

static aotc_plan_operand add_port(draft *d, aotc_space space, const char *name, aotc_dtype dtype,
                                  int64_t length)
{
    aotc_plan_range *ports = space == AOTC_SPACE_INPUT ? &d->program.inputs : &d->program.outputs;
    aotc_plan_operand operand = dense_operand(space, 0, length * aotc_dtype_size(dtype));
    operand.port = ports->count++;
    d->tensors[ports->first + operand.port] =
        (aotc_plan_tensor){draft_string(d, name), dtype, 1, .dims = {length}};
    return operand;
}

aotc_plan_operand draft_input(draft *d, const char *name, aotc_dtype dtype, int64_t length)
{
    return add_port(d, AOTC_SPACE_INPUT, name, dtype, length);
}

aotc_plan_operand draft_output(draft *d, const char *name, aotc_dtype dtype, int64_t length)
{
    return draft_written(add_port(d, AOTC_SPACE_OUTPUT, name, dtype, length));
}

aotc_plan_operand draft_weights(draft *d, const void *data, size_t bytes)
{
    uint32_t start = aotc_round_up(d->counts[AOTC_SECTION_WEIGHTS], AOTC_PLAN_ALIGNMENT);
    assert_true(start + bytes <= sizeof d->weights);
    memcpy(d->weights + start, data, bytes);
    d->counts[AOTC_SECTION_WEIGHTS] = start + bytes;
    return dense_operand(AOTC_SPACE_WEIGHTS, start, bytes);
}

aotc_plan_operand draft_buffer(draft *d, size_t bytes)
{
    uint64_t start = aotc_round_up(d->program.arena_bytes, AOTC_PLAN_ALIGNMENT);
    d->program.arena_bytes = start + bytes;
    return dense_operand(AOTC_SPACE_ARENA, start, bytes);
}

aotc_plan_operand draft_written(aotc_plan_operand operand)
{
    operand.flags = AOTC_OPERAND_WRITTEN;
    return operand;
}

aotc_plan_step *draft_add_step(draft *d, aotc_step_kind kind, uint64_t count,
                               const aotc_plan_operand *operands, size_t operand_count)
{
    aotc_plan_step *step = &d->steps[d->counts[AOTC_SECTION_STEPS]++];
    d->program.steps.count++;
    *step = (aotc_plan_step){.kind = kind,
                             .kernel = AOTC_PLAN_NONE,
                             .signal = AOTC_PLAN_NONE,
                             .operands = {d->counts[AOTC_SECTION_OPERANDS], operand_count},
                             .count = count};
    memcpy(d->operands + step->operands.first, operands, operand_count * sizeof *operands);
    d->counts[AOTC_SECTION_OPERANDS] += operand_count;
    return step;
}

void draft_wait(draft *d, aotc_plan_step *step, aotc_plan_step *earlier)
{
    if (earlier->signal == AOTC_PLAN_NONE)
        earlier->signal = d->program.event_count++;
    if (step->waits.count++ == 0)
        step->waits.first = d->counts[AOTC_SECTION_NUMBERS];
    d->numbers[d->counts[AOTC_SECTION_NUMBERS]++] = earlier->signal;
}

static aotc_plan_operand shaped(draft *d, aotc_plan_operand operand, aotc_dtype dtype)
{
    operand.tensor = d->counts[AOTC_SECTION_TENSORS]++;
    d->tensors[operand.tensor] =
        (aotc_plan_tensor){.dtype = dtype, .rank = 1, .dims = {(int64_t)operand.run_bytes}};
    return operand;
}

aotc_plan_step *draft_guard(draft *d, aotc_plan_operand data, aotc_plan_operand fault,
                            aotc_plan_operand result)
{
    aotc_plan_operand operands[] = {shaped(d, data, AOTC_UINT8), shaped(d, fault, AOTC_BOOL),
                                    shaped(d, draft_weights(d, "bad", 3), AOTC_UINT8),
                                    shaped(d, draft_written(result), AOTC_UINT8)};
    aotc_plan_step *step = draft_add_step(d, AOTC_STEP_ROUTINE, 1, operands, AOTC_COUNT(operands));
    step->detail = d->counts[AOTC_SECTION_ROUTINES]++;
    d->routines[step->detail].kind = AOTC_ROUTINE_GUARD;
    step->layers = (aotc_plan_range){d->counts[AOTC_SECTION_NUMBERS]++, 1};
    uint32_t layer = d->numbers[step->layers.first] = d->counts[AOTC_SECTION_LAYERS]++;
    d->layers[layer] = (aotc_plan_layer){draft_string(d, "check"), draft_string(d, "take")};
    return step;
}

void draft_seal(draft *d)
{
#define SECTION(records)                                                                           \
    {                                                                                              \
        records, sizeof *(records)                                                                 \
    }
    const struct {
        const void *records;
        uint32_t record_bytes;
    } sections[AOTC_SECTION_COUNT] = {
        SECTION(d->strings),  SECTION(d->numbers),
        SECTION(&d->program), SECTION(d->tensors),
        SECTION(d->steps),    SECTION(d->operands),
        SECTION(d->layers),   SECTION(d->kernels),
        SECTION(d->code),     SECTION(d->calls),
        SECTION(d->slices),   SECTION(d->routines),
        SECTION(d->weights),  SECTION(d->modules),
        SECTION(d->launches), {"", sizeof(aotc_plan_table_record)},
        SECTION(d->features), SECTION(d->symbols),
        SECTION(d->extents),  SECTION(d->guards),
        SECTION(d->patches),  SECTION(d->arguments),
        SECTION(d->axes),     SECTION(d->states),
        SECTION(d->notes),    SECTION(d->outline),
    };
    aotc_plan_header header = {.version = AOTC_PLAN_VERSION, .section_count = AOTC_SECTION_COUNT};
    memcpy(header.magic, AOTC_PLAN_MAGIC, sizeof header.magic);
    aotc_plan_section table[AOTC_SECTION_COUNT];
    d->size = aotc_round_up(sizeof header + sizeof table, AOTC_PLAN_ALIGNMENT);
    for (uint32_t tag = 0; tag < AOTC_SECTION_COUNT; tag++) {
        uint32_t record_bytes = sections[tag].record_bytes;
        table[tag] = (aotc_plan_section){(uint16_t)tag, 0, record_bytes, d->size,
                                         d->counts[tag] * record_bytes};
        d->size += aotc_round_up(table[tag].bytes, AOTC_PLAN_ALIGNMENT);
    }
    free(d->bytes);
    d->bytes = aligned_alloc(AOTC_PLAN_ALIGNMENT, d->size);
    if (!d->bytes)
        abort();
    memset(d->bytes, 0, d->size);
    memcpy(d->bytes + sizeof header, table, sizeof table);
    for (uint32_t tag = 0; tag < AOTC_SECTION_COUNT; tag++)
        memcpy(d->bytes + table[tag].offset, sections[tag].records, table[tag].bytes);
    header.file_bytes = d->size;
    aotc_plan_header *placed = memcpy(d->bytes, &header, sizeof header);
    placed->checksum = aotc_plan_checksum(placed, d->size);
}

aotc_plan *draft_load(draft *d)
{
    draft_seal(d);
    aotc_plan *plan;
    aotc_diag diag;
    draft_assert_ok(aotc_plan_load_memory(d->bytes, d->size, &plan, &diag), &diag);
    return plan;
}

aotc_instance *draft_instance(const aotc_plan *plan, uint32_t threads, aotc_engine engine)
{
    aotc_instance_options options = {sizeof options, threads, engine};
    aotc_instance *instance;
    aotc_diag diag;
    draft_assert_ok(aotc_instance_create(plan, &options, &instance, &diag), &diag);
    return instance;
}

void draft_bind(const aotc_plan *plan, aotc_instance *instance, void *const *buffers)
{
    aotc_diag diag;
    const aotc_signature *port;
    for (size_t i = 0; (port = aotc_plan_input(plan, i)); i++)
        draft_assert_ok(aotc_instance_set_input(instance, i, aotc_signature_dtype(port),
                                                aotc_signature_rank(port),
                                                aotc_signature_shape(port), *buffers++, &diag),
                        &diag);
    for (size_t i = 0; (port = aotc_plan_output(plan, i)); i++)
        draft_assert_ok(
            aotc_instance_set_output(instance, i, *buffers++, aotc_signature_bytes(port), &diag),
            &diag);
}

void draft_run(const aotc_plan *plan, uint32_t threads, aotc_engine engine, void *const *buffers)
{
    aotc_instance *instance = draft_instance(plan, threads, engine);
    draft_bind(plan, instance, buffers);
    aotc_diag diag;
    draft_assert_ok(aotc_instance_run(instance, &diag), &diag);
    aotc_instance_destroy(instance);
}

long draft_process_status(const char *key)
{
    FILE *file = fopen("/proc/self/status", "r");
    long value = -1;
    for (char line[256]; file && fgets(line, sizeof line, file);) {
        if (strncmp(line, key, strlen(key)) == 0)
            value = strtol(line + strlen(key), NULL, 10);
    }
    if (file)
        fclose(file);
    assert_true(value >= 0);
    return value;
}
