/* Custom operators: your code for a `Custom` node, or for an operator that aotc does not know.
 *
 * Describe each in an aotc_custom_operator, put them in a registry, and hand that to a compile and
 * to each instance. A plan holds only their names, and never loads a library by itself.
 * A plugin needs this header, and links to nothing of aotc's. */
#ifndef AOTC_CUSTOM_H
#define AOTC_CUSTOM_H

#include <stddef.h>
#include <stdint.h>

#include "aotc/types.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    AOTC_CUSTOM_VERSION = 1, /* stays while structs only grow at their ends */
    AOTC_CUSTOM_MAX_RANK = 12,
    AOTC_CUSTOM_MAX_OUTPUTS = 64
};

/* The type of a dense row-major tensor. Its size is fixed. */
typedef struct aotc_custom_tensor {
    uint32_t dtype; /* an aotc_dtype */
    uint32_t rank;
    int64_t shape[AOTC_CUSTOM_MAX_RANK];
} aotc_custom_tensor;

/* As the graph spells it, such as "scales" and "(8, 16, 32)". Its size is fixed. */
typedef struct aotc_custom_attribute {
    const char *name, *value;
} aotc_custom_attribute;

/* One use of an operator in a model. */
typedef struct aotc_custom_node {
    uint32_t size; /* aotc's sizeof(aotc_custom_node) */
    uint32_t attribute_count, input_count, output_count;
    const char *name;
    const aotc_custom_attribute *attributes; /* without op_type, and hints such as lr_mult */
    const aotc_custom_tensor *inputs;
    aotc_custom_tensor *outputs;
    uint32_t on_device; /* tells `create` that forward_cuda is the one that will be called */
    uint32_t reserved;
} aotc_custom_node;

/* What one forward call works on. It lasts until that call returns. */
typedef struct aotc_custom_call aotc_custom_call;
struct aotc_custom_call {
    uint32_t size; /* aotc's sizeof(aotc_custom_call) */
    const aotc_custom_node *node;
    const void *const *inputs; /* each is aligned for its type */
    void *const *outputs;      /* these overlap nothing, and start with any contents */
    void *stream;              /* for forward_cuda: a CUstream or cudaStream_t */
    /* Open and close a profiler's span inside the operator's own, on the thread that was called.
     * The name is copied. Spans that are left open end with the call.
     * Failure: AOTC_ERR_ARGUMENT for a NULL name, or an end without a beginning. */
    aotc_status (*begin_span)(aotc_custom_call *call, const char *name);
    aotc_status (*end_span)(aotc_custom_call *call);
};

/* Zero it, set `size`, `version`, `name` and `forward`, then set what else you need.
 * A function fails by returning a status and writing `diag->message`; `diag` is never NULL.
 * None may throw or longjmp() into aotc.
 * Threads:   any thread may call them. Calls for one state never overlap, but others may. */
typedef struct aotc_custom_operator {
    uint32_t size;    /* sizeof(aotc_custom_operator) */
    uint32_t version; /* AOTC_CUSTOM_VERSION */
    const char *name; /* a Custom node's op_type, or the name of an unknown operator */
    void *context;    /* yours; it must outlive whatever is made with this operator */
    /* Bit i drops the graph's input i, such as a label: it needs no shape and is not passed. */
    uint64_t ignored_inputs;
    /* NULL, or words such as "output score", with which node "rois" gives "rois_score". */
    const char *output_names;

    /* Checks the attributes and inputs, and sets `output_count` and `outputs`, which has room for
     * AOTC_CUSTOM_MAX_OUTPUTS. They start as one output like the first input, if there is one, and
     * stay so if this is NULL. It is called when compiling, and again before `create`. */
    aotc_status (*infer)(void *context, aotc_custom_node *node, aotc_diag *diag);
    /* Makes the state of one node, in one instance, for one set of shapes. `node` lasts as long
     * as the state. If this is NULL, the state is `context`, which all nodes then share. */
    aotc_status (*create)(void *context, const aotc_custom_node *node, void **out_state,
                          aotc_diag *diag);
    /* Writes every element of the outputs. All addresses are in the host's memory. */
    aotc_status (*forward)(void *state, aotc_custom_call *call, aotc_diag *diag);
    /* If this is set, CUDA plans call it instead, with addresses on the device and its context
     * current. It queues its work on `call->stream`. Only then may `forward` be NULL. */
    aotc_status (*forward_cuda)(void *state, aotc_custom_call *call, aotc_diag *diag);
    /* Called once for each state that `create` made, when its queued work is done. May be NULL. */
    void (*destroy)(void *state);
} aotc_custom_operator;

/* A plugin is a shared library that defines this. It gives NULL for an index past the last. */
AOTC_API const aotc_custom_operator *aotc_plugin_operator(size_t index);

/* A set of operators. Compiles and instances copy what they need of it, so it need not outlive
 * the call that it is given to.
 * Threads:   any number may use it at once, but not while one adds to it. */
typedef struct aotc_registry aotc_registry;

AOTC_API AOTC_MUST_USE aotc_status aotc_registry_create(aotc_registry **out, aotc_diag *diag);

/* Accepts NULL. */
AOTC_API void aotc_registry_destroy(aotc_registry *registry);

/* Ownership: `op` and its names are copied.
 * Failure:   AOTC_ERR_ARGUMENT if `op` is incomplete, or a different operator has its name;
 *            AOTC_ERR_UNSUPPORTED if it needs a later release; AOTC_ERR_MEMORY. */
AOTC_API AOTC_MUST_USE aotc_status aotc_registry_add(aotc_registry *registry,
                                                     const aotc_custom_operator *op,
                                                     aotc_diag *diag);

/* Adds all of a plugin's operators, or none. `path` names a file, and is not searched for.
 * This runs the library's code. It stays loaded until the process ends.
 * Failure:   AOTC_ERR_LIBRARY if it cannot be loaded or is no plugin; as for aotc_registry_add().
 */
AOTC_API AOTC_MUST_USE aotc_status aotc_registry_load(aotc_registry *registry, const char *path,
                                                      aotc_diag *diag);

#ifdef __cplusplus
}
#endif

#endif
