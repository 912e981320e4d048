/* Checks a plan's envelope: the header, the checksum and the table of sections. */
#include <inttypes.h>
#include <string.h>

#include "runtime/plan/check.h"

static const uint32_t section_record_bytes[AOTC_SECTION_COUNT] = {
    [AOTC_SECTION_STRINGS] = 1,
    [AOTC_SECTION_NUMBERS] = sizeof(uint32_t),
    [AOTC_SECTION_PROGRAMS] = sizeof(aotc_plan_program),
    [AOTC_SECTION_TENSORS] = sizeof(aotc_plan_tensor),
    [AOTC_SECTION_STEPS] = sizeof(aotc_plan_step),
    [AOTC_SECTION_OPERANDS] = sizeof(aotc_plan_operand),
    [AOTC_SECTION_LAYERS] = sizeof(aotc_plan_layer),
    [AOTC_SECTION_KERNELS] = sizeof(uint64_t),
    [AOTC_SECTION_CODE] = 1,
    [AOTC_SECTION_CALLS] = sizeof(aotc_plan_call),
    [AOTC_SECTION_SLICES] = sizeof(aotc_plan_slice),
    [AOTC_SECTION_ROUTINES] = sizeof(aotc_routine),
    [AOTC_SECTION_WEIGHTS] = 1,
    [AOTC_SECTION_MODULES] = sizeof(aotc_plan_module),
    [AOTC_SECTION_LAUNCHES] = sizeof(aotc_plan_launch),
    [AOTC_SECTION_TABLES] = sizeof(aotc_plan_table_record),
    [AOTC_SECTION_FEATURES] = sizeof(uint32_t),
    [AOTC_SECTION_SYMBOLS] = sizeof(aotc_plan_symbol),
    [AOTC_SECTION_EXTENTS] = sizeof(aotc_plan_extent),
    [AOTC_SECTION_GUARDS] = sizeof(aotc_plan_guard),
    [AOTC_SECTION_PATCHES] = sizeof(aotc_plan_patch),
    [AOTC_SECTION_ARGUMENTS] = sizeof(int64_t),
    [AOTC_SECTION_AXES] = sizeof(aotc_plan_axis),
    [AOTC_SECTION_STATES] = sizeof(aotc_plan_state),
    [AOTC_SECTION_NOTES] = sizeof(aotc_plan_note),
    [AOTC_SECTION_OUTLINE] = sizeof(aotc_plan_vertex),
};

static aotc_status refuse_damage(const char *part, aotc_diag *diag)
{
    return aotc_fail(diag, AOTC_ERR_FORMAT,
                     "the plan is damaged: its %s is wrong; copy or compile it again", part);
}

aotc_status aotc_plan_check_header(const aotc_plan_header *header, size_t size, aotc_diag *diag)
{
    if (size < sizeof header->magic ||
        memcmp(header->magic, AOTC_PLAN_MAGIC, sizeof header->magic) != 0)
        return aotc_fail(diag, AOTC_ERR_FORMAT,
                         "not a plan; make one with 'aotc MODEL -o MODEL.plan'");
    if (size < sizeof *header)
        return aotc_fail(diag, AOTC_ERR_FORMAT, "the plan is cut short, at %zu bytes", size);
    if (header->version > AOTC_PLAN_VERSION)
        return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                         "the plan has format version %" PRIu32 ", and this runtime (%s) reads up "
                         "to version %d; use a newer runtime, or compile it with this release",
                         header->version, aotc_version(), AOTC_PLAN_VERSION);
    if (header->file_bytes != size)
        return aotc_fail(diag, AOTC_ERR_FORMAT,
                         "the plan is %s: it has %zu bytes and should have %" PRIu64
                         "; copy or compile it again",
                         size < header->file_bytes ? "cut short" : "damaged", size,
                         header->file_bytes);
    if (header->version == 0)
        return refuse_damage("version", diag);
    return AOTC_OK;
}

/* A later release's section passes here, so that the feature that it serves can be named. */
static bool has_sound_tag(const aotc_plan_section *section, uint32_t version)
{
    if (section->tag >= (version == 1 ? AOTC_SECTION_FEATURES : AOTC_SECTION_TAG_LIMIT))
        return false;
    return section->tag < AOTC_SECTION_COUNT
               ? section->record_bytes == section_record_bytes[section->tag]
               : section->record_bytes > 0;
}

static bool section_fits(const aotc_plan_section *section, size_t table_end, size_t size)
{
    return section->bytes % section->record_bytes == 0 &&
           (section->record_bytes == 1 || section->bytes / section->record_bytes < UINT32_MAX) &&
           section->offset % AOTC_PLAN_ALIGNMENT == 0 && section->offset <= size &&
           section->bytes <= size - section->offset &&
           (section->bytes == 0 || section->offset >= table_end);
}

static bool check_table(const aotc_plan_header *header, size_t size, uint32_t *out_program_count)
{
    const aotc_plan_section *table = (const void *)(header + 1);
    size_t table_end = sizeof *header + header->section_count * sizeof *table;
    if (table_end > size)
        return false;
    size_t first_section = size;
    uint32_t program = 0;
    uint64_t seen = 0;
    for (const aotc_plan_section *entry = table; entry < table + header->section_count; entry++) {
        if (entry->program == program + 1 && entry->program < AOTC_PLAN_MAX_PROGRAMS) {
            program++;
            seen = UINT64_C(1) << AOTC_SECTION_WEIGHTS;
        }
        if (entry->program != program || !has_sound_tag(entry, header->version) ||
            !section_fits(entry, table_end, size) || (seen >> entry->tag & 1))
            return false;
        seen |= UINT64_C(1) << entry->tag;
        if (entry->bytes > 0 && entry->offset < first_section)
            first_section = entry->offset;
    }
    /* The checksum leaves out the header. Too low a count shows as an entry in the padding. */
    for (size_t i = table_end; i < first_section; i++) {
        if (((const unsigned char *)header)[i] != 0)
            return false;
    }
    *out_program_count = program + 1;
    return true;
}

aotc_status aotc_plan_check_envelope(const aotc_plan_header *header, size_t size, uint64_t checksum,
                                     uint32_t *out_program_count, aotc_diag *diag)
{
    if (header->checksum != checksum)
        return refuse_damage("checksum", diag);
    if (!check_table(header, size, out_program_count))
        return refuse_damage("table of sections", diag);
    return AOTC_OK;
}

bool aotc_program_find_sections(const aotc_plan_header *header, uint32_t number,
                                aotc_program *program)
{
    const aotc_plan_section *table = (const void *)(header + 1);
    const void *starts[AOTC_SECTION_COUNT];
    bool all_known = true;
    for (size_t tag = 0; tag < AOTC_SECTION_COUNT; tag++)
        starts[tag] = header;
    for (const aotc_plan_section *entry = table; entry < table + header->section_count; entry++) {
        if (entry->tag >= AOTC_SECTION_COUNT) {
            all_known &= entry->program != number || entry->bytes == 0;
        } else if (entry->program == number || entry->tag == AOTC_SECTION_WEIGHTS) {
            starts[entry->tag] = (const unsigned char *)header + entry->offset;
            program->counts[entry->tag] = entry->bytes / entry->record_bytes;
        }
    }
    program->strings = starts[AOTC_SECTION_STRINGS];
    program->numbers = starts[AOTC_SECTION_NUMBERS];
    program->record = starts[AOTC_SECTION_PROGRAMS];
    program->tensors = starts[AOTC_SECTION_TENSORS];
    program->steps = starts[AOTC_SECTION_STEPS];
    program->operands = starts[AOTC_SECTION_OPERANDS];
    program->layers = starts[AOTC_SECTION_LAYERS];
    program->kernels = starts[AOTC_SECTION_KERNELS];
    program->code = starts[AOTC_SECTION_CODE];
    program->calls = starts[AOTC_SECTION_CALLS];
    program->slices = starts[AOTC_SECTION_SLICES];
    program->routines = starts[AOTC_SECTION_ROUTINES];
    program->weights = starts[AOTC_SECTION_WEIGHTS];
    program->modules = starts[AOTC_SECTION_MODULES];
    program->launches = starts[AOTC_SECTION_LAUNCHES];
    program->tables = starts[AOTC_SECTION_TABLES];
    program->features = starts[AOTC_SECTION_FEATURES];
    program->symbols = starts[AOTC_SECTION_SYMBOLS];
    program->extents = starts[AOTC_SECTION_EXTENTS];
    program->guards = starts[AOTC_SECTION_GUARDS];
    program->patches = starts[AOTC_SECTION_PATCHES];
    program->arguments = starts[AOTC_SECTION_ARGUMENTS];
    program->axes = starts[AOTC_SECTION_AXES];
    program->states = starts[AOTC_SECTION_STATES];
    program->notes = starts[AOTC_SECTION_NOTES];
    program->outline = starts[AOTC_SECTION_OUTLINE];
    return all_known;
}
