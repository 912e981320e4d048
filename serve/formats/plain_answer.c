#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/number.h"
#include "io/array_text.h"
#include "io/npy_format.h"
#include "io/scores.h"
#include "serve/formats/plain.h"
#include "serve/formats/ports.h"
#include "serve/formats/ranking.h"

/* In the order of aotc_answer_format, and then the wildcards. */
static const struct {
    const char *type;
    aotc_answer_format format;
} media_ranges[] = {
    {AOTC_JSON_TYPE, AOTC_ANSWER_JSON},
    {"text/csv", AOTC_ANSWER_CSV},
    {"application/x-npy", AOTC_ANSWER_NPY},
    {"application/x-npz", AOTC_ANSWER_NPZ},
    {"application/*", AOTC_ANSWER_JSON},
    {"text/*", AOTC_ANSWER_CSV},
    {"*/*", AOTC_ANSWER_JSON},
};

/* Of one item of an Accept header, such as "text/csv; q=0.5". */
static double quality_of(const char *item)
{
    for (item += strcspn(item, ";,"); *item == ';'; item += strcspn(item, ";,")) {
        item += strspn(item, "; \t");
        if (strncasecmp(item, "q=", strlen("q=")) == 0)
            return strtod(item + strlen("q="), NULL);
    }
    return 1;
}

static aotc_status choose_format(const char *accept, aotc_answer_format *out_format,
                                 aotc_diag *diag)
{
    double best = 0;
    size_t chosen = 0;
    for (const char *item = accept; *item; item += strcspn(item, ",")) {
        item += strspn(item, ", \t");
        size_t length = strcspn(item, ";, \t");
        double quality = quality_of(item);
        for (size_t i = 0; i < AOTC_COUNT(media_ranges); i++) {
            const char *type = media_ranges[i].type;
            bool is_better = quality > best || (quality == best && i < chosen);
            if (is_better && strlen(type) == length && strncasecmp(type, item, length) == 0) {
                best = quality;
                chosen = i;
            }
        }
    }
    *out_format = media_ranges[chosen].format;
    if (best > 0)
        return AOTC_OK;
    return aotc_fail(diag, AOTC_ERR_MISMATCH,
                     "the answer can be " AOTC_JSON_TYPE ", text/csv, application/x-npy or "
                     "application/x-npz, and the request accepts only '%s'",
                     accept);
}

static aotc_status want_output(aotc_inference *inference, size_t index, aotc_diag *diag)
{
    aotc_wanted_output wanted = {.index = index};
    return aotc_list_push(&inference->arena, &inference->wanted, wanted) ? AOTC_OK
                                                                         : aotc_out_of_memory(diag);
}

static aotc_status choose_top(const aotc_inference *inference, size_t *out_top, aotc_diag *diag)
{
    const char *text = inference->request.top;
    int64_t top = 0;
    if (text && (!aotc_parse_int(&text, &top) || *text || top < 0 || top > AOTC_MOST_TOP_SCORES))
        return aotc_fail(diag, AOTC_ERR_ARGUMENT, "?top= takes a number from 0 to %d",
                         AOTC_MOST_TOP_SCORES);
    if (top > 0 && inference->format != AOTC_ANSWER_JSON)
        return aotc_fail(diag, AOTC_ERR_MISMATCH, "?top= is answered in " AOTC_JSON_TYPE);
    *out_top = (size_t)top;
    return AOTC_OK;
}

/* Model Server's clients expect a classifier's best classes, and SageMaker's its whole output. */
static bool is_ranked_by_default(const aotc_inference *inference, size_t output)
{
    aotc_shape shape = aotc_tensor_like(aotc_plan_output(inference->plan, output)).shape;
    int64_t labels = (int64_t)aotc_plan_label_count(inference->plan, output);
    return inference->request.api == AOTC_API_MODEL_SERVER && !inference->request.top &&
           inference->format == AOTC_ANSWER_JSON && labels > 0 &&
           labels == aotc_shape_span(&shape, shape.rank > 1, shape.rank);
}

aotc_status aotc_plain_choose_answer(aotc_inference *inference, aotc_diag *diag)
{
    const aotc_request *request = &inference->request;
    if (request->accept && *request->accept)
        AOTC_TRY(choose_format(request->accept, &inference->format, diag));
    size_t top = 0, index = 0;
    AOTC_TRY(choose_top(inference, &top, diag));
    aotc_ports outputs = aotc_outputs_of(inference->plan);
    if (request->output) {
        AOTC_TRY(aotc_ports_find(&outputs, request->output, &index, diag));
        AOTC_TRY(want_output(inference, index, diag));
    }
    AOTC_TRY(aotc_want_all_outputs(inference, false, diag));
    bool takes_several =
        inference->format == AOTC_ANSWER_NPZ || (inference->format == AOTC_ANSWER_JSON && top == 0);
    aotc_wanted_output *first = inference->wanted.items;
    if (inference->wanted.count == 1)
        first->top = is_ranked_by_default(inference, first->index) ? AOTC_USUAL_TOP_SCORES : top;
    if (inference->wanted.count == 1 || takes_several)
        return AOTC_OK;
    aotc_diag_set(diag, "such an answer holds one output; add ?output=NAME, with one of ");
    aotc_ports_list(&outputs, diag);
    return AOTC_ERR_MISMATCH;
}

/* The keys are those of Model Server's classifiers. */
static void write_ranked_row(FILE *out, const aotc_ranking *ranking)
{
    fputc('[', out);
    for (size_t place = 0; place < ranking->count; place++) {
        const char *label = aotc_ranking_label(ranking, place);
        fputs(place ? ",{" : "{", out);
        if (label) {
            fputs("\"class\":", out);
            aotc_write_json_string(out, label);
            fputc(',', out);
        }
        fprintf(out, "\"index\":%" PRId64 ",\"probability\":", ranking->positions[place]);
        aotc_ranking_write_score(out, ranking, place);
        fputc('}', out);
    }
    fputc(']', out);
}

static aotc_status write_ranking(const aotc_inference *inference, FILE *out, aotc_diag *diag)
{
    aotc_ranking ranking;
    AOTC_TRY(aotc_ranking_start(inference, inference->wanted.items, &ranking, diag));
    bool is_list = !inference->is_one_sample || ranking.rows != 1;
    fputs(is_list ? "[" : "", out);
    for (int64_t row = 0; row < ranking.rows; row++) {
        fputs(row ? "," : "", out);
        aotc_ranking_rank(&ranking, row);
        write_ranked_row(out, &ranking);
    }
    fputs(is_list ? "]\n" : "\n", out);
    return AOTC_OK;
}

static const char *output_name(const aotc_inference *inference, size_t index)
{
    return aotc_signature_name(aotc_plan_output(inference->plan, index));
}

static void write_arrays(const aotc_inference *inference, FILE *out)
{
    bool is_object = inference->wanted.count > 1;
    for (size_t i = 0; i < inference->wanted.count; i++) {
        size_t index = inference->wanted.items[i].index;
        if (is_object) {
            fputc(i ? ',' : '{', out);
            aotc_write_json_string(out, output_name(inference, index));
            fputc(':', out);
        }
        aotc_write_json_array(out, &inference->outputs[index]);
    }
    fputs(is_object ? "}\n" : "\n", out);
}

/* The wanted outputs are one, or all. */
static aotc_status write_npz(const aotc_inference *inference, FILE *out, aotc_diag *diag)
{
    size_t first = inference->wanted.items[0].index, count = inference->wanted.count;
    const char **names = calloc(count, sizeof *names);
    if (!names)
        return aotc_out_of_memory(diag);
    for (size_t i = 0; i < count; i++)
        names[i] = output_name(inference, first + i);
    aotc_status status = aotc_npz_write(out, names, inference->outputs + first, count, diag);
    free(names);
    return status;
}

aotc_status aotc_plain_answer(const aotc_inference *inference, FILE *out, aotc_reply *reply,
                              aotc_diag *diag)
{
    const aotc_wanted_output *first = inference->wanted.items;
    reply->type = media_ranges[inference->format].type;
    if (first->top > 0)
        return write_ranking(inference, out, diag);
    switch (inference->format) {
    case AOTC_ANSWER_JSON: write_arrays(inference, out); break;
    case AOTC_ANSWER_CSV: aotc_write_csv(out, &inference->outputs[first->index]); break;
    case AOTC_ANSWER_NPY: aotc_npy_write(out, &inference->outputs[first->index]); break;
    case AOTC_ANSWER_NPZ: return write_npz(inference, out, diag);
    }
    return AOTC_OK;
}
