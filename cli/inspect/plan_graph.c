/* Draws the model's graph on a plan's page. Data flows down, a row of boxes for each rank. A result
 * keeps its column until its last reader, so no line passes through a box, and the layout takes one
 * sweep however large the graph is. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "cli/inspect/plan_page.h"

enum {
    COLUMN_PITCH = AOTC_BOX_WIDTH + 16,
    ROW_GAP = 24,
    ROW_PITCH = AOTC_BOX_HEIGHT + ROW_GAP
};

typedef struct place {
    uint32_t vertex;
    uint32_t rank, column;
    uint32_t first_reader, last_reader; /* ranks; 0 where nothing reads it */
} place;

/* The steps that do a layer's work, those inside loops and branches aside. */
typedef struct layer_work {
    uint32_t step_count, slowest_step;
    bool is_fused; /* with other layers */
    double ms;
} layer_work;

typedef struct drawing {
    const aotc_plan_page *page;
    size_t count;
    place *places;       /* by vertex */
    place *by_rank;      /* copies */
    uint32_t *free_from; /* by column: the first rank at which it can take a box */
    uint32_t ranks, columns;
    layer_work *work; /* by layer */
    double most_ms;
    FILE *out;
} drawing;

static const uint32_t *sources_of(const drawing *d, size_t vertex, uint32_t *out_count)
{
    aotc_plan_range sources = d->page->program->outline[vertex].sources;
    *out_count = sources.count;
    return d->page->program->numbers + sources.first;
}

/* Each box is as high as it can be, but an input is just above its first reader. */
static void assign_ranks(drawing *d)
{
    for (uint32_t v = 0, count; v < d->count; v++) {
        place *own = &d->places[v];
        const uint32_t *sources = sources_of(d, v, &count);
        *own = (place){.vertex = v, .column = AOTC_PLAN_NONE};
        for (uint32_t i = 0; i < count; i++)
            own->rank =
                d->places[sources[i]].rank < own->rank ? own->rank : d->places[sources[i]].rank + 1;
        for (uint32_t i = 0; i < count; i++) {
            place *source = &d->places[sources[i]];
            if (source->first_reader == 0 || own->rank < source->first_reader)
                source->first_reader = own->rank;
            if (own->rank > source->last_reader)
                source->last_reader = own->rank;
        }
        d->ranks = own->rank < d->ranks ? d->ranks : own->rank + 1;
    }
    for (place *own = d->places; own < d->places + d->count; own++) {
        if (own->rank == 0 && own->first_reader > 0)
            own->rank = own->first_reader - 1;
        d->by_rank[own->vertex] = *own;
    }
}

static int compare_ranks(const void *left, const void *right)
{
    const place *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->vertex > b->vertex) - (a->vertex < b->vertex);
}

static void take_column(drawing *d, place *own, uint32_t column)
{
    own->column = column;
    d->free_from[column] = own->last_reader > own->rank ? own->last_reader : own->rank + 1;
    d->columns = column < d->columns ? d->columns : column + 1;
}

static void follow_a_source(drawing *d, place *own)
{
    uint32_t count, best = AOTC_PLAN_NONE;
    const uint32_t *sources = sources_of(d, own->vertex, &count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t column = d->places[sources[i]].column;
        if (column < best && d->free_from[column] <= own->rank)
            best = column;
    }
    if (best != AOTC_PLAN_NONE)
        take_column(d, own, best);
}

static void assign_columns(drawing *d)
{
    qsort(d->by_rank, d->count, sizeof *d->by_rank, compare_ranks);
    for (size_t first = 0, end = 0; first < d->count; first = end) {
        uint32_t rank = d->by_rank[first].rank, column = 0;
        for (; end < d->count && d->by_rank[end].rank == rank; end++)
            follow_a_source(d, &d->places[d->by_rank[end].vertex]);
        for (size_t i = first; i < end; i++) {
            place *own = &d->places[d->by_rank[i].vertex];
            if (own->column != AOTC_PLAN_NONE)
                continue;
            while (d->free_from[column] > rank)
                column++;
            take_column(d, own, column);
        }
    }
}

static void share_out_steps(drawing *d)
{
    const aotc_program *program = d->page->program;
    for (uint32_t s = 0; s < program->record->steps.count;
         s += 1 + aotc_step_nested_count(&program->steps[s])) {
        aotc_plan_range layers = program->steps[s].layers;
        double ms = aotc_page_step_ms(d->page, s);
        for (uint32_t i = 0; i < layers.count; i++) {
            layer_work *work = &d->work[program->numbers[layers.first + i]];
            if (work->step_count++ == 0 || ms > aotc_page_step_ms(d->page, work->slowest_step))
                work->slowest_step = s;
            work->is_fused |= layers.count > 1;
            work->ms += ms;
            d->most_ms = fmax(d->most_ms, work->ms);
        }
    }
}

static uint64_t middle_x(const place *box)
{
    return (uint64_t)box->column * COLUMN_PITCH + AOTC_BOX_WIDTH / 2;
}

static uint64_t top_y(const place *box)
{
    return (uint64_t)box->rank * ROW_PITCH;
}

static void write_edges(const drawing *d, const place *reader)
{
    uint32_t count;
    const uint32_t *sources = sources_of(d, reader->vertex, &count);
    uint64_t x = middle_x(reader), y = top_y(reader);
    for (uint32_t i = 0; i < count; i++) {
        const place *source = &d->places[sources[i]];
        fprintf(d->out,
                "<path d=\"M%" PRIu64 " %" PRIu64 "V%" PRIu64 "C%" PRIu64 " %" PRIu64 " %" PRIu64
                " %" PRIu64 " %" PRIu64 " %" PRIu64 "\"/>\n",
                middle_x(source), top_y(source) + AOTC_BOX_HEIGHT, y - ROW_GAP, middle_x(source), y,
                x, y - ROW_GAP, x, y);
    }
}

static void write_work(const drawing *d, const layer_work *work)
{
    if (work->step_count == 0) {
        fputs("<small>no step</small>", d->out);
        return;
    }
    fprintf(d->out, "<a href=\"#step%" PRIu32 "\">", work->slowest_step);
    if (d->page->step_ms)
        fprintf(d->out, "%.4f ms", work->ms);
    else
        fprintf(d->out, "step %" PRIu32, work->slowest_step);
    fputs(work->is_fused ? " fused</a>" : "</a>", d->out);
}

static void write_line(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    aotc_write_markup(out, text);
    fprintf(out, "</%s>", tag);
}

static void write_box(const drawing *d, const place *box)
{
    const aotc_program *program = d->page->program;
    const aotc_plan_vertex *vertex = &program->outline[box->vertex];
    const layer_work *work = vertex->layer == AOTC_PLAN_NONE ? NULL : &d->work[vertex->layer];
    const char *name = NULL, *kind = NULL, *type = aotc_program_string(program, vertex->type);
    if (work) {
        name = aotc_program_string(program, program->layers[vertex->layer].name);
        kind = aotc_program_string(program, program->layers[vertex->layer].operator_name);
    } else {
        size_t port = box->vertex < aotc_program_input_count(program)
                          ? box->vertex
                          : aotc_program_port_count(program) - (d->count - box->vertex);
        name = program->ports[port].name;
        kind = aotc_port_kind(program, port);
    }
    fprintf(d->out,
            "<div class=\"%s\" id=\"vertex%" PRIu32 "\" style=\"left:%" PRIu64 "px;top:%" PRIu64
            "px;--heat:%.2f\" title=\"",
            work ? "box" : "box port", box->vertex, middle_x(box) - AOTC_BOX_WIDTH / 2, top_y(box),
            work && d->most_ms > 0 ? work->ms / d->most_ms : 0);
    aotc_write_markup(d->out, name);
    fputs("&#10;", d->out);
    aotc_write_markup(d->out, type);
    fputs("\">", d->out);
    write_line(d->out, "b", kind);
    if (work)
        write_work(d, work);
    write_line(d->out, "bdi", name);
    write_line(d->out, "code", type);
    fputs("</div>\n", d->out);
}

static void draw(drawing *d)
{
    assign_ranks(d);
    assign_columns(d);
    share_out_steps(d);
    fprintf(d->out,
            "<div class=\"graph\" tabindex=\"0\"><div><svg width=\"%" PRIu64 "\" height=\"%" PRIu64
            "\" aria-label=\"edges\">\n",
            (uint64_t)d->columns * COLUMN_PITCH, (uint64_t)d->ranks * ROW_PITCH);
    for (size_t v = 0; v < d->count; v++)
        write_edges(d, &d->places[v]);
    fputs("</svg>\n", d->out);
    for (size_t i = 0; i < d->count; i++)
        write_box(d, &d->places[d->by_rank[i].vertex]);
    fputs("</div></div>\n", d->out);
}

aotc_status aotc_write_page_graph(const aotc_plan_page *page, FILE *out, aotc_diag *diag)
{
    aotc_arena arena = {0};
    size_t count = page->program->counts[AOTC_SECTION_OUTLINE];
    drawing d = {.page = page,
                 .count = count,
                 .places = aotc_arena_zeroed(&arena, count, sizeof(place)),
                 .by_rank = aotc_arena_zeroed(&arena, count, sizeof(place)),
                 .free_from = aotc_arena_zeroed(&arena, count, sizeof(uint32_t)),
                 .work = aotc_arena_zeroed(&arena, page->program->counts[AOTC_SECTION_LAYERS],
                                           sizeof(layer_work)),
                 .out = out};
    bool has_room = d.places && d.by_rank && d.free_from && d.work;
    if (has_room)
        draw(&d);
    aotc_arena_release(&arena);
    return has_room ? AOTC_OK : aotc_out_of_memory(diag);
}
