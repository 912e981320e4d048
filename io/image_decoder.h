/* What io/image.c and the decoder of each format share. */
#ifndef AOTC_IO_IMAGE_DECODER_H
#define AOTC_IO_IMAGE_DECODER_H

#include "base/file.h"
#include "io/picture.h"

enum {
    AOTC_MOST_EXIF_BYTES = 0xffff /* what a JPEG segment holds, and libexif reads */
};

typedef struct aotc_decoding {
    aotc_bytes file;
    int64_t most_pixels;
    aotc_arena *arena;
    aotc_diag *diag;
    aotc_picture picture; /* as it is stored */
    int orientation;      /* as EXIF numbers them; 0 where the file does not say */
} aotc_decoding;

/* Refuses a size past the limits, and else gives the picture its memory. */
aotc_status aotc_reserve_picture(aotc_decoding *d, int64_t height, int64_t width, int channels);
/* Takes the orientation from EXIF data that starts with its TIFF header. */
aotc_status aotc_read_orientation(aotc_decoding *d, aotc_bytes exif);
/* `format` is its name, as in "PNG". */
aotc_status aotc_refuse_cut_picture(const aotc_decoding *d, const char *format);

aotc_status aotc_decode_jpeg(aotc_decoding *d);
aotc_status aotc_decode_png(aotc_decoding *d);

/* What stands before EXIF's TIFF header in a JPEG file. Its NUL counts. */
#define AOTC_EXIF_MARK "Exif\0"

#endif
