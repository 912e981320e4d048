/* Faster R-CNN's `proposal` operator as a plugin. It gives what _contrib_Proposal gives.
 *
 *     cc -O2 -shared -fPIC -Iinclude examples/proposal/proposal.c -lm -o libproposal.so
 *
 * Coordinates count pixels, so a side is high - low + 1. */
#include <locale.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "aotc/custom.h"

#define FAIL(diag, status, ...)                                                                    \
    (snprintf((diag)->message, sizeof(diag)->message, __VA_ARGS__), (status))

enum {
    SCORES,    /* (1, 2 * anchors, height, width): all the backgrounds, then the objects */
    DELTAS,    /* (1, 4 * anchors, height, width) */
    IMAGE_INFO /* (1, 3): the image's height, width and scale */
};

enum {
    MOST_NUMBERS = 32,
    LARGEST_COUNT = 1 << 24
};

typedef struct numbers {
    int count;
    float items[MOST_NUMBERS];
} numbers;

typedef struct settings {
    numbers scales, ratios;
    float threshold;
    int64_t stride, ranked, wanted, least_side;
    bool gives_scores;
} settings;

/* Axis 0 runs across the image, and axis 1 down it. */
typedef struct box {
    float low[2], high[2];
    float score;
    int64_t position;
} box;

typedef struct proposer {
    settings settings;
    int64_t anchor_count, cells[2], box_count;
    box boxes[];
} proposer;

static bool parse_numbers(const char *text, numbers *out)
{
    out->count = 0;
    while (*(text += strspn(text, "()[], "))) {
        char *end;
        float number = strtof(text, &end);
        if (end == text || !isfinite(number) || out->count == MOST_NUMBERS)
            return false;
        out->items[out->count++] = number;
        text = end;
    }
    return out->count > 0;
}

static bool parse_sizes(const char *text, numbers *out)
{
    bool valid = parse_numbers(text, out);
    for (int i = 0; i < out->count; i++)
        valid &= out->items[i] > 0;
    return valid;
}

static bool parse_real(const char *text, float *out)
{
    numbers all = {0};
    bool valid = parse_numbers(text, &all) && all.count == 1;
    *out = all.items[0];
    return valid;
}

static bool parse_count(const char *text, int64_t least, int64_t *out)
{
    char *end;
    *out = strtoll(text, &end, 10);
    return end > text && !*end && *out >= least && *out <= LARGEST_COUNT;
}

static bool parse_flag(const char *text, bool *out)
{
    *out = !strcmp(text, "True") || !strcmp(text, "true") || !strcmp(text, "1");
    return *out || !strcmp(text, "False") || !strcmp(text, "false") || !strcmp(text, "0");
}

static bool read_attribute(const char *name, const char *text, settings *s)
{
    if (!strcmp(name, "scales"))
        return parse_sizes(text, &s->scales);
    if (!strcmp(name, "ratios"))
        return parse_sizes(text, &s->ratios);
    if (!strcmp(name, "threshold"))
        return parse_real(text, &s->threshold);
    if (!strcmp(name, "feat_stride") || !strcmp(name, "feature_stride"))
        return parse_count(text, 1, &s->stride);
    if (!strcmp(name, "rpn_pre_nms_top_n"))
        return parse_count(text, -1, &s->ranked);
    if (!strcmp(name, "rpn_post_nms_top_n"))
        return parse_count(text, 1, &s->wanted);
    if (!strcmp(name, "rpn_min_size"))
        return parse_count(text, 0, &s->least_side);
    return !strcmp(name, "output_score") && parse_flag(text, &s->gives_scores);
}

static aotc_status read_settings(const aotc_custom_node *node, settings *s, aotc_diag *diag)
{
    *s = (settings){.ratios = {3, {0.5F, 1, 2}},
                    .threshold = NAN,
                    .stride = 16,
                    .ranked = 6000,
                    .wanted = 300,
                    .least_side = 16};
    /* The program around us may write its decimals with a comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return FAIL(diag, AOTC_ERR_MEMORY, "out of memory");
    locale_t hosts = uselocale(plain);
    uint32_t i = 0;
    while (i < node->attribute_count &&
           read_attribute(node->attributes[i].name, node->attributes[i].value, s))
        i++;
    uselocale(hosts);
    freelocale(plain);
    if (i < node->attribute_count)
        return FAIL(diag, AOTC_ERR_UNSUPPORTED, "it does not take the attribute %s='%s'",
                    node->attributes[i].name, node->attributes[i].value);
    /* Faster R-CNN's variants do not agree on defaults for these. */
    if (s->scales.count == 0 || isnan(s->threshold))
        return FAIL(diag, AOTC_ERR_UNSUPPORTED, "it needs the attributes scales and threshold");
    return AOTC_OK;
}

static bool is_like(const aotc_custom_tensor *tensor, aotc_custom_tensor wanted)
{
    return tensor->dtype == wanted.dtype && tensor->rank == wanted.rank &&
           memcmp(tensor->shape, wanted.shape, wanted.rank * sizeof *wanted.shape) == 0;
}

static aotc_status infer(void *context, aotc_custom_node *node, aotc_diag *diag)
{
    (void)context;
    settings s;
    aotc_status status = read_settings(node, &s, diag);
    if (status != AOTC_OK)
        return status;
    if (node->input_count != 3)
        return FAIL(diag, AOTC_ERR_MODEL, "it takes cls_prob, bbox_pred and im_info");
    const aotc_custom_tensor *inputs = node->inputs;
    int anchors = s.scales.count * s.ratios.count;
    int64_t height = inputs[SCORES].shape[2], width = inputs[SCORES].shape[3];
    if (!is_like(&inputs[SCORES],
                 (aotc_custom_tensor){AOTC_FLOAT32, 4, {1, INT64_C(2) * anchors, height, width}}) ||
        !is_like(&inputs[DELTAS],
                 (aotc_custom_tensor){AOTC_FLOAT32, 4, {1, INT64_C(4) * anchors, height, width}}) ||
        !is_like(&inputs[IMAGE_INFO], (aotc_custom_tensor){AOTC_FLOAT32, 2, {1, 3}}) ||
        height == 0 || width == 0)
        return FAIL(diag, AOTC_ERR_MODEL,
                    "its inputs must be float32 (1, %d, H, W), (1, %d, H, W) and (1, 3)",
                    2 * anchors, 4 * anchors);
    node->output_count = s.gives_scores ? 2 : 1;
    node->outputs[0] = (aotc_custom_tensor){AOTC_FLOAT32, 2, {s.wanted, 5}};
    node->outputs[1] = (aotc_custom_tensor){AOTC_FLOAT32, 2, {s.wanted, 1}};
    return AOTC_OK;
}

static aotc_status create(void *context, const aotc_custom_node *node, void **out_state,
                          aotc_diag *diag)
{
    (void)context;
    const int64_t *shape = node->inputs[SCORES].shape;
    proposer head = {.anchor_count = shape[1] / 2, .cells = {shape[3], shape[2]}};
    head.box_count = head.anchor_count * shape[2] * shape[3];
    aotc_status status = read_settings(node, &head.settings, diag);
    if (status != AOTC_OK)
        return status;
    if (head.settings.ranked <= 0 || head.settings.ranked > head.box_count)
        head.settings.ranked = head.box_count;
    proposer *p = malloc(sizeof *p + ((size_t)head.box_count * sizeof *p->boxes));
    if (!p)
        return FAIL(diag, AOTC_ERR_MEMORY, "out of memory");
    *p = head;
    *out_state = p;
    return AOTC_OK;
}

static float side_of(const box *b, int axis)
{
    return b->high[axis] - b->low[axis] + 1;
}

/* An anchor has about the area of a cell times its scale squared, in whole pixels before scaling.
 */
static float anchor_side(const settings *s, int64_t anchor, int axis)
{
    float ratio = s->ratios.items[anchor / s->scales.count], cell = (float)s->stride;
    float width = floorf(sqrtf(floorf(cell * cell / ratio)) + 0.5F);
    return (axis == 0 ? width : floorf((width * ratio) + 0.5F)) *
           s->scales.items[anchor % s->scales.count];
}

/* Moves and stretches one anchor. Boxes that are small or in the padding get a score of -1. */
static box decode(const proposer *p, const float *const inputs[3], int64_t position)
{
    const settings *s = &p->settings;
    int64_t anchor = position % p->anchor_count, cell = position / p->anchor_count;
    int64_t plane = p->cells[0] * p->cells[1], place[2] = {cell % p->cells[0], cell / p->cells[0]};
    const float *deltas = inputs[DELTAS] + (4 * anchor * plane) + cell;
    box b = {.score = inputs[SCORES][((p->anchor_count + anchor) * plane) + cell],
             .position = position};
    for (int axis = 0; axis < 2; axis++) {
        float side = anchor_side(s, anchor, axis), pixels = inputs[IMAGE_INFO][1 - axis];
        float centre = (float)(place[axis] * s->stride) + ((float)(s->stride - 1) / 2);
        centre += deltas[axis * plane] * side;
        float reach = ((expf(deltas[(axis + 2) * plane]) * side) - 1) / 2;
        b.low[axis] = fmaxf(fminf(centre - reach, pixels - 1), 0);
        b.high[axis] = fmaxf(fminf(centre + reach, pixels - 1), 0);
        if ((float)place[axis] >= floorf(pixels / (float)s->stride))
            b.score = -1;
    }
    float least = (float)s->least_side * inputs[IMAGE_INFO][2];
    bool is_small = side_of(&b, 0) < least || side_of(&b, 1) < least;
    for (int axis = 0; is_small && axis < 2; axis++) {
        b.low[axis] -= least / 2;
        b.high[axis] += least / 2;
        b.score = -1;
    }
    return b;
}

/* The best first and NaN last. Equals keep their order. */
static int compare_boxes(const void *first, const void *second)
{
    const box *a = first, *b = second;
    if (!isnan(a->score) != !isnan(b->score))
        return isnan(a->score) ? 1 : -1;
    if (a->score > b->score || a->score < b->score)
        return a->score > b->score ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

static float intersection_over_union(const box *a, const box *b)
{
    float shared = 1;
    for (int axis = 0; axis < 2; axis++)
        shared *=
            fmaxf(0, fminf(a->high[axis], b->high[axis]) - fmaxf(a->low[axis], b->low[axis]) + 1);
    return shared / ((side_of(a, 0) * side_of(a, 1)) + (side_of(b, 0) * side_of(b, 1)) - shared);
}

/* Moves the boxes that no better one covers to the front, and counts them. */
static int64_t suppress(proposer *p)
{
    int64_t kept = 1;
    for (int64_t i = 1; i < p->settings.ranked && kept < p->settings.wanted; i++) {
        bool covered = false;
        for (int64_t k = 0; k < kept && !covered; k++)
            covered = intersection_over_union(&p->boxes[k], &p->boxes[i]) > p->settings.threshold;
        if (!covered)
            p->boxes[kept++] = p->boxes[i];
    }
    return kept;
}

static aotc_status forward(void *state, aotc_custom_call *call, aotc_diag *diag)
{
    proposer *p = state;
    const float *inputs[] = {call->inputs[SCORES], call->inputs[DELTAS], call->inputs[IMAGE_INFO]};
    for (int axis = 0; axis < 2; axis++) {
        if (floorf(inputs[IMAGE_INFO][1 - axis] / (float)p->settings.stride) >
            (float)p->cells[axis])
            return FAIL(diag, AOTC_ERR_MODEL,
                        "im_info describes a larger image than the feature map covers");
    }
    call->begin_span(call, "decode");
    for (int64_t i = 0; i < p->box_count; i++)
        p->boxes[i] = decode(p, inputs, i);
    call->end_span(call);

    call->begin_span(call, "sort");
    qsort(p->boxes, (size_t)p->box_count, sizeof *p->boxes, compare_boxes);
    call->end_span(call);

    call->begin_span(call, "suppress");
    int64_t kept = suppress(p);
    call->end_span(call);

    /* Where too few survive, they repeat. */
    for (int64_t i = 0; i < p->settings.wanted; i++) {
        const box *b = &p->boxes[i % kept];
        const float row[] = {0, b->low[0], b->low[1], b->high[0], b->high[1]};
        memcpy((float *)call->outputs[0] + (5 * i), row, sizeof row);
        if (p->settings.gives_scores)
            ((float *)call->outputs[1])[i] = b->score;
    }
    return AOTC_OK;
}

const aotc_custom_operator *aotc_plugin_operator(size_t index)
{
    static const aotc_custom_operator proposal = {
        .size = sizeof proposal,
        .version = AOTC_CUSTOM_VERSION,
        .name = "proposal",
        .output_names = "output score",
        .infer = infer,
        .create = create,
        .forward = forward,
        .destroy = free,
    };
    return index == 0 ? &proposal : NULL;
}
