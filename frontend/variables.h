/* A model's inputs and weights, with the shapes and types that the caller's options give them. */
#ifndef AOTC_FRONTEND_VARIABLES_H
#define AOTC_FRONTEND_VARIABLES_H

#include "frontend/model.h"

typedef struct aotc_variable {
    uint32_t node; /* as its frontend numbers them */
    const char *name;
    aotc_variable_role role;
    const aotc_param *stored;               /* of a weight */
    const aotc_param *stored_batch;         /* of an input that was saved with the weights */
    bool may_be_batch;                      /* it has a stored value, but is used as data is */
    bool is_listed;                         /* the shapes file gives its shape */
    const aotc_input_spec *given;           /* of an input that the caller names */
    const struct aotc_pixel_format *pixels; /* of an input that arrives as pixels */
    const aotc_input_spec *picture;         /* those pixels, if they are resized or cropped */
    /* Of an input: the caller's, else the shapes file's, else the graph's, which may be partial. */
    aotc_shape shape;
    aotc_axis_names names;              /* of the open axes of that */
    const aotc_constant_spec *constant; /* of an input that the caller fixes */
    aotc_shape declared_shape;
    bool is_shape_binding; /* the model takes no other extents than those that it declares */
    bool has_declared_dtype;
    aotc_dtype declared_dtype;
    int64_t csr_capacity, table_capacity; /* of a csr input and of a mutable weight; else 0 */
} aotc_variable;

typedef AOTC_LIST(aotc_variable) aotc_variables;

/* Which of the inputs whose type is open take that of the weights. */
typedef enum aotc_typing {
    AOTC_TYPING_AS_STATED,
    AOTC_TYPING_FLOATS_AS_WEIGHTS,
    AOTC_TYPING_ALL_AS_WEIGHTS
} aotc_typing;

/* Whether the rank and every extent are known. */
bool aotc_shape_is_whole(const aotc_shape *shape);
/* The float type that most stored elements have. */
aotc_dtype aotc_prevailing_dtype(const aotc_variables *variables);
aotc_dtype aotc_choose_input_dtype(const aotc_variable *input, aotc_typing how,
                                   aotc_dtype weight_dtype);
/* Fails, with the inputs that there are and the names most like this one. */
aotc_status aotc_refuse_unknown_input(const aotc_variables *variables, const char *name,
                                      aotc_diag *diag);

#endif
