/* One inference: from a request's bytes to a plan's inputs, and from its outputs to an answer. */
#ifndef AOTC_SERVE_FORMATS_INFERENCE_H
#define AOTC_SERVE_FORMATS_INFERENCE_H

#include "base/file.h"
#include "ir/tensor.h"
#include "serve/formats/reply.h"
#include "serve/options.h"

typedef enum aotc_api {
    AOTC_API_OPEN_INFERENCE,
    AOTC_API_SAGEMAKER,
    AOTC_API_MODEL_SERVER
} aotc_api;

/* As it came. A header or a parameter that it lacks is NULL. */
typedef struct aotc_request {
    aotc_api api;
    aotc_bytes body;
    const char *content_type, *content_encoding, *accept, *json_length;
    const char *top, *output;          /* from the query */
    struct MHD_Connection *connection; /* for reading a form; may be NULL */
} aotc_request;

typedef enum aotc_answer_format {
    AOTC_ANSWER_JSON,
    AOTC_ANSWER_CSV,
    AOTC_ANSWER_NPY,
    AOTC_ANSWER_NPZ
} aotc_answer_format;

typedef struct aotc_wanted_output {
    size_t index;
    size_t top; /* that many of each row's largest scores, or 0 for the tensor */
    bool is_binary;
} aotc_wanted_output;

/* Set the first four members, and zero the rest. */
typedef struct aotc_inference {
    aotc_request request;
    const char *model_name;
    const aotc_plan *plan;
    const aotc_serve_limits *limits;

    aotc_arena arena;
    void *inflated;                /* from malloc() */
    aotc_tensor *inputs, *outputs; /* in the plan's order */
    AOTC_LIST(aotc_wanted_output) wanted;
    aotc_answer_format format;
    const char *id;     /* the client's; may be NULL */
    bool is_one_sample; /* it came without an axis for the batch */
} aotc_inference;

#endif
