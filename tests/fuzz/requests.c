/* The target that reads the server's requests. An input is a path, lines of "WORD VALUE" for its
 * headers and its query, an empty line and the body. */
#include <stdlib.h>
#include <string.h>

#include "serve/formats/document.h"
#include "serve/formats/formats.h"
#include "serve/http/routes.h"
#include "tests/fuzz/targets.h"

/* Between them: one input and several, an integer type, fixed and free batches, several outputs. */
static const char *const model_names[] = {"standalone", "control", "tables"};

enum {
    MODEL_COUNT = AOTC_COUNT(model_names),
    MOST_BODY_BYTES = 1 << 18
};

static aotc_request split(aotc_bytes input, aotc_arena *arena, const char **out_path)
{
    char *head = fuzz_text(input, arena), *gap = strstr(head, "\n\n");
    size_t start = gap ? (size_t)(gap - head) + 2 : input.size;
    aotc_request request = {.body = {(const char *)input.data + start, input.size - start}};
    if (gap)
        *gap = '\0';
    const struct {
        const char *word, **value;
    } fields[] = {{"encoding", &request.content_encoding},
                  {"accept", &request.accept},
                  {"length", &request.json_length},
                  {"top", &request.top},
                  {"output", &request.output}};
    *out_path = strsep(&head, "\n");
    while (head) {
        char *line = strsep(&head, "\n");
        const char *word = strsep(&line, " ");
        for (size_t i = 0; i < AOTC_COUNT(fields); i++) {
            if (strcmp(word, fields[i].word) == 0)
                *fields[i].value = line;
        }
    }
    return request;
}

static void check_and_free(aotc_reply reply, aotc_arena *arena)
{
    /* Jansson knows neither of these words. */
    if ((reply.json_size || strcmp(reply.type, AOTC_JSON_TYPE) == 0) &&
        !strstr(reply.bytes, "NaN") && !strstr(reply.bytes, "Infinity")) {
        aotc_diag diag;
        aotc_document document;
        aotc_bytes text = {reply.bytes, reply.json_size ? reply.json_size : reply.size};
        aotc_status status = aotc_document_parse(text, arena, &document, &diag);
        fuzz_expect(status == AOTC_ERR_LIMIT ? AOTC_OK : status, "an answer is JSON", &diag);
        json_decref(document.root);
    }
    free(reply.bytes);
}

/* Nothing is run: each output is the first input. */
static aotc_status echo(aotc_inference *inference, aotc_reply *out_reply, aotc_diag *diag)
{
    AOTC_TRY(aotc_inference_read(inference, diag));
    for (size_t i = 0; i < aotc_plan_input_count(inference->plan); i++) {
        const aotc_tensor *input = &inference->inputs[i];
        if (!aotc_shape_valid(&input->shape) ||
            input->dtype != aotc_signature_dtype(aotc_plan_input(inference->plan, i)))
            fuzz_abort("an input has a valid shape and the plan's type", inference->model_name);
        fuzz_touch(input->data, aotc_tensor_bytes(input));
    }
    for (size_t i = 0; i < aotc_plan_output_count(inference->plan); i++)
        inference->outputs[i] = inference->inputs[0];
    return aotc_inference_answer(inference, out_reply, diag);
}

static aotc_status answer(aotc_service *service, aotc_bytes input, aotc_arena *arena,
                          aotc_diag *diag)
{
    const char *path = NULL;
    aotc_inference inference = {.request = split(input, arena, &path),
                                .limits = &service->options.limits};
    aotc_route route = aotc_find_route(service, "POST", path, NULL);
    aotc_status status = aotc_fail(diag, AOTC_ERR_ARGUMENT, "this is no inference");
    if (route.model && aotc_route_takes_version(&route, route.model->revision->plan)) {
        inference.request.api = route.api;
        inference.model_name = route.model->name;
        inference.plan = route.model->revision->plan;
        status = echo(&inference, &route.reply, diag);
        if (status != AOTC_OK)
            route.reply = aotc_failure_reply(status, diag);
    }
    aotc_inference_release(&inference);
    check_and_free(route.reply, arena);
    return status;
}

aotc_status fuzz_request(aotc_bytes input, aotc_arena *arena, aotc_diag *diag)
{
    aotc_revision revisions[MODEL_COUNT];
    aotc_served_model models[MODEL_COUNT];
    for (size_t i = 0; i < MODEL_COUNT; i++) {
        const char *path = fuzz_allocated(aotc_arena_format(
            arena, "%s/tests/compatibility/v1/%s.plan", AOTC_SOURCE_DIR, model_names[i]));
        revisions[i] = (aotc_revision){.holders = 1};
        fuzz_expect(aotc_plan_load_mapped(path, &revisions[i].plan, diag), "a plan loads", diag);
        models[i] = (aotc_served_model){
            .name = model_names[i], .lock = PTHREAD_MUTEX_INITIALIZER, .revision = &revisions[i]};
    }
    aotc_service service = {.options = aotc_serve_defaults(),
                            .models = {.items = models, .count = MODEL_COUNT}};
    service.options.limits.body_bytes = MOST_BODY_BYTES;
    aotc_status status = answer(&service, input, arena, diag);
    for (size_t i = 0; i < MODEL_COUNT; i++)
        aotc_plan_release(revisions[i].plan);
    return status;
}
