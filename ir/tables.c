#include "ir/tables.h"

#include <string.h>

enum {
    BUCKETS_PER_SLOT = 2,
    /* The fields of an aotc_bucket, as the columns of a tensor. */
    OCCUPANT = 0,
    REACH,
    BUCKET_FIELDS
};

static int64_t next_prime(int64_t number)
{
    for (int64_t divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0) {
            number++;
            divisor = 1;
        }
    }
    return number;
}

static aotc_mutable_table describe(const aotc_table_contents *contents, int64_t capacity)
{
    aotc_mutable_table table = {.contents = *contents, .capacity = capacity};
    if (contents->is_indexed) {
        table.capacity = aotc_max_i64(capacity, 1);
        table.bucket_count = next_prime(BUCKETS_PER_SLOT * table.capacity + 1);
    }
    return table;
}

static int64_t row_bytes(const aotc_table_contents *contents)
{
    return aotc_shape_span(&contents->shape, 1, contents->shape.rank) *
           (int64_t)aotc_dtype_size(contents->dtype);
}

static aotc_tensor part_tensor(const aotc_mutable_table *table, int part)
{
    if (part == AOTC_TABLE_IDS)
        return (aotc_tensor){AOTC_INT64, AOTC_SHAPE(table->capacity)};
    if (part == AOTC_TABLE_BUCKETS)
        return (aotc_tensor){AOTC_INT32, AOTC_SHAPE(table->bucket_count, BUCKET_FIELDS)};
    aotc_tensor rows = {table->contents.dtype, table->contents.shape};
    rows.shape.dims[0] = table->capacity;
    return rows;
}

bool aotc_table_elements(const aotc_mutable_table *table, aotc_arena *arena,
                         const void *out_parts[AOTC_TABLE_PART_COUNT])
{
    const aotc_table_contents *contents = &table->contents;
    out_parts[AOTC_TABLE_ROWS] = contents->rows;
    if (table->capacity > contents->stored_rows) {
        void *rows = aotc_arena_zeroed(arena, (size_t)table->capacity, (size_t)row_bytes(contents));
        if (!rows)
            return false;
        if (contents->stored_rows > 0)
            memcpy(rows, contents->rows, (size_t)(contents->stored_rows * row_bytes(contents)));
        out_parts[AOTC_TABLE_ROWS] = rows;
    }
    if (table->bucket_count == 0)
        return true;
    aotc_row_index index = {.bucket_count = table->bucket_count};
    index.ids = aotc_arena_zeroed(arena, (size_t)table->capacity, sizeof *index.ids);
    index.buckets = aotc_arena_zeroed(arena, (size_t)table->bucket_count, sizeof *index.buckets);
    if (!index.ids || !index.buckets)
        return false;
    for (int64_t slot = 0; slot < contents->stored_rows; slot++)
        aotc_index_row(&index, contents->ids[slot], slot);
    out_parts[AOTC_TABLE_IDS] = index.ids;
    out_parts[AOTC_TABLE_BUCKETS] = index.buckets;
    return true;
}

aotc_table_values aotc_add_constant_table(aotc_graph *graph, const aotc_table_contents *contents)
{
    aotc_mutable_table table = describe(contents, contents->stored_rows);
    const void *elements[AOTC_TABLE_PART_COUNT] = {0};
    if (!aotc_table_elements(&table, graph->arena, elements))
        aotc_graph_fail(graph, AOTC_ERR_MEMORY, "out of memory");
    for (int part = 0; graph->status == AOTC_OK && part < aotc_table_part_count(&table); part++) {
        aotc_tensor tensor = part_tensor(&table, part);
        tensor.data = elements[part];
        table.values.parts[part] = aotc_add_constant(graph, &tensor);
    }
    return table.values;
}

aotc_table_values aotc_add_mutable_table(aotc_graph *graph, const char *name, const char *key,
                                         const aotc_table_contents *contents, int64_t capacity)
{
    aotc_mutable_table table = describe(contents, capacity);
    table.name = aotc_arena_string(graph->arena, name);
    table.key = aotc_arena_string(graph->arena, key);
    for (int part = 0; part < aotc_table_part_count(&table); part++) {
        aotc_tensor tensor = part_tensor(&table, part);
        table.values.parts[part] = aotc_add_value(graph, tensor.dtype, &tensor.shape);
    }
    size_t count = graph->tables.count;
    table.layout = aotc_lay_out_table(count > 0 ? graph->tables.items[count - 1]->layout.end : 0,
                                      table.capacity, row_bytes(contents), table.bucket_count);
    const aotc_mutable_table *kept = aotc_arena_copy(graph->arena, &table, 1, sizeof table);
    if (!kept || !table.name || !table.key || !aotc_list_push(graph->arena, &graph->tables, kept))
        aotc_graph_fail(graph, AOTC_ERR_MEMORY, "out of memory");
    return table.values;
}

const aotc_mutable_table *aotc_table_holding(const aotc_graph *graph, aotc_value_id value,
                                             int *out_part)
{
    for (size_t i = 0; i < graph->tables.count; i++) {
        const aotc_mutable_table *table = graph->tables.items[i];
        for (*out_part = 0; *out_part < aotc_table_part_count(table); ++*out_part) {
            if (table->values.parts[*out_part] == value)
                return table;
        }
    }
    return NULL;
}

/* Back ends take a reduction's bound for its cost, so the bound is tight where it can be. */
static int64_t longest_reach(aotc_tensor buckets)
{
    const aotc_bucket *known = buckets.data;
    int64_t longest = known ? 1 : buckets.shape.dims[0];
    for (int64_t i = 0; known && i < buckets.shape.dims[0]; i++)
        longest = aotc_max_i64(longest, known[i].reach);
    return longest;
}

aotc_expr aotc_find_slot(const aotc_graph *graph, const aotc_table_values *table, aotc_expr id)
{
    aotc_builder *b = id.builder;
    aotc_value_id ids = table->parts[AOTC_TABLE_IDS], buckets = table->parts[AOTC_TABLE_BUCKETS];
    if (!buckets)
        return id;
    int64_t bucket_count = aotc_tensor_of(graph, buckets).shape.dims[0];
    aotc_expr count = aotc_int(b, bucket_count);
    aotc_expr spread = aotc_mul(aotc_mod(id, count), aotc_int(b, aotc_hash_factor(bucket_count)));
    aotc_expr home = aotc_mod(spread, count);
    aotc_expr reach = aotc_load(b, buckets, &AOTC_INDEX(home, aotc_int(b, REACH)));

    aotc_expr probe = aotc_reduction_var(b, longest_reach(aotc_tensor_of(graph, buckets)));
    aotc_expr at = aotc_mod(aotc_add(home, probe), count);
    aotc_expr slot = aotc_sub_k(aotc_load(b, buckets, &AOTC_INDEX(at, aotc_int(b, OCCUPANT))), 1);
    aotc_expr matches = aotc_eq(aotc_load(b, ids, &AOTC_INDEX(slot)), id);
    aotc_expr found = aotc_select(matches, slot, aotc_int(b, -1));
    return aotc_max_k(aotc_reduce_first(AOTC_OP_GREATEST, probe, reach, found), -1);
}
