/* A plan's page: a summary, the model's graph, and the steps. Time runs down those, a row for each:
 * the streams' lanes on the left, the layers in the middle, and on the right the part of the arena
 * that is in use. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/checked.h"
#include "cli/inspect/plan_page.h"

enum {
    ROW_HEIGHT = 22,
    LANE_WIDTH = 54,
    TRACKS = 3, /* for events, on each side of a lane */
    FIRST_TRACK = 14,
    TRACK_WIDTH = 5,
    LEAST_LANES = 2, /* room for the column's heading */
    ARENA_WIDTH = 320,
    SLOWEST_STEPS = 10,
    LAYERS_IN_A_RANKING = 4,
    LAYERS_IN_A_TIP = 40
};

static const char page_style[] =
    ":root{color-scheme:light dark;--paper:#fff;--ink:#1d2430;--soft:#5d6878;--line:#8883}\n"
    "@media(prefers-color-scheme:dark){:root{--paper:#15181e;--ink:#e3e7ee;--soft:#9aa5b5}}\n"
    "body{margin:24px;font:14px/1.5 system-ui,sans-serif;background:var(--paper);"
    "color:var(--ink)}\n"
    "h1{font-size:20px;margin:0 0 12px;overflow-wrap:anywhere}\n"
    "dl{display:grid;grid-template-columns:max-content 1fr;gap:2px 16px;margin:0}\n"
    "dt,p,header,.number{color:var(--soft)}dd{margin:0;overflow-wrap:anywhere}p{max-width:75em}\n"
    "header,main{display:grid;gap:12px;grid-template-columns:var(--lanes) minmax(480px,1fr) "
    "var(--arena)}\n"
    "header{position:sticky;top:0;background:var(--paper);border-bottom:1px solid var(--line)}\n"
    ".row{display:grid;grid-template-columns:3em 5.5em 14em 5em 5em 1fr;gap:10px;height:var(--row);"
    "line-height:var(--row);font-size:13px;scroll-margin-top:40vh}\n"
    "header>span{font-size:13px;line-height:var(--row)}\n"
    ".row>*{overflow:hidden;text-overflow:ellipsis;white-space:nowrap}\n"
    "main .row:nth-child(even){background:#8881}main .row:hover,main "
    ".row:target{background:#fc04}\n"
    ".number{text-align:right;font-variant-numeric:tabular-nums}.inner{padding-left:.8em}\n"
    ".lane{stroke-width:12;opacity:.25}circle{stroke:var(--ink);stroke-width:1}\n"
    ".event{fill:none;stroke-width:1.5;filter:brightness(.8) saturate(1.6)}\n"
    ".event:hover{stroke-width:3;stroke:var(--ink)}.arena{background:#8881}\n"
    ".arena rect{stroke:var(--paper);stroke-width:.6}.arena rect:hover{stroke:var(--ink)}\n"
    "h2{font-size:16px;margin:24px 0 4px}a{color:inherit}td{padding:0 12px 0 0}\n"
    "td{max-width:50em;overflow:hidden;text-overflow:ellipsis;white-space:nowrap}\n"
    ".graph{max-height:85vh;overflow:auto;padding:16px;border:1px solid var(--line)}\n"
    ".graph>div{position:relative;width:max-content;margin:auto}\n"
    ".graph path{fill:none;stroke:var(--soft);stroke-width:1.5}.graph path:hover{stroke-width:4}\n"
    ".box{position:absolute;box-sizing:border-box;width:var(--box-width);height:var(--box-height);"
    "display:grid;grid-template-columns:1fr auto;gap:0 6px;padding:3px 8px;font-size:12px;"
    "line-height:16px;border:1px solid var(--soft);border-radius:5px;scroll-margin:30vh 30vw;"
    "content-visibility:auto;background:rgba(240,90,40,calc(.65*var(--heat)))}\n"
    ".box>*{overflow:hidden;text-overflow:ellipsis;white-space:nowrap}\n"
    ".box>bdi,.box>code{grid-column:1/3}.box>code{font-size:11px}\n"
    ".port{background:#48f3;border-radius:14px}.box:target{outline:3px solid #fc0}\n";

static void write_ports(FILE *out, const char *heading, const aotc_signature *ports, size_t count)
{
    fprintf(out, "<dt>%s</dt><dd>", heading);
    for (size_t i = 0; i < count; i++) {
        fputs(i > 0 ? "; <b>" : "<b>", out);
        aotc_write_markup(out, ports[i].name);
        fputs("</b> ", out);
        aotc_write_type(out, &ports[i], aotc_write_markup);
    }
    fputs("</dd>\n", out);
}

static void write_note(FILE *out, const char *heading, const char *text)
{
    if (!text)
        return;
    fprintf(out, "<dt>%s</dt><dd>", heading);
    aotc_write_markup(out, text);
    fputs("</dd>\n", out);
}

static void write_labels(const aotc_plan *plan, FILE *out)
{
    for (size_t i = 0; i < aotc_plan_output_count(plan); i++) {
        if (aotc_plan_label_count(plan, i) == 0)
            continue;
        fputs("<dt>Labels</dt><dd><b>", out);
        aotc_write_markup(out, aotc_plan_output(plan, i)->name);
        fputs("</b> has ", out);
        aotc_write_labels(out, plan, i, aotc_write_markup);
        fputs("</dd>\n", out);
    }
}

static void write_summary(const aotc_plan_page *page, FILE *out)
{
    const aotc_program *program = page->program;
    const aotc_plan_program *record = program->record;
    fputs("<dl>\n", out);
    write_note(out, "Version", aotc_plan_model_version(program->plan));
    write_note(out, "Source", aotc_plan_source_digest(program->plan));
    write_ports(out, "Inputs", program->ports, aotc_plan_input_count(program->plan));
    write_ports(out, "Outputs", program->ports + record->inputs.count,
                aotc_plan_output_count(program->plan));
    write_labels(program->plan, out);
    if (aotc_program_state_count(program) > 0)
        write_ports(out, "State", program->ports + aotc_state_input_port(program, 0),
                    aotc_program_state_count(program));
    fputs("<dt>Processor</dt><dd>", out);
    aotc_write_markup(out, aotc_program_string(program, record->cpu));
    fprintf(out, "</dd>\n<dt>Steps</dt><dd>%" PRIu32 " (", record->steps.count);
    aotc_write_step_counts(out, program);
    fprintf(out, "), %.2f MFLOP</dd>\n", aotc_program_flops(program) / 1e6);
    fprintf(out, "<dt>Streams</dt><dd>%" PRIu32 ", with %" PRIu32 " event%s</dd>\n",
            record->stream_count, record->event_count, record->event_count == 1 ? "" : "s");
    fputs("<dt>Memory</dt><dd>an arena of ", out);
    aotc_write_bytes(out, record->arena_bytes);
    fputs(", for at most ", out);
    aotc_write_bytes(out, record->peak_live_bytes);
    fputs(" live; ", out);
    aotc_write_bytes(out, program->counts[AOTC_SECTION_WEIGHTS]);
    fputs(" of weights</dd>\n", out);
    write_note(out, "Times", page->timing.message);
    fputs("</dl>\n", out);
}

/* Opens a link to the box of the step's last layer that has one. `boxes` has vertices by layer. */
static void link_to_box(const aotc_program *program, const uint32_t *boxes,
                        const aotc_plan_step *step, FILE *out)
{
    for (uint32_t i = step->layers.count; i-- > 0;) {
        uint32_t box = boxes[program->numbers[step->layers.first + i]];
        if (box != AOTC_PLAN_NONE) {
            fprintf(out, "<a href=\"#vertex%" PRIu32 "\">", box);
            return;
        }
    }
    fputs("<a>", out);
}

/* Of the steps outside loops and branches, slowest first. Returns how many it gave. */
static size_t rank_steps(const aotc_plan_page *page, uint32_t *out_steps, double *out_total_ms)
{
    const aotc_program *program = page->program;
    size_t count = 0;
    for (uint32_t s = 0; s < program->record->steps.count;
         s += 1 + aotc_step_nested_count(&program->steps[s])) {
        *out_total_ms += page->step_ms[s];
        size_t at = count;
        for (; at > 0 && page->step_ms[out_steps[at - 1]] < page->step_ms[s]; at--)
            out_steps[at] = out_steps[at - 1];
        out_steps[at] = s;
        count += count < SLOWEST_STEPS;
    }
    return count;
}

static void write_slowest(const aotc_plan_page *page, const uint32_t *boxes, FILE *out)
{
    const aotc_program *program = page->program;
    uint32_t slowest[SLOWEST_STEPS + 1];
    double total_ms = 0;
    size_t count = rank_steps(page, slowest, &total_ms);
    fprintf(out, "<h2>The slowest steps, of %.4f ms in all</h2>\n<table>\n", total_ms);
    for (size_t i = 0; i < count; i++) {
        const aotc_plan_step *step = &program->steps[slowest[i]];
        double ms = page->step_ms[slowest[i]];
        fprintf(out,
                "<tr><td class=\"number\"><a href=\"#step%" PRIu32 "\">step %" PRIu32
                "</a><td class=\"number\">%.4f ms<td class=\"number\">%.1f%%<td>",
                slowest[i], slowest[i], ms, ms > 0 ? 100 * ms / total_ms : 0);
        aotc_write_markup(out, aotc_program_string(program, step->label));
        fputs("<td>", out);
        link_to_box(program, boxes, step, out);
        aotc_write_layers(out, program, step, LAYERS_IN_A_RANKING, aotc_write_markup);
        fputs("</a>\n", out);
    }
    fputs("</table>\n", out);
}

static uint64_t lane_x(uint32_t stream)
{
    return (uint64_t)stream * LANE_WIDTH + LANE_WIDTH / 2;
}

static uint64_t row_y(uint32_t step)
{
    return (uint64_t)step * ROW_HEIGHT + ROW_HEIGHT / 2;
}

/* Leaves its step sideways and runs down beside the waiting step's lane, further out the further
 * it has come, so that events from different streams do not hide each other. */
static void write_event(const aotc_program *program, uint32_t event, uint32_t from, uint32_t to,
                        FILE *out)
{
    uint32_t source = program->steps[from].stream, target = program->steps[to].stream;
    int64_t side = source < target ? -1 : 1, distance = side * ((int64_t)source - target);
    int64_t to_x = (int64_t)lane_x(target);
    int64_t track =
        to_x + side * (FIRST_TRACK + TRACK_WIDTH * (aotc_min_i64(distance, TRACKS) - 1));
    fprintf(out,
            "<path class=\"event\" stroke=\"%s\" marker-end=\"url(#head)\" d=\"M%" PRIu64
            " %" PRIu64 "L%" PRId64 " %" PRIu64 "V%" PRIu64 "L%" PRId64 " %" PRIu64
            "\"><title>event %" PRIu32 ": step %" PRIu32 " waits for step %" PRIu32
            "</title></path>\n",
            aotc_stream_colour(source), lane_x(source), row_y(from), track,
            row_y(from) + ROW_HEIGHT / 2 - 1, row_y(to) - ROW_HEIGHT / 2 + 1, to_x + side * 5,
            row_y(to) - 4, event, to, from);
}

static void write_lanes(const aotc_program *program, const aotc_plan_links *links, uint64_t width,
                        FILE *out)
{
    uint32_t steps = program->record->steps.count;
    uint64_t height = (uint64_t)steps * ROW_HEIGHT;
    fprintf(out,
            "<svg width=\"%" PRIu64 "\" height=\"%" PRIu64 "\" aria-label=\"streams\">\n"
            "<marker id=\"head\" markerWidth=\"6\" markerHeight=\"6\" refX=\"5\" refY=\"3\" "
            "markerUnits=\"userSpaceOnUse\" orient=\"auto\"><path d=\"M0 0L6 3L0 6z\" "
            "fill=\"currentColor\"/></marker>\n",
            width, height);
    for (uint32_t stream = 0; stream < program->record->stream_count; stream++)
        fprintf(out, "<path class=\"lane\" stroke=\"%s\" d=\"M%" PRIu64 " 0V%" PRIu64 "\"/>\n",
                aotc_stream_colour(stream), lane_x(stream), height);
    for (uint32_t i = 0; i < steps; i++) {
        for (uint32_t w = 0; w < program->steps[i].waits.count; w++) {
            uint32_t event = program->numbers[program->steps[i].waits.first + w];
            write_event(program, event, links->signallers[event], i, out);
        }
    }
    for (uint32_t i = 0; i < steps; i++) {
        uint32_t stream = program->steps[i].stream;
        fprintf(out,
                "<circle cx=\"%" PRIu64 "\" cy=\"%" PRIu64
                "\" r=\"6\" fill=\"%s\"><title>step %" PRIu32 ", on stream %" PRIu32
                "</title></circle>\n",
                lane_x(stream), row_y(i), aotc_stream_colour(stream), i, stream);
    }
    fputs("</svg>\n", out);
}

static void write_layer_tip(const aotc_program *program, const aotc_plan_step *step, FILE *out)
{
    for (uint32_t i = 0; i < step->layers.count && i < LAYERS_IN_A_TIP; i++) {
        const aotc_plan_layer *layer = aotc_step_layer(program, step, i);
        aotc_write_markup(out, aotc_program_string(program, layer->name));
        fputs(" (", out);
        aotc_write_markup(out, aotc_program_string(program, layer->operator_name));
        fputs(")&#10;", out);
    }
    fputs(step->layers.count > LAYERS_IN_A_TIP ? "..." : "", out);
}

static void write_rows(const aotc_plan_page *page, const uint32_t *boxes, FILE *out)
{
    const aotc_program *program = page->program;
    fputs("<div>\n", out);
    uint32_t outer_end = 0;
    for (uint32_t i = 0; i < program->record->steps.count; i++) {
        const aotc_plan_step *step = &program->steps[i];
        fprintf(out,
                "<div class=\"row\" id=\"step%" PRIu32 "\"><span class=\"number\">%" PRIu32
                "</span><span%s>%s</span><span>",
                i, i, i < outer_end ? " class=\"inner\"" : "", aotc_step_kind_words(program, step));
        aotc_write_markup(out, aotc_program_string(program, step->label));
        fprintf(out, "</span><span class=\"number\">%.2f</span><span class=\"number\">",
                (double)step->flops / 1e6);
        if (page->step_ms)
            fprintf(out, "%.4f", page->step_ms[i]);
        fputs("</span><span title=\"", out);
        write_layer_tip(program, step, out);
        fputs("\">", out);
        link_to_box(program, boxes, step, out);
        aotc_write_layers(out, program, step, UINT32_MAX, aotc_write_markup);
        fputs("</a></span></div>\n", out);
        if (i >= outer_end)
            outer_end = i + 1 + aotc_step_nested_count(step);
    }
    fputs("</div>\n", out);
}

static void write_buffer(const aotc_program *program, const aotc_buffer_use *first,
                         const aotc_buffer_use *end, FILE *out)
{
    uint64_t low = UINT64_MAX, high = 0;
    for (const aotc_buffer_use *use = first; use < end; use++) {
        uint64_t offset = use->operand->offset, stop = offset + aotc_operand_extent(use->operand);
        low = offset < low ? offset : low;
        high = stop > high ? stop : high;
    }
    if (low == high)
        return;
    double scale = ARENA_WIDTH / (double)program->record->arena_bytes;
    double width = (double)(high - low) * scale;
    uint32_t born = first->step, last = end[-1].step;
    fprintf(out,
            "<a href=\"#step%" PRIu32 "\"><rect x=\"%.1f\" y=\"%" PRIu64
            "\" width=\"%.1f\" height=\"%" PRIu64 "\" fill=\"%s\"><title>",
            born, (double)low * scale, row_y(born) - ROW_HEIGHT / 2, width < 2 ? 2 : width,
            row_y(last) - row_y(born) + ROW_HEIGHT,
            aotc_stream_colour(program->steps[born].stream));
    aotc_write_bytes(out, high - low);
    fprintf(out, " at offset %" PRIu64 ", steps %" PRIu32 " to %" PRIu32 "</title></rect></a>\n",
            low, born, last);
}

static void write_arena(const aotc_program *program, const aotc_plan_links *links, FILE *out)
{
    fprintf(out, "<svg class=\"arena\" width=\"%d\" height=\"%" PRIu64 "\" aria-label=\"arena\">\n",
            ARENA_WIDTH, (uint64_t)program->record->steps.count * ROW_HEIGHT);
    const aotc_buffer_use *end = links->uses + links->use_count;
    for (const aotc_buffer_use *first = links->uses, *next = first; first < end; first = next) {
        while (next < end && aotc_same_buffer(first, next))
            next++;
        if (first->operand->space == AOTC_SPACE_ARENA)
            write_buffer(program, first, next, out);
    }
    fputs("</svg>\n", out);
}

static uint64_t lanes_width(const aotc_program *program)
{
    uint32_t streams = program->record->stream_count;
    return (uint64_t)(streams > LEAST_LANES ? streams : LEAST_LANES) * LANE_WIDTH;
}

static void write_head(const aotc_plan_page *page, FILE *out)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" "
          "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
          "<meta name=\"viewport\" content=\"width=device-width\">\n<title>",
          out);
    aotc_write_markup(out, page->title);
    fprintf(out,
            "</title>\n<style>\n:root{--row:%dpx;--lanes:%" PRIu64 "px;--arena:%dpx;"
            "--box-width:%dpx;--box-height:%dpx}\n%s</style>\n<h1>",
            ROW_HEIGHT, lanes_width(page->program), ARENA_WIDTH, AOTC_BOX_WIDTH, AOTC_BOX_HEIGHT,
            page_style);
    aotc_write_markup(out, page->title);
    fputs("</h1>\n", out);
}

static aotc_status write_graph(const aotc_plan_page *page, FILE *out, aotc_diag *diag)
{
    fputs("<h2>The model's graph</h2>\n", out);
    if (page->program->counts[AOTC_SECTION_OUTLINE] == 0) {
        fputs("<p>This plan does not hold it. Compile the model again to see it.</p>\n", out);
        return AOTC_OK;
    }
    fputs(
        "<p>Data flows down. A layer has the time of the steps that do its work, and is redder the "
        "longer they take; fused layers each show the whole time of the step that they share. "
        "An extent with ~ follows from open ones, and is given at the typical size. "
        "The browser's search finds a layer by its name.</p>\n",
        out);
    return aotc_write_page_graph(page, out, diag);
}

static aotc_status write_steps(const aotc_plan_page *page, const uint32_t *boxes, FILE *out,
                               aotc_diag *diag)
{
    const aotc_program *program = page->program;
    aotc_plan_links links;
    AOTC_TRY(aotc_find_links(program, &links, diag));
    fputs(
        "<h2>The plan's steps</h2>\n<p>Time runs down the page. Each lane is a stream, and an "
        "arrow "
        "is an event: the step at its head waits for the one at its tail. Each block in the arena "
        "is a buffer, from its first use to its last, in the colour of the stream that first "
        "uses it. Point at anything for details.</p>\n"
        "<header><span>Streams</span><div class=\"row\"><span class=\"number\">Step</span>"
        "<span>Kind</span><span>Work</span><span class=\"number\">MFLOP</span>"
        "<span class=\"number\">ms</span><span>Layers</span></div><span>Arena, from 0 to ",
        out);
    aotc_write_bytes(out, program->record->arena_bytes);
    fputs("</span></header>\n<main>\n", out);
    write_lanes(program, &links, lanes_width(program), out);
    write_rows(page, boxes, out);
    write_arena(program, &links, out);
    fputs("</main>\n</html>\n", out);
    aotc_release_links(&links);
    return AOTC_OK;
}

aotc_status aotc_write_page(const aotc_plan_page *page, FILE *out, aotc_diag *diag)
{
    const aotc_program *program = page->program;
    uint32_t *boxes = calloc(program->counts[AOTC_SECTION_LAYERS] + 1, sizeof *boxes);
    if (!boxes)
        return aotc_out_of_memory(diag);
    for (size_t layer = 0; layer < program->counts[AOTC_SECTION_LAYERS]; layer++)
        boxes[layer] = AOTC_PLAN_NONE;
    for (uint32_t v = 0; v < program->counts[AOTC_SECTION_OUTLINE]; v++) {
        if (program->outline[v].layer != AOTC_PLAN_NONE)
            boxes[program->outline[v].layer] = v;
    }
    write_head(page, out);
    write_summary(page, out);
    if (page->step_ms)
        write_slowest(page, boxes, out);
    aotc_status status = write_graph(page, out, diag);
    if (status == AOTC_OK)
        status = write_steps(page, boxes, out, diag);
    free(boxes);
    return status;
}
