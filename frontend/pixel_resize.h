/* Resizes and crops pixels as Pillow and OpenCV do, from a size that may be open. */
#ifndef AOTC_FRONTEND_PIXEL_RESIZE_H
#define AOTC_FRONTEND_PIXEL_RESIZE_H

#include "frontend/pixel_format.h"
#include "ir/ops/ops.h"

/* `pixels` is uint8 of shape (N, H, W, C). The result has the format's last height and width, and
 * is from 0 to 255: float32, not rounded, if it was resized. */
aotc_value_id aotc_add_resized_pixels(aotc_ops ops, aotc_value_id pixels,
                                      const aotc_pixel_format *format);

#endif
