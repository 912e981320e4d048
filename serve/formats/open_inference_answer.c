#include <inttypes.h>
#include <string.h>

#include "io/array_text.h"
#include "serve/formats/open_inference.h"
#include "serve/formats/ports.h"
#include "serve/formats/ranking.h"

#define PLATFORM "aotc_plan"

const char *aotc_datatype_name(aotc_dtype dtype)
{
    static const char *const names[AOTC_DTYPE_COUNT] = {
        [AOTC_FLOAT32] = "FP32", [AOTC_FLOAT64] = "FP64", [AOTC_FLOAT16] = "FP16",
        [AOTC_UINT8] = "UINT8",  [AOTC_INT32] = "INT32",  [AOTC_INT8] = "INT8",
        [AOTC_INT64] = "INT64",  [AOTC_BOOL] = "BOOL",
    };
    return names[dtype];
}

static void write_extents(FILE *out, const aotc_shape *shape)
{
    fputc('[', out);
    for (int axis = 0; axis < shape->rank; axis++)
        fprintf(out, "%s%" PRId64, axis ? "," : "", shape->dims[axis]);
    fputc(']', out);
}

static void open_named_object(FILE *out, const char *name)
{
    fputs("{\"name\":", out);
    aotc_write_json_string(out, name);
}

static void write_ports(FILE *out, aotc_ports ports, bool as_config)
{
    fprintf(out, as_config ? ",\"%s\":[" : ",\"%ss\":[", ports.kind);
    for (size_t i = 0; i < ports.count; i++) {
        const aotc_signature *port = ports.in_set(ports.plan, 0, i);
        aotc_shape shape = aotc_ports_shape(&ports, i);
        fputs(i ? "," : "", out);
        open_named_object(out, aotc_signature_name(port));
        fprintf(out,
                as_config ? ",\"data_type\":\"TYPE_%s\",\"dims\":"
                          : ",\"datatype\":\"%s\",\"shape\":",
                aotc_datatype_name(aotc_signature_dtype(port)));
        write_extents(out, &shape);
        fputc('}', out);
    }
    fputc(']', out);
}

static void close_description(FILE *out, const aotc_plan *plan, bool as_config)
{
    fputs(",\"platform\":\"" PLATFORM "\"", out);
    write_ports(out, aotc_inputs_of(plan), as_config);
    write_ports(out, aotc_outputs_of(plan), as_config);
    fputs("}\n", out);
}

void aotc_write_model_metadata(FILE *out, const char *name, const aotc_plan *plan)
{
    open_named_object(out, name);
    fputs(",\"versions\":[", out);
    aotc_write_json_string(out, aotc_served_version(plan));
    fputc(']', out);
    close_description(out, plan, false);
}

void aotc_write_model_config(FILE *out, const char *name, const aotc_plan *plan)
{
    open_named_object(out, name);
    /* To Triton's clients, this says that the shapes have the batch in them. */
    fputs(",\"max_batch_size\":0", out);
    close_description(out, plan, true);
}

typedef struct answer_writer {
    const aotc_inference *inference;
    FILE *json;
    AOTC_LIST(aotc_bytes) binaries;
    aotc_arena scratch;
    aotc_diag *diag;
} answer_writer;

static aotc_status add_binary(answer_writer *w, aotc_bytes bytes)
{
    fprintf(w->json, ",\"parameters\":{\"binary_data_size\":%zu}", bytes.size);
    return aotc_list_push(&w->scratch, &w->binaries, bytes) ? AOTC_OK : aotc_out_of_memory(w->diag);
}

static void write_type(FILE *out, const char *datatype, const aotc_shape *shape)
{
    fprintf(out, ",\"datatype\":\"%s\",\"shape\":", datatype);
    write_extents(out, shape);
}

static aotc_status write_tensor(answer_writer *w, const aotc_wanted_output *wanted)
{
    aotc_tensor tensor = w->inference->outputs[wanted->index];
    write_type(w->json, aotc_datatype_name(tensor.dtype), &tensor.shape);
    if (wanted->is_binary)
        return add_binary(w, (aotc_bytes){tensor.data, aotc_tensor_bytes(&tensor)});
    tensor.shape = AOTC_SHAPE(aotc_shape_size(&tensor.shape));
    fputs(",\"data\":", w->json);
    aotc_write_json_array(w->json, &tensor);
    return AOTC_OK;
}

/* Each is "SCORE:POSITION" or "SCORE:POSITION:LABEL", and then a NUL. */
static void list_classes(FILE *out, aotc_ranking *ranking)
{
    for (int64_t row = 0; row < ranking->rows; row++) {
        aotc_ranking_rank(ranking, row);
        for (size_t place = 0; place < ranking->count; place++) {
            const char *label = aotc_ranking_label(ranking, place);
            aotc_ranking_write_score(out, ranking, place);
            fprintf(out, ":%" PRId64 "%s%s%c", ranking->positions[place], label ? ":" : "",
                    label ? label : "", '\0');
        }
    }
}

static void write_json_strings(FILE *out, const aotc_text_stream *strings)
{
    fputs(",\"data\":[", out);
    for (size_t at = 0; at < strings->size; at += strlen(strings->bytes + at) + 1) {
        fputs(at ? "," : "", out);
        aotc_write_json_string(out, strings->bytes + at);
    }
    fputc(']', out);
}

/* Each follows its length. */
static aotc_status add_binary_strings(answer_writer *w, const aotc_text_stream *strings,
                                      size_t count)
{
    char *bytes = aotc_arena_zeroed(&w->scratch, strings->size + count * sizeof(uint32_t), 1);
    if (!bytes)
        return aotc_out_of_memory(w->diag);
    char *end = bytes;
    for (const char *text = strings->bytes; count > 0; count--) {
        uint32_t length = (uint32_t)strlen(text);
        end = mempcpy(mempcpy(end, &length, sizeof length), text, length);
        text += length + 1;
    }
    return add_binary(w, (aotc_bytes){bytes, (size_t)(end - bytes)});
}

static aotc_status write_classes(answer_writer *w, const aotc_wanted_output *wanted)
{
    aotc_ranking ranking;
    AOTC_TRY(aotc_ranking_start(w->inference, wanted, &ranking, w->diag));
    aotc_shape shape = ranking.scores->shape;
    shape.rank = ranking.row_axes;
    aotc_append_axis(&shape, (int64_t)ranking.count);
    write_type(w->json, "BYTES", &shape);
    aotc_text_stream strings;
    AOTC_TRY(aotc_text_stream_open(&strings, w->diag));
    list_classes(strings.stream, &ranking);
    aotc_status status = aotc_text_stream_flush(&strings, w->diag);
    if (status == AOTC_OK && wanted->is_binary)
        status = add_binary_strings(w, &strings, (size_t)aotc_shape_size(&shape));
    else if (status == AOTC_OK)
        write_json_strings(w->json, &strings);
    aotc_text_stream_close(&strings);
    return status;
}

static aotc_status write_json(answer_writer *w)
{
    const aotc_inference *inference = w->inference;
    fputs("{\"model_name\":", w->json);
    aotc_write_json_string(w->json, inference->model_name);
    fputs(",\"model_version\":", w->json);
    aotc_write_json_string(w->json, aotc_served_version(inference->plan));
    if (inference->id) {
        fputs(",\"id\":", w->json);
        aotc_write_json_string(w->json, inference->id);
    }
    fputs(",\"outputs\":[", w->json);
    for (size_t i = 0; i < inference->wanted.count; i++) {
        const aotc_wanted_output *wanted = &inference->wanted.items[i];
        fputs(i ? "," : "", w->json);
        open_named_object(w->json,
                          aotc_signature_name(aotc_plan_output(inference->plan, wanted->index)));
        AOTC_TRY(wanted->top ? write_classes(w, wanted) : write_tensor(w, wanted));
        fputc('}', w->json);
    }
    fputs("]}\n", w->json);
    return AOTC_OK;
}

aotc_status aotc_open_inference_answer(const aotc_inference *inference, aotc_text_stream *text,
                                       aotc_reply *reply, aotc_diag *diag)
{
    answer_writer w = {.inference = inference, .json = text->stream, .diag = diag};
    aotc_status status = write_json(&w);
    if (status == AOTC_OK && w.binaries.count > 0) {
        status = aotc_text_stream_flush(text, diag);
        reply->type = "application/octet-stream";
        reply->json_size = text->size;
    }
    for (size_t i = 0; status == AOTC_OK && i < w.binaries.count; i++)
        fwrite(w.binaries.items[i].data, 1, w.binaries.items[i].size, text->stream);
    aotc_arena_release(&w.scratch);
    return status;
}
