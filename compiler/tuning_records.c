#include "compiler/tuning_records.h"

#include <jansson.h>
#include <stdlib.h>

#include "frontend/encoding.h"

#define VERSION_KEY "aotc_tuning"
#define TIMES_KEY "nanoseconds"

enum {
    FORMAT_VERSION = 1,
    LEVELS = 3 /* machine, product, candidate */
};

/* The estimate stands unless the measurement beats it by more than noise. */
#define CLEAR_GAIN 0.97

struct aotc_tuning_records {
    json_t *file;
};

static bool holds_times(json_t *node, int levels)
{
    if (levels == 0)
        return json_integer_value(node) > 0;
    bool valid = json_is_object(node);
    for (void *at = json_object_iter(node); at; at = json_object_iter_next(node, at))
        valid = valid && holds_times(json_object_iter_value(at), levels - 1);
    return valid;
}

static aotc_status parse(const aotc_bytes *file, json_t **out_json, aotc_diag *diag)
{
    json_error_t error;
    *out_json = json_loadb(file->data, file->size, 0, &error);
    if (!*out_json && aotc_json_ran_out(&error))
        return aotc_out_of_memory(diag);
    if (!*out_json)
        return aotc_fail(diag, AOTC_ERR_FORMAT, "it is no tuning file: line %d: %s", error.line,
                         error.text);
    json_int_t version = json_integer_value(json_object_get(*out_json, VERSION_KEY));
    if (version > FORMAT_VERSION) {
        return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                         "it has tuning format %lld, and this release reads up to %d",
                         (long long)version, FORMAT_VERSION);
    }
    if (version < 1 || !holds_times(json_object_get(*out_json, TIMES_KEY), LEVELS))
        return aotc_fail(diag, AOTC_ERR_FORMAT, "it is no tuning file, or a damaged one");
    return AOTC_OK;
}

aotc_status aotc_tuning_records_open(const aotc_bytes *file, aotc_tuning_records **out_records,
                                     aotc_diag *diag)
{
    *out_records = NULL;
    aotc_tuning_records *records = calloc(1, sizeof *records);
    if (!records)
        return aotc_out_of_memory(diag);
    aotc_status status = AOTC_OK;
    if (file)
        status = parse(file, &records->file, diag);
    else if (!(records->file = json_pack("{s:i, s:{}}", VERSION_KEY, FORMAT_VERSION, TIMES_KEY)))
        status = aotc_out_of_memory(diag);
    if (status == AOTC_OK)
        *out_records = records;
    else
        aotc_tuning_records_close(records);
    return status;
}

void aotc_tuning_records_close(aotc_tuning_records *records)
{
    if (records)
        json_decref(records->file);
    free(records);
}

aotc_status aotc_tuning_records_write(const aotc_tuning_records *records, FILE *out,
                                      aotc_diag *diag)
{
    if (json_dumpf(records->file, out, JSON_INDENT(2) | JSON_SORT_KEYS) != 0 && !ferror(out))
        return aotc_out_of_memory(diag);
    if (fputc('\n', out) < 0 || ferror(out))
        return aotc_fail(diag, AOTC_ERR_IO, "the tuning records could not be written");
    return AOTC_OK;
}

int64_t aotc_recorded_time(const aotc_tuning_records *records, const char *machine,
                           const char *product, const char *candidate)
{
    json_t *node = records->file;
    const char *path[] = {TIMES_KEY, machine, product, candidate};
    for (size_t i = 0; i < AOTC_COUNT(path); i++)
        node = json_object_get(node, path[i]);
    return json_integer_value(node);
}

aotc_status aotc_record_time(aotc_tuning_records *records, const char *machine, const char *product,
                             const char *candidate, int64_t nanoseconds, aotc_diag *diag)
{
    json_t *addition = json_pack("{s:{s:{s:{s:I}}}}", TIMES_KEY, machine, product, candidate,
                                 (json_int_t)(nanoseconds > 0 ? nanoseconds : 1));
    int failed = json_object_update_recursive(records->file, addition);
    json_decref(addition);
    return failed ? aotc_out_of_memory(diag) : AOTC_OK;
}

static size_t choose_fastest(void *context, const aotc_product_question *question)
{
    size_t best = 0;
    double to_beat = 0;
    for (size_t i = 0; i < question->candidate_count; i++) {
        double time = (double)aotc_recorded_time(context, question->machine, question->product,
                                                 question->candidates[i]);
        if (time > 0 && (i == 0 || time < to_beat)) {
            best = i;
            to_beat = i == 0 ? time * CLEAR_GAIN : time;
        }
    }
    return best;
}

aotc_product_advisor aotc_advisor_of(aotc_tuning_records *records)
{
    return (aotc_product_advisor){choose_fastest, records};
}
