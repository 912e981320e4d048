/* Inputs that arrive as uint8 pixels, and the nodes that make a model's tensor of them. */
#ifndef AOTC_FRONTEND_PIXELS_H
#define AOTC_FRONTEND_PIXELS_H

#include "frontend/variables.h"

/* Applies options->pixels to the variables. From then on, the shape and type of such an input are
 * those of the tensor that the model gets, and the shape is whole. */
aotc_status aotc_declare_pixels(const aotc_import_options *options, aotc_variables *variables,
                                aotc_arena *arena, aotc_diag *diag);
/* Whether it is one of the extents that resized pixels get where the caller gives them no shape. */
bool aotc_is_picture_side(const aotc_import_options *options, const char *name);
/* Adds a value for the pixels, and gives the tensor of `dtype` that is computed from them.
 * Its node belongs to the layer that `graph` has entered. */
aotc_value_id aotc_add_pixels(aotc_graph *graph, const aotc_import_options *options,
                              const aotc_variable *input, aotc_dtype dtype, aotc_arena *scratch);
/* From the result of aotc_add_pixels() to the pixels. */
aotc_value_id aotc_pixels_behind(const aotc_graph *graph, aotc_value_id tensor);
/* Appends what the model is given, to a message that says why something does not fit. */
void aotc_advise_on_pixels(const aotc_variable *input, aotc_diag *diag);

#endif
