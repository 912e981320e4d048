#include "serve/formats/formats.h"

#include <inttypes.h>
#include <stdlib.h>

#include "serve/formats/inflate.h"
#include "serve/formats/open_inference.h"
#include "serve/formats/plain.h"
#include "serve/formats/ports.h"

static aotc_status check_inputs(const aotc_inference *inference, aotc_diag *diag)
{
    for (size_t i = 0; i < aotc_plan_input_count(inference->plan); i++) {
        const aotc_tensor *input = &inference->inputs[i];
        const char *name = aotc_signature_name(aotc_plan_input(inference->plan, i));
        if (!input->data)
            return aotc_fail(diag, AOTC_ERR_ARGUMENT, "input '%s' is missing", name);
        /* Any other has been paid for in bytes or pixels. */
        if (aotc_shape_size(&input->shape) == 0 &&
            aotc_tensor_reach(input) > inference->limits->body_bytes)
            return aotc_fail(diag, AOTC_ERR_LIMIT,
                             "input '%s' is %s: its extents other than 0 would take over %" PRIu64
                             " bytes, the limit of --max-body",
                             name, AOTC_SHAPE_TEXT(&input->shape), inference->limits->body_bytes);
    }
    return AOTC_OK;
}

aotc_status aotc_inference_read(aotc_inference *inference, aotc_diag *diag)
{
    aotc_arena *arena = &inference->arena;
    const aotc_plan *plan = inference->plan;
    inference->inputs = aotc_arena_zeroed(arena, aotc_plan_input_count(plan), sizeof(aotc_tensor));
    inference->outputs =
        aotc_arena_zeroed(arena, aotc_plan_output_count(plan), sizeof(aotc_tensor));
    if (arena->ran_out)
        return aotc_out_of_memory(diag);
    aotc_request *request = &inference->request;
    AOTC_TRY(aotc_inflate_body(request->content_encoding, inference->limits->body_bytes,
                               &request->body, &inference->inflated, diag));
    if (request->api == AOTC_API_OPEN_INFERENCE) {
        AOTC_TRY(aotc_open_inference_read(inference, diag));
    } else {
        AOTC_TRY(aotc_plain_choose_answer(inference, diag));
        AOTC_TRY(aotc_plain_read(inference, diag));
    }
    return check_inputs(inference, diag);
}

aotc_status aotc_inference_answer(const aotc_inference *inference, aotc_reply *out_reply,
                                  aotc_diag *diag)
{
    *out_reply = (aotc_reply){.type = AOTC_JSON_TYPE};
    aotc_text_stream text;
    AOTC_TRY(aotc_text_stream_open(&text, diag));
    aotc_status status = inference->request.api == AOTC_API_OPEN_INFERENCE
                             ? aotc_open_inference_answer(inference, &text, out_reply, diag)
                             : aotc_plain_answer(inference, text.stream, out_reply, diag);
    if (status == AOTC_OK)
        return aotc_reply_take(out_reply, &text, diag);
    aotc_text_stream_close(&text);
    return status;
}

void aotc_inference_release(aotc_inference *inference)
{
    aotc_arena_release(&inference->arena);
    free(inference->inflated);
    inference->inflated = NULL;
}
