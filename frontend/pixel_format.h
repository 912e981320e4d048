/* What --pixels says: NAME=bgr-to-rgb:resize=256:crop=224:mean=123.68,116.28,103.53:scale=1/58 */
#ifndef AOTC_FRONTEND_PIXEL_FORMAT_H
#define AOTC_FRONTEND_PIXEL_FORMAT_H

#include <stdint.h>

#include "base/words.h"

enum {
    AOTC_MAX_COLOURS = 3,
    AOTC_PICTURE_SIDES = 2 /* the height, and the width */
};

typedef struct aotc_pixel_filter {
    const char *name;
    int radius; /* 1 for a linear one, and 2 for a cubic */
    double cubic_slope;
    bool antialiases;    /* it widens as the picture shrinks */
    bool repeats_edge;   /* and else taps beyond the edge count for nothing */
    bool clamps_between; /* to 0..255, after the pass along the rows */
} aotc_pixel_filter;

/* The model's channel c is (colour - mean[c]) * scale[c]. */
typedef struct aotc_pixel_format {
    aotc_word name;
    const char *order; /* of the pixels */
    int pixel_bytes, channels;
    /* Zero where there is no such stage, but pixels that are resized always have a crop. */
    int64_t resized[AOTC_PICTURE_SIDES], cropped[AOTC_PICTURE_SIDES];
    bool keeps_ratio; /* so `resized` is the shorter side */
    const aotc_pixel_filter *filter;
    double mean[AOTC_MAX_COLOURS], scale[AOTC_MAX_COLOURS];
    bool swaps_colours;
    bool channels_last; /* in the model */
} aotc_pixel_format;

/* The name points into `text`. A misspelling is AOTC_ERR_ARGUMENT. */
aotc_status aotc_pixel_format_parse(const char *text, aotc_pixel_format *out_format,
                                    aotc_diag *diag);
/* The order of that input's pixels, or NULL if none of these formats is for it. */
const char *aotc_pixel_order_of(const char *const *texts, size_t count, const char *input);

#endif
