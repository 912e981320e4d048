#include "frontend/mxnet/attrs.h"

#include <assert.h>
#include <string.h>

#include "base/number.h"

typedef struct attr_value {
    bool is_given, is_set;
    const char *text;
    int64_t integer; /* also a bool, a dtype, or a choice's position */
    double real;
    aotc_ints ints;
    aotc_floats floats;
} attr_value;

struct aotc_attrs {
    const aotc_operator *op;
    const aotc_attr_spec *specs;
    size_t count;
    attr_value values[];
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static bool take(const char **cursor, const char *word)
{
    const char *start = skip_spaces(*cursor);
    if (!aotc_starts_with(start, word))
        return false;
    *cursor = start + strlen(word);
    return true;
}

static bool at_end(const char *cursor)
{
    return *skip_spaces(cursor) == '\0';
}

static bool is_only(const char *text, const char *word)
{
    return take(&text, word) && at_end(text);
}

static bool take_int(const char **cursor, int64_t *out_value)
{
    *cursor = skip_spaces(*cursor);
    if (!aotc_parse_int(cursor, out_value) || *out_value == AOTC_NO_INT)
        return false;
    take(cursor, "L"); /* Python 2's long */
    return true;
}

static bool take_float(const char **cursor, double *out_value)
{
    if (!aotc_parse_double(cursor, out_value))
        return false;
    *cursor += **cursor == 'f' || **cursor == 'F';
    return true;
}

/* Takes one item of a tuple into whichever array is given. */
static bool take_item(const char **cursor, int64_t *ints, double *floats, int index)
{
    if (floats)
        return take_float(cursor, &floats[index]);
    ints[index] = AOTC_NO_INT;
    return take(cursor, "None") || take_int(cursor, &ints[index]);
}

static bool take_bracket(const char **cursor, const char *round, const char *square)
{
    return take(cursor, round) || take(cursor, square);
}

/* The number of items, or -1 where the text is no tuple of at most `room`. */
static int parse_tuple(const char *text, int64_t *ints, double *floats, int room)
{
    if (!take_bracket(&text, "(", "["))
        return take_item(&text, ints, floats, 0) && at_end(text) ? 1 : -1;
    int count = 0;
    for (bool more = true; !take_bracket(&text, ")", "]"); more = take(&text, ",")) {
        if (!more || count == room || !take_item(&text, ints, floats, count++))
            return -1;
    }
    return at_end(text) ? count : -1;
}

bool aotc_partial_shape_parse(const char *text, bool numpy_shapes, aotc_shape *out_shape)
{
    aotc_shape shape = {AOTC_UNKNOWN};
    if (!is_only(text, "None")) {
        shape.rank = parse_tuple(text, shape.dims, NULL, AOTC_MAX_RANK);
        if (shape.rank < 0)
            return false;
    }
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] < (numpy_shapes ? 0 : 1))
            shape.dims[i] = AOTC_UNKNOWN;
    }
    if (shape.rank == 0 && !numpy_shapes)
        shape.rank = AOTC_UNKNOWN;
    *out_shape = shape;
    return true;
}

static bool parse_bool(const char *text, int64_t *out_value)
{
    char lower[16] = "";
    if (strlen(text) >= sizeof lower)
        return false;
    for (size_t i = 0; text[i]; i++)
        lower[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
    *out_value = is_only(lower, "true") || is_only(lower, "1");
    return *out_value || is_only(lower, "false") || is_only(lower, "0");
}

static aotc_status misspelt(const aotc_attr_spec *spec, const char *text, const char *wanted,
                            aotc_diag *diag)
{
    return aotc_fail(diag, AOTC_ERR_MODEL, "attribute %s is '%s', which is not %s", spec->name,
                     text, wanted);
}

static aotc_status parse_tuple_value(const aotc_attr_spec *spec, attr_value *value,
                                     aotc_arena *arena, aotc_diag *diag)
{
    int room = 1;
    for (const char *at = value->text; *at && room < INT32_MAX; at++)
        room += *at == ',';
    bool whole = spec->kind == AOTC_ATTR_INTS;
    int64_t *ints = whole ? aotc_arena_zeroed(arena, (size_t)room, sizeof *ints) : NULL;
    double *floats = whole ? NULL : aotc_arena_zeroed(arena, (size_t)room, sizeof *floats);
    if (!ints && !floats)
        return aotc_out_of_memory(diag);
    int count = parse_tuple(value->text, ints, floats, room);
    if (count < 0)
        return misspelt(spec, value->text, whole ? "a tuple of integers" : "a tuple of numbers",
                        diag);
    if (whole)
        value->ints = (aotc_ints){count, ints};
    else
        value->floats = (aotc_floats){count, floats};
    return AOTC_OK;
}

static aotc_status parse_dtype_value(const aotc_attr_spec *spec, attr_value *value, aotc_diag *diag)
{
    aotc_dtype dtype = AOTC_FLOAT32; /* which holds bfloat16 */
    if (aotc_dtype_from_name(value->text, &dtype) || strcmp(value->text, "bfloat16") == 0) {
        value->integer = dtype;
        return AOTC_OK;
    }
    return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                     "attribute %s is '%s', but the types that aotc has are float16, float32, "
                     "bfloat16, float64, int8, uint8, int32, int64 and bool",
                     spec->name, value->text);
}

static aotc_status parse_value(const aotc_attr_spec *spec, attr_value *value, aotc_arena *arena,
                               aotc_diag *diag)
{
    const char *cursor = value->text;
    bool is_none = is_only(cursor, "None");
    if (is_none && spec->fallback && strcmp(spec->fallback, "None") == 0)
        return AOTC_OK;
    value->is_set = !is_none;
    switch (spec->kind) {
    case AOTC_ATTR_INT:
        if (is_none && spec->choices)
            return AOTC_OK;
        if (!take_int(&cursor, &value->integer) || !at_end(cursor))
            return misspelt(spec, value->text, "an integer", diag);
        value->real = (double)value->integer;
        return AOTC_OK;
    case AOTC_ATTR_FLOAT:
        if (!take_float(&cursor, &value->real) || !at_end(cursor))
            return misspelt(spec, value->text, "a number", diag);
        return AOTC_OK;
    case AOTC_ATTR_BOOL:
        if (!parse_bool(cursor, &value->integer))
            return misspelt(spec, value->text, "True or False", diag);
        return AOTC_OK;
    case AOTC_ATTR_CHOICE:
        value->integer = aotc_word_position(spec->choices, cursor);
        if (value->integer >= 0)
            return AOTC_OK;
        return aotc_fail(diag, AOTC_ERR_MODEL, "attribute %s is '%s', which is not one of %s",
                         spec->name, value->text, spec->choices);
    case AOTC_ATTR_INTS:
    case AOTC_ATTR_FLOATS:
        return is_none ? misspelt(spec, value->text, "a tuple", diag)
                       : parse_tuple_value(spec, value, arena, diag);
    case AOTC_ATTR_DTYPE: return parse_dtype_value(spec, value, diag);
    default: return AOTC_OK;
    }
}

bool aotc_attr_is_hint(const char *key)
{
    static const char *const hints[] = {"ctx_group",       "lr_mult",      "wd_mult",
                                        "force_mirroring", "mirror_stage", "profiler_scope"};
    for (size_t i = 0; i < AOTC_COUNT(hints); i++) {
        if (aotc_ends_with(key, hints[i]))
            return true;
    }
    return aotc_starts_with(key, "__") && aotc_ends_with(key, "__");
}

/* A hint, or one of the choices of algorithm that NVIDIA's builds of MXNet write. */
static bool is_annotation(const char *key)
{
    return aotc_attr_is_hint(key) || aotc_starts_with(key, "cublas_algo_") ||
           aotc_starts_with(key, "cudnn_algo_") || aotc_starts_with(key, "cudnn_tensor_core");
}

static size_t position_of(const aotc_attrs *attrs, const char *name)
{
    size_t i = 0;
    while (i < attrs->count && strcmp(attrs->specs[i].name, name) != 0)
        i++;
    return i;
}

static aotc_status refuse_unknown(const aotc_attrs *attrs, const aotc_raw_attr *raw,
                                  aotc_diag *diag)
{
    aotc_nearest nearest = {.wanted = raw->key};
    for (size_t i = 0; i < attrs->count; i++)
        aotc_nearest_offer(&nearest, attrs->specs[i].name);
    aotc_diag_set(diag, "MXNet 1.9.1 gives this operator no attribute '%s' (here '%s')", raw->key,
                  raw->value);
    if (!aotc_nearest_suggest(&nearest, diag))
        aotc_diag_append(diag, ". If it cannot change the result, delete it from the graph");
    return AOTC_ERR_UNSUPPORTED;
}

aotc_status aotc_attrs_parse(const aotc_symbol_node *node, aotc_arena *arena,
                             const aotc_attrs **out_attrs, aotc_diag *diag)
{
    const aotc_attr_spec *specs = node->op->attrs;
    size_t count = 0;
    while (specs && specs[count].name)
        count++;
    aotc_attrs *attrs = aotc_arena_zeroed(arena, 1, sizeof *attrs + count * sizeof(attr_value));
    if (!attrs)
        return aotc_out_of_memory(diag);
    attrs->op = node->op;
    attrs->specs = specs;
    attrs->count = count;
    for (size_t i = 0; i < node->attrs.count; i++) {
        const aotc_raw_attr *raw = &node->attrs.items[i];
        size_t position = position_of(attrs, raw->key);
        if (position < count)
            attrs->values[position] = (attr_value){.is_given = true, .text = raw->value};
        else if (!node->op->ignores_unknown_attrs && !is_annotation(raw->key))
            return refuse_unknown(attrs, raw, diag);
    }
    for (size_t i = 0; i < count; i++) {
        attr_value *value = &attrs->values[i];
        if (!value->is_given)
            value->text = specs[i].fallback;
        if (!value->text)
            return aotc_fail(diag, AOTC_ERR_MODEL, "it needs the attribute %s", specs[i].name);
        AOTC_TRY(parse_value(&specs[i], value, arena, diag));
    }
    *out_attrs = attrs;
    return AOTC_OK;
}

static const attr_value *value_of(const aotc_attrs *attrs, const char *name)
{
    size_t position = position_of(attrs, name);
    assert(position < attrs->count && "the operator's row lacks this attribute");
    return &attrs->values[position];
}

static const attr_value *value_of_kind(const aotc_attrs *attrs, const char *name,
                                       aotc_attr_kind kind, aotc_attr_kind other_kind)
{
    const attr_value *value = value_of(attrs, name);
    assert(attrs->specs[value - attrs->values].kind == kind ||
           attrs->specs[value - attrs->values].kind == other_kind);
    (void)kind, (void)other_kind;
    return value;
}

bool aotc_attr_is_set(const aotc_attrs *attrs, const char *name)
{
    return value_of(attrs, name)->is_set;
}

bool aotc_attr_is_given(const aotc_attrs *attrs, const char *name)
{
    return value_of(attrs, name)->is_given;
}

int64_t aotc_attr_int(const aotc_attrs *attrs, const char *name)
{
    return value_of_kind(attrs, name, AOTC_ATTR_INT, AOTC_ATTR_CHOICE)->integer;
}

double aotc_attr_float(const aotc_attrs *attrs, const char *name)
{
    return value_of_kind(attrs, name, AOTC_ATTR_FLOAT, AOTC_ATTR_INT)->real;
}

bool aotc_attr_bool(const aotc_attrs *attrs, const char *name)
{
    return value_of_kind(attrs, name, AOTC_ATTR_BOOL, AOTC_ATTR_INT)->integer != 0;
}

aotc_ints aotc_attr_ints(const aotc_attrs *attrs, const char *name)
{
    return value_of_kind(attrs, name, AOTC_ATTR_INTS, AOTC_ATTR_INTS)->ints;
}

aotc_floats aotc_attr_floats(const aotc_attrs *attrs, const char *name)
{
    return value_of_kind(attrs, name, AOTC_ATTR_FLOATS, AOTC_ATTR_FLOATS)->floats;
}

aotc_dtype aotc_attr_dtype(const aotc_attrs *attrs, const char *name)
{
    return (aotc_dtype)value_of_kind(attrs, name, AOTC_ATTR_DTYPE, AOTC_ATTR_DTYPE)->integer;
}

const char *aotc_attr_text(const aotc_attrs *attrs, const char *name)
{
    const attr_value *value = value_of(attrs, name);
    return value->is_set ? value->text : "";
}

bool aotc_attr_is(const aotc_attrs *attrs, const char *name, const char *choice)
{
    return strcmp(value_of(attrs, name)->text, choice) == 0;
}

const aotc_operator *aotc_attrs_operator(const aotc_attrs *attrs)
{
    return attrs->op;
}
