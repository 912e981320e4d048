#include "picture.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <stb_easy_font.h>
#include <stb_image.h>
#include <stb_image_write.h>
#if __has_include(<stb_image_resize2.h>)
#include <stb_image_resize2.h>
#define stbir_resize_uint8 stbir_resize_uint8_linear
#else
#include <stb_image_resize.h>
#endif

enum {
    CHANNELS = sizeof(colour),
    MOST_STROKES = 512
};

bool picture_create(int width, int height, colour background, picture *out_picture)
{
    *out_picture = (picture){width, height, calloc((size_t)width * (size_t)height, CHANNELS)};
    if (!out_picture->pixels) {
        fprintf(stderr, "there is no memory for a picture of %d by %d\n", width, height);
        return false;
    }
    picture_fill(out_picture, (rectangle){0, 0, width, height}, background);
    return true;
}

bool picture_read(const char *path, picture *out_picture)
{
    out_picture->pixels =
        (colour *)stbi_load(path, &out_picture->width, &out_picture->height, NULL, CHANNELS);
    if (!out_picture->pixels)
        fprintf(stderr, "cannot read %s as a PNG or JPEG: %s\n", path, stbi_failure_reason());
    return out_picture->pixels;
}

static void append_to_file(void *file, void *bytes, int size)
{
    fwrite(bytes, 1, (size_t)size, file);
}

/* stbi_write_png() would not notice a full disk. */
bool picture_write_png(const picture *source, const char *path)
{
    FILE *file = fopen(path, "wb");
    bool good = file &&
                stbi_write_png_to_func(append_to_file, file, source->width, source->height,
                                       CHANNELS, source->pixels, 0) &&
                !ferror(file);
    if (file && fclose(file) != 0)
        good = false;
    if (!good)
        fprintf(stderr, "cannot write %s: %s\n", path, strerror(errno));
    return good;
}

static colour *pixel_at(const picture *canvas, int x, int y)
{
    return &canvas->pixels[(size_t)y * (size_t)canvas->width + (size_t)x];
}

bool picture_paste(picture *canvas, rectangle place, const picture *source)
{
    if (stbir_resize_uint8((const uint8_t *)source->pixels, source->width, source->height, 0,
                           (uint8_t *)pixel_at(canvas, place.x, place.y), place.width, place.height,
                           canvas->width * CHANNELS, CHANNELS))
        return true;
    fprintf(stderr, "cannot scale a picture of %d by %d\n", source->width, source->height);
    return false;
}

void picture_fill(picture *canvas, rectangle area, colour ink)
{
    for (int y = area.y < 0 ? 0 : area.y; y < area.y + area.height && y < canvas->height; y++) {
        for (int x = area.x < 0 ? 0 : area.x; x < area.x + area.width && x < canvas->width; x++)
            *pixel_at(canvas, x, y) = ink;
    }
}

/* The font's strokes are upright rectangles, of which corners 0 and 2 are opposite. */
void picture_print(picture *canvas, int x, int y, int zoom, colour ink, const char *text)
{
    struct corner {
        float x, y, z;
        uint8_t rgba[4];
    } strokes[MOST_STROKES][4];
    int count = stb_easy_font_print(0, 0, (char *)text, NULL, strokes, sizeof strokes);
    for (int i = 0; i < count; i++) {
        struct corner from = strokes[i][0], to = strokes[i][2];
        rectangle stroke = {x + zoom * (int)from.x, y + zoom * (int)from.y,
                            zoom * (int)(to.x - from.x), zoom * (int)(to.y - from.y)};
        picture_fill(canvas, stroke, ink);
    }
}

int text_width(const char *text)
{
    return stb_easy_font_width((char *)text);
}
