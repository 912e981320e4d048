/* A plan's inputs and outputs, as requests name and shape them. */
#ifndef AOTC_SERVE_FORMATS_PORTS_H
#define AOTC_SERVE_FORMATS_PORTS_H

#include "serve/formats/inference.h"

enum {
    AOTC_ANY_EXTENT = -1
};

/* The inputs, or the outputs. */
typedef struct aotc_ports {
    const aotc_plan *plan;
    const char *kind;
    size_t count;
    const aotc_signature *(*in_set)(const aotc_plan *plan, size_t set, size_t index);
} aotc_ports;

/* The one that the plan was given, or "1", as the protocols need one. */
const char *aotc_served_version(const aotc_plan *plan);

aotc_ports aotc_inputs_of(const aotc_plan *plan);
aotc_ports aotc_outputs_of(const aotc_plan *plan);

/* Appends "'a', 'b'" to the message. */
void aotc_ports_list(const aotc_ports *ports, aotc_diag *diag);
/* Fails with a list of the names that there are. */
aotc_status aotc_ports_find(const aotc_ports *ports, const char *name, size_t *out_index,
                            aotc_diag *diag);
/* With AOTC_ANY_EXTENT along each axis that can have more than one. */
aotc_shape aotc_ports_shape(const aotc_ports *ports, size_t index);

/* Finds an input that has no values yet. */
aotc_status aotc_find_unset_input(const aotc_inference *inference, const char *name,
                                  size_t *out_index, aotc_diag *diag);
/* Asks for every output, unless some are already wanted. */
aotc_status aotc_want_all_outputs(aotc_inference *inference, bool is_binary, aotc_diag *diag);

/* Its type and shape, without data. */
aotc_tensor aotc_tensor_like(const aotc_signature *signature);
/* The bytes that it would take if each empty axis had one position. Loops may run that long. */
uint64_t aotc_tensor_reach(const aotc_tensor *tensor);

#endif
