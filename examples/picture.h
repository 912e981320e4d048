/* RGB pictures for the examples, on top of stb. */
#ifndef EXAMPLES_PICTURE_H
#define EXAMPLES_PICTURE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct colour {
    uint8_t red, green, blue;
} colour;

/* Row by row from the top, without gaps: what a plan with --pixels NAME=rgb-to-... takes. */
typedef struct picture {
    int width, height;
    colour *pixels;
} picture;

typedef struct rectangle {
    int x, y, width, height;
} rectangle;

/* Those that can fail print why. Free a picture's pixels with free(). */
bool picture_create(int width, int height, colour background, picture *out_picture);
bool picture_read(const char *path, picture *out_picture);
bool picture_write_png(const picture *source, const char *path);
/* Scales all of `source` to `place`, which lies within the canvas. */
bool picture_paste(picture *canvas, rectangle place, const picture *source);

/* These leave out what is off the canvas. */
void picture_fill(picture *canvas, rectangle area, colour ink);
void picture_print(picture *canvas, int x, int y, int zoom, colour ink, const char *text);

enum {
    TEXT_HEIGHT = 9
};

/* At a zoom of 1, like TEXT_HEIGHT. */
int text_width(const char *text);

#endif
