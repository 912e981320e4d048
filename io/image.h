/* Users' pictures: JPEG and PNG files, and the way from them to a plan's input. These need neither
 * the compiler nor the rest of io/. */
#ifndef AOTC_IO_IMAGE_H
#define AOTC_IO_IMAGE_H

#include "aotc/runtime.h"
#include "base/file.h"
#include "io/picture.h"
#include "ir/tensor.h"

/* Whether the file starts as a picture does, also in a format that decoding refuses by name. */
bool aotc_is_picture(aotc_bytes file);

/* Gives the picture upright, as its EXIF data says. As in Pillow and OpenCV, alpha is dropped, a
 * 16-bit sample keeps its high byte, and no colour profile or gamma is applied.
 * Failure: AOTC_ERR_LIMIT, from the header alone; AOTC_ERR_UNSUPPORTED for another format;
 *          AOTC_ERR_FORMAT, also if only part of the picture is lost; AOTC_ERR_MEMORY. */
aotc_status aotc_picture_decode(aotc_bytes file, int64_t most_pixels, aotc_arena *arena,
                                aotc_picture *out_picture, aotc_diag *diag);

/* Gives uint8 of shape (1, H, W, C), which may share the picture's bytes. `order` is one that
 * --pixels names. It is NULL for an input that is not pixels, which no picture can be: nothing says
 * how the model wants its colours ordered and scaled. That is AOTC_ERR_ARGUMENT. */
aotc_status aotc_picture_as_pixels(const aotc_picture *picture, const char *order,
                                   const char *input_name, aotc_arena *arena,
                                   aotc_tensor *out_tensor, aotc_diag *diag);

/* The same for an input of a plan, which must also take the picture's size. */
aotc_status aotc_picture_as_input(const aotc_picture *picture, const aotc_plan *plan, size_t input,
                                  aotc_arena *arena, aotc_tensor *out_tensor, aotc_diag *diag);

#endif
