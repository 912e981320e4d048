#include "codegen/plan/note_records.h"

void aotc_write_notes(aotc_image *image, const aotc_notes *notes)
{
    for (size_t n = 0; n < notes->count; n++) {
        const aotc_note *note = &notes->items[n];
        aotc_plan_note record = {.kind = note->kind,
                                 .port = note->port,
                                 .texts = {(uint32_t)image->numbers.count, (uint32_t)note->count}};
        for (size_t i = 0; i < note->count; i++) {
            uint32_t string = aotc_image_string(image, note->texts[i]);
            aotc_image_add(image, numbers, string);
        }
        aotc_image_add(image, notes, record);
    }
}

typedef struct outliner {
    aotc_image *image;
    const aotc_graph *graph;
    bool *is_needed; /* by value */
    uint32_t
        *made_by; /* by value: its vertex plus 1, or 0 if it is a constant or follows from some */
    uint32_t *last_user; /* by vertex: the latest that lists it as a source */
} outliner;

static void mark_needed(const outliner *o)
{
    for (size_t i = 0; i < o->graph->outputs.count; i++)
        o->is_needed[o->graph->outputs.items[i].value] = true;
    for (size_t n = o->graph->nodes.count; n-- > 0;) {
        const aotc_node *node = &o->graph->nodes.items[n];
        bool is_needed = false;
        for (uint32_t i = 0; i < node->output_count; i++)
            is_needed |= o->is_needed[node->outputs[i]];
        for (uint32_t i = 0; is_needed && i < node->input_count; i++)
            o->is_needed[node->inputs[i]] = true;
    }
}

static aotc_plan_vertex *last_vertex(const outliner *o)
{
    return &o->image->outline.items[o->image->outline.count - 1];
}

static bool begin_vertex(const outliner *o, uint32_t layer)
{
    aotc_plan_vertex vertex = {.layer = layer, .sources.first = (uint32_t)o->image->numbers.count};
    aotc_image_add(o->image, outline, vertex);
    return !o->image->failed;
}

static void read_value(const outliner *o, aotc_value_id value)
{
    uint32_t reader = (uint32_t)o->image->outline.count, source = o->made_by[value];
    if (source == 0 || source == reader || o->last_user[source - 1] == reader)
        return;
    o->last_user[source - 1] = reader;
    aotc_image_add(o->image, numbers, source - 1);
    last_vertex(o)->sources.count++;
}

/* A formula deep in a network is too long to read, so its typical value stands for it. */
static void give_type(const outliner *o, aotc_value_id value)
{
    aotc_tensor tensor = aotc_tensor_of(o->graph, value);
    aotc_diag text;
    aotc_diag_set(&text, "%s (", aotc_dtype_name(tensor.dtype));
    for (int axis = 0; axis < tensor.shape.rank; axis++) {
        aotc_extent extent = aotc_axis(&tensor.shape, axis);
        bool is_derived = extent.formula && extent.formula->op != AOTC_FORMULA_SYMBOL;
        aotc_diag_append(&text, "%s%s%s", axis > 0 ? ", " : "", is_derived ? "~" : "",
                         AOTC_EXTENT_TEXT(is_derived ? aotc_fixed(extent.example) : extent));
    }
    aotc_diag_append(&text, ")");
    last_vertex(o)->type = aotc_image_string(o->image, text.message);
}

static void add_ports(const outliner *o, const aotc_port_list *ports)
{
    for (size_t i = 0; i < ports->count && !ports->items[i].holds_shape_of; i++) {
        aotc_value_id value = ports->items[i].value;
        if (!begin_vertex(o, AOTC_PLAN_NONE))
            return;
        give_type(o, value);
        if (ports == &o->graph->inputs)
            o->made_by[value] = (uint32_t)o->image->outline.count;
        else
            read_value(o, value);
    }
}

static bool is_drawn(const outliner *o, const aotc_node *node)
{
    bool is_needed = false, varies = false;
    for (uint32_t i = 0; i < node->output_count; i++)
        is_needed |= o->is_needed[node->outputs[i]];
    for (uint32_t i = 0; i < node->input_count; i++)
        varies |= o->made_by[node->inputs[i]] > 0 ||
                  (o->graph->draws.key != 0 && node->inputs[i] == o->graph->draws.key);
    return is_needed && varies;
}

/* Neighbouring nodes of one layer are one vertex, and a node of no layer joins the one before. */
static void add_node(const outliner *o, const aotc_node *node)
{
    size_t count = o->image->outline.count;
    uint32_t open = count > 0 ? last_vertex(o)->layer : AOTC_PLAN_NONE, layer = open;
    if (node->layer_count > 0)
        layer = aotc_image_layer(o->image, node->layers[node->layer_count - 1]);
    if (layer == AOTC_PLAN_NONE || (layer != open && !begin_vertex(o, layer)))
        return;
    for (uint32_t i = 0; i < node->input_count; i++)
        read_value(o, node->inputs[i]);
    for (uint32_t i = 0; i < node->output_count; i++)
        o->made_by[node->outputs[i]] = (uint32_t)o->image->outline.count;
    give_type(o, node->outputs[0]);
}

void aotc_write_outline(aotc_image *image, const aotc_graph *graph)
{
    aotc_arena scratch = {0};
    size_t most_vertices = graph->inputs.count + graph->nodes.count + graph->outputs.count;
    outliner o = {.image = image,
                  .graph = graph,
                  .is_needed = aotc_arena_zeroed(&scratch, graph->values.count, sizeof(bool)),
                  .made_by = aotc_arena_zeroed(&scratch, graph->values.count, sizeof(uint32_t)),
                  .last_user = aotc_arena_zeroed(&scratch, most_vertices, sizeof(uint32_t))};
    if (o.is_needed && o.made_by && o.last_user) {
        mark_needed(&o);
        add_ports(&o, &graph->inputs);
        for (size_t n = 0; n < graph->nodes.count; n++) {
            if (is_drawn(&o, &graph->nodes.items[n]))
                add_node(&o, &graph->nodes.items[n]);
        }
        add_ports(&o, &graph->outputs);
    }
    image->failed |= scratch.ran_out;
    aotc_arena_release(&scratch);
}
