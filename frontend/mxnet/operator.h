/* All that an MXNet operator's table row and lowering function need. */
#ifndef AOTC_FRONTEND_MXNET_OPERATOR_H
#define AOTC_FRONTEND_MXNET_OPERATOR_H

#include <inttypes.h>

#include "base/checked.h"
#include "ir/builder.h"
#include "ir/guards.h"
#include "ir/views.h"

typedef enum aotc_attr_kind {
    AOTC_ATTR_INT,
    AOTC_ATTR_FLOAT,
    AOTC_ATTR_BOOL,
    AOTC_ATTR_CHOICE,
    AOTC_ATTR_INTS,   /* a tuple; an item may be None */
    AOTC_ATTR_FLOATS, /* a tuple */
    AOTC_ATTR_DTYPE,
    AOTC_ATTR_TEXT,
    AOTC_ATTR_IGNORED /* cannot change an inference result, such as `workspace` */
} aotc_attr_kind;

/* `fallback` is spelt as in a graph. AOTC_REQUIRED means that there is none. "None" makes the
 * attribute optional; only then, or as a listed choice, is the value "None" accepted. */
typedef struct aotc_attr_spec {
    const char *name;
    aotc_attr_kind kind;
    const char *fallback;
    const char *choices; /* "max|avg|sum" */
} aotc_attr_spec;

#define AOTC_REQUIRED NULL
/* clang-format off */
#define INT_ATTR(name, fallback) {name, AOTC_ATTR_INT, fallback}
#define INT_OR_NONE_ATTR(name, fallback) {name, AOTC_ATTR_INT, fallback, "None"}
#define FLOAT_ATTR(name, fallback) {name, AOTC_ATTR_FLOAT, fallback}
#define BOOL_ATTR(name, fallback) {name, AOTC_ATTR_BOOL, fallback}
#define CHOICE_ATTR(name, fallback, choices) {name, AOTC_ATTR_CHOICE, fallback, choices}
#define INTS_ATTR(name, fallback) {name, AOTC_ATTR_INTS, fallback}
#define FLOATS_ATTR(name, fallback) {name, AOTC_ATTR_FLOATS, fallback}
#define DTYPE_ATTR(name, fallback) {name, AOTC_ATTR_DTYPE, fallback}
#define TEXT_ATTR(name, fallback) {name, AOTC_ATTR_TEXT, fallback}
#define IGNORED_ATTR(name) {name, AOTC_ATTR_IGNORED, "None"}
#define ATTRS(...) (const aotc_attr_spec[]){__VA_ARGS__, {0}}
/* clang-format on */

/* A node's attributes, already checked against its operator's row. */
typedef struct aotc_attrs aotc_attrs;
typedef struct aotc_lowering aotc_lowering;
typedef struct aotc_inference aotc_inference;

typedef struct aotc_operator {
    const char *name;
    const char *aliases; /* separated by spaces */
    /* MXNet's input names, separated by spaces. "name?" may be absent, and lowering checks that
     * against the attributes; "name*" is any number. "$name" is a learnt parameter, so a variable
     * there without a stored value is a missing weight. "!name" cannot affect inference, such as
     * a label: it is pruned, and aotc_input() must not be called for it. */
    const char *inputs;
    const char *outputs; /* names, as in NODE_name, where they are not "output" or "outputN" */
    const aotc_attr_spec *attrs; /* any other attribute is an error */
    bool ignores_unknown_attrs;  /* as MXNet does for an operator that declares no parameters */
    bool is_inlined;             /* see aotc_inline_fused_nodes() */
    const struct aotc_operator *if_quantized; /* the row of a fused node that says so */
    /* Checks the inputs, whose shapes are all known, appends IR and sets the visible outputs. */
    aotc_status (*lower)(aotc_lowering *l);
    /* Optional. Refuses attributes that are well spelt, but that aotc cannot compile. */
    aotc_status (*check)(const aotc_attrs *attrs, aotc_diag *diag);
    /* `lower` is written on extents, and calls aotc_expect_fixed() for any axis that it cannot take
     * open. Other rows never see an open axis. */
    bool takes_open;
    /* Optional. Relates partly known shapes, so that the batch size reaches a start state. */
    void (*infer)(aotc_inference *s);
    /* For a lowering function that serves several rows. */
    int variant;
    aotc_expr (*unary)(aotc_expr x);
    aotc_expr (*binary)(aotc_expr a, aotc_expr b);
    const char *refusal; /* in place of `lower`: why the operator cannot be compiled */
    const char *note;    /* for `aotc ops`: limits, and any difference from MXNet */
} aotc_operator;

const aotc_operator *aotc_attrs_operator(const aotc_attrs *attrs);

/* A family is an array of rows that ends with a zeroed one; these lists end with NULL. */
extern const aotc_operator *const aotc_tensor_families[];
extern const aotc_operator *const aotc_layer_families[];
extern const aotc_operator *const aotc_detection_families[];
extern const aotc_operator *const aotc_algorithm_families[];
extern const aotc_operator *const aotc_export_families[];
extern const aotc_operator *const aotc_random_families[];
extern const aotc_operator *const aotc_quantized_families[];
extern const aotc_operator *const aotc_numpy_families[];

#define AOTC_NO_INT INT64_MIN /* None, inside a tuple */

typedef struct aotc_ints {
    int count;
    const int64_t *items;
} aotc_ints;

typedef struct aotc_floats {
    int count;
    const double *items;
} aotc_floats;

/* False where the value is None, given or by default. Such a value reads as zero or empty. */
bool aotc_attr_is_set(const aotc_attrs *attrs, const char *name);
/* Whether the graph spells the attribute out. */
bool aotc_attr_is_given(const aotc_attrs *attrs, const char *name);
int64_t aotc_attr_int(const aotc_attrs *attrs, const char *name);
double aotc_attr_float(const aotc_attrs *attrs, const char *name);
bool aotc_attr_bool(const aotc_attrs *attrs, const char *name);
aotc_ints aotc_attr_ints(const aotc_attrs *attrs, const char *name);
aotc_floats aotc_attr_floats(const aotc_attrs *attrs, const char *name);
aotc_dtype aotc_attr_dtype(const aotc_attrs *attrs, const char *name);
const char *aotc_attr_text(const aotc_attrs *attrs, const char *name);
bool aotc_attr_is(const aotc_attrs *attrs, const char *name, const char *choice);

enum {
    AOTC_MXNET_2 = 20000 /* as an `mxnet_version` */
};

struct aotc_lowering {
    const aotc_operator *op;
    const aotc_attrs *attrs;
    aotc_graph *graph;
    aotc_arena *scratch; /* released after each node */
    aotc_diag *diag;
    int input_count; /* fits the row's `inputs` */
    int subgraph_count;
    int mxnet_version; /* that wrote the graph: 10901 is 1.9.1 */
    bool numpy_shapes; /* rank 0 and extent 0 are real */
    /* For a node without inputs whose row has `infer`: its output's shape, once that is whole. */
    aotc_shape inferred_shape;
    struct aotc_import_site *site;
    /* Where a quantized node borrows a plain operator: its inputs, and where its result goes. */
    const aotc_value_id *lent_inputs;
    aotc_value_id *lent_output;
};

aotc_value_id aotc_input(const aotc_lowering *l, int input);
aotc_shape aotc_input_shape(const aotc_lowering *l, int input);
aotc_extent aotc_input_axis(const aotc_lowering *l, int input, int axis);
aotc_dtype aotc_input_dtype(const aotc_lowering *l, int input);
/* Returns the graph's status, so that it can end a lowering function. */
aotc_status aotc_set_output(aotc_lowering *l, int output, aotc_value_id value);

static inline aotc_builder *aotc_begin(const aotc_lowering *l, const aotc_shape *shape)
{
    return aotc_builder_create(l->graph, l->scratch, shape);
}

/* The importer puts the file, the node and the operator before each of these messages. */
#define aotc_reject(l, ...) aotc_fail((l)->diag, AOTC_ERR_MODEL, __VA_ARGS__)
#define aotc_unsupported(l, ...) aotc_fail((l)->diag, AOTC_ERR_UNSUPPORTED, __VA_ARGS__)
#define AOTC_REQUIRE(l, condition, ...)                                                            \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return aotc_reject(l, __VA_ARGS__);                                                    \
    } while (0)

/* These name the input, and the variable or node behind it. */
aotc_status aotc_expect_shape(aotc_lowering *l, int input, const aotc_shape *shape);
/* Refuses an open extent on any of axes `first` to `end` - 1, so that `dims` has their sizes. */
aotc_status aotc_expect_fixed(aotc_lowering *l, int input, int first, int end);
/* Keeps those axes from being empty, where they are open. */
aotc_status aotc_expect_filled(aotc_lowering *l, int input, int first, int end);
aotc_status aotc_expect_rank(aotc_lowering *l, int input, int least, int most);
aotc_status aotc_expect_dtype(aotc_lowering *l, int input, aotc_dtype dtype);
aotc_status aotc_expect_float(aotc_lowering *l, int input);
aotc_status aotc_expect_input_count(aotc_lowering *l, int count);
/* Counts a negative axis from the end, and rejects one outside the rank. */
aotc_status aotc_resolve_axis(aotc_lowering *l, int64_t axis, int rank, int *out_axis);
/* Rejects a shape that no value could have. */
aotc_status aotc_make_shape(aotc_lowering *l, aotc_ints dims, aotc_shape *out_shape);

/* The number of variables of one of the node's subgraphs. */
int aotc_subgraph_input_count(const aotc_lowering *l, int subgraph);
/* Lowers that subgraph into `graph`. `inputs` are values of `graph`, in MXNet's order of the
 * subgraph's variables. The list of outputs lives in the lowering's scratch. */
aotc_status aotc_lower_subgraph(aotc_lowering *l, int subgraph, aotc_graph *graph,
                                const aotc_value_id *inputs, aotc_value_id **out_outputs,
                                int *out_output_count);

#define AOTC_UNKNOWN (-1) /* a rank or an extent, during inference */

struct aotc_inference {
    const aotc_operator *op;
    const aotc_attrs *attrs;
    bool numpy_shapes;
    int input_count, output_count; /* of the outputs, as far as the last one that is used */
    aotc_shape **inputs, **outputs;
    struct aotc_import_site *site;
};

/* Each side learns what the other knows. A contradiction is left for lowering to report. */
void aotc_unify_shapes(aotc_shape *a, aotc_shape *b);
void aotc_unify_axes(aotc_shape *a, int axis_of_a, aotc_shape *b, int axis_of_b);
/* The axis takes the extent, unless it is known. */
void aotc_learn_axis(aotc_shape *shape, int axis, aotc_extent extent);
/* Gives a shape of unknown rank this one, and says whether it has this rank now. */
bool aotc_unify_rank(aotc_shape *shape, int rank);
/* All inputs and the first output are alike. */
void aotc_infer_same_shape(aotc_inference *s);
/* The first input and the first output are alike. */
void aotc_infer_like_data(aotc_inference *s);
/* Fails the import. */
void aotc_infer_out_of_memory(aotc_inference *s);
/* Adds what one of the node's subgraphs says to the shapes of its variables, in MXNet's order, and
 * of its outputs. Does nothing if there is no such subgraph or a count is wrong. */
void aotc_infer_subgraph(aotc_inference *s, int subgraph, aotc_shape **inputs, int input_count,
                         aotc_shape **outputs, int output_count);

#endif
