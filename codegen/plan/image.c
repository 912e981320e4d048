#include "codegen/plan/image.h"

#include <string.h>

#include "base/checked.h"

uint32_t aotc_image_fail(aotc_image *image)
{
    image->failed = true;
    return 0;
}

static uint32_t *find_slot(aotc_image *image, aotc_map *map, const void *key, size_t size)
{
    uint32_t *slot = image->failed ? NULL : aotc_map_slot(map, image->arena, key, size);
    image->failed |= !slot;
    return slot;
}

uint32_t aotc_image_string(aotc_image *image, const char *text)
{
    size_t size = strlen(text) + 1;
    uint32_t *offset = find_slot(image, &image->known_strings, text, size);
    if (offset && *offset == AOTC_NONE) {
        *offset = (uint32_t)image->strings.count;
        for (size_t i = 0; i < size; i++)
            aotc_image_add(image, strings, text[i]);
    }
    return offset ? *offset : 0;
}

uint32_t aotc_image_call(aotc_image *image, const aotc_plan_call *call)
{
    uint32_t *number = find_slot(image, &image->known_calls, call, sizeof *call);
    if (number && *number == AOTC_NONE)
        *number = aotc_image_add(image, calls, *call);
    return number ? *number : 0;
}

uint32_t aotc_image_layer(aotc_image *image, const aotc_layer *layer)
{
    uint32_t *number = find_slot(image, &image->known_layers, &layer, sizeof(const aotc_layer *));
    if (number && *number == AOTC_NONE) {
        aotc_plan_layer record = {.name = aotc_image_string(image, layer->name)};
        record.operator_name = aotc_image_string(image, layer->operator_name);
        *number = aotc_image_add(image, layers, record);
    }
    return number ? *number : 0;
}

uint64_t aotc_image_weights(aotc_image *image, aotc_weights_maker *make, const void *recipe,
                            size_t recipe_size, uint64_t bytes)
{
    unsigned char *key = aotc_arena_zeroed(image->arena, recipe_size + sizeof make, 1);
    image->failed |= !key;
    if (!key)
        return 0;
    memcpy(key, recipe, recipe_size);
    memcpy(key + recipe_size, &make, sizeof make);
    uint32_t *number = find_slot(image, &image->known_weights, key, recipe_size + sizeof make);
    if (number && *number == AOTC_NONE) {
        *number =
            aotc_image_add(image, weights, (aotc_weights_order){make, key, image->weights_bytes});
        image->weights_bytes += (uint64_t)aotc_round_up((int64_t)bytes, image->alignment);
    }
    return number && !image->failed ? image->weights.items[*number].offset : 0;
}

uint64_t aotc_image_constant(aotc_image *image, const void *data, uint64_t bytes)
{
    aotc_bytes recipe = {data, bytes};
    return aotc_image_weights(image, aotc_copy_weights, &recipe, sizeof recipe, bytes);
}

#define LISTED(list)                                                                               \
    {                                                                                              \
        (list).items, (list).count, sizeof *(list).items                                           \
    }

aotc_status aotc_image_finish(const aotc_image *image, aotc_output_file *file,
                              aotc_plan_bytes *out_plan, aotc_diag *diag)
{
    aotc_section_contents parts[AOTC_SECTION_COUNT] = {
        [AOTC_SECTION_STRINGS] = LISTED(image->strings),
        [AOTC_SECTION_NUMBERS] = LISTED(image->numbers),
        [AOTC_SECTION_PROGRAMS] = {&image->program, 1, sizeof image->program},
        [AOTC_SECTION_TENSORS] = LISTED(image->tensors),
        [AOTC_SECTION_STEPS] = LISTED(image->steps),
        [AOTC_SECTION_OPERANDS] = LISTED(image->operands),
        [AOTC_SECTION_LAYERS] = LISTED(image->layers),
        [AOTC_SECTION_KERNELS] = LISTED(image->code.entries),
        [AOTC_SECTION_CODE] = LISTED(image->code.bytes),
        [AOTC_SECTION_CALLS] = LISTED(image->calls),
        [AOTC_SECTION_SLICES] = LISTED(image->slices),
        [AOTC_SECTION_ROUTINES] = LISTED(image->routines),
        [AOTC_SECTION_WEIGHTS] = {NULL, image->weights_bytes, 1},
        [AOTC_SECTION_MODULES] = LISTED(image->modules),
        [AOTC_SECTION_LAUNCHES] = LISTED(image->launches),
        [AOTC_SECTION_TABLES] = LISTED(image->tables),
        [AOTC_SECTION_FEATURES] = LISTED(image->features),
        [AOTC_SECTION_SYMBOLS] = LISTED(image->symbols),
        [AOTC_SECTION_EXTENTS] = LISTED(image->extents),
        [AOTC_SECTION_GUARDS] = LISTED(image->guards),
        [AOTC_SECTION_PATCHES] = LISTED(image->patches),
        [AOTC_SECTION_ARGUMENTS] = LISTED(image->arguments),
        [AOTC_SECTION_AXES] = LISTED(image->axes),
        [AOTC_SECTION_STATES] = LISTED(image->states),
        [AOTC_SECTION_NOTES] = LISTED(image->notes),
        [AOTC_SECTION_OUTLINE] = LISTED(image->outline),
    };
    for (size_t tag = 0; tag < AOTC_SECTION_COUNT; tag++)
        parts[tag].tag = (uint16_t)tag;
    if (image->failed)
        return aotc_out_of_memory(diag);
    aotc_plan_contents contents = {.sections = parts,
                                   .section_count = AOTC_SECTION_COUNT,
                                   .weights = image->weights.items,
                                   .weights_count = image->weights.count};
    return aotc_make_plan_file(&contents, file, out_plan, diag);
}
