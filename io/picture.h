/* A decoded picture, and how large one may be. */
#ifndef AOTC_IO_PICTURE_H
#define AOTC_IO_PICTURE_H

#include <stdint.h>

enum {
    AOTC_MOST_PICTURE_PIXELS = 1 << 27, /* more than a camera's 108 million */
    AOTC_LONGEST_PICTURE_SIDE = 65535,
    AOTC_GREY_BYTES = 1,
    AOTC_RGB_BYTES = 3
};

/* Rows from the top, without gaps. A pixel is one byte of grey, or red, green and blue. */
typedef struct aotc_picture {
    int64_t height, width;
    int channels;
    unsigned char *bytes;
} aotc_picture;

#endif
