/* Finds shapes in a PNG or JPEG of any size, prints their boxes, and draws them on a copy.
 *
 *     aotc models/ssd --pixels data=rgb-to-rgb:mean=128:scale=1/64 -o ssd.plan
 *     detect_shapes ssd.plan models/ssd/shapes.png boxes.png
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "network.h"
#include "picture.h"

/* A row of MultiBoxDetection's output. The corners are fractions of the model's input. */
typedef struct detection {
    float kind; /* -1 in a row that is unused or suppressed */
    float score;
    float left, top, right, bottom;
} detection;

enum {
    KINDS = 4,
    DETECTION_FLOATS = sizeof(detection) / sizeof(float)
};

static const char *const names[KINDS] = {"circle", "square", "triangle", "star"};
static const colour inks[KINDS] = {{190, 30, 60}, {20, 80, 170}, {0, 115, 80}, {170, 90, 0}};
static const colour white = {255, 255, 255}, mean = {128, 128, 128};

/* The model's input, and the part of it that the photo fills. */
typedef struct letterbox {
    picture input;
    rectangle place;
} letterbox;

static bool fit_into_input(const picture *photo, const network *net, letterbox *out_box)
{
    const aotc_signature *input = aotc_plan_input(net->plan, 0);
    const aotc_signature *output = aotc_plan_output(net->plan, 0);
    if (aotc_signature_dtype(input) != AOTC_UINT8 || aotc_signature_rank(input) != 4 ||
        aotc_signature_rank(output) != 3 || aotc_signature_shape(output)[2] != DETECTION_FLOATS) {
        fprintf(stderr, "%s: expected models/ssd, compiled with %s\n", net->path,
                "--pixels data=rgb-to-rgb:mean=128:scale=1/64");
        return false;
    }
    int height = (int)aotc_signature_shape(input)[1], width = (int)aotc_signature_shape(input)[2];
    double scale = fmin((double)width / photo->width, (double)height / photo->height);
    rectangle *place = &out_box->place;
    place->width = (int)fmax(1, round(scale * photo->width));
    place->height = (int)fmax(1, round(scale * photo->height));
    place->x = (width - place->width) / 2;
    place->y = (height - place->height) / 2;
    return picture_create(width, height, mean, &out_box->input) &&
           picture_paste(&out_box->input, *place, photo);
}

/* Along one axis: from a fraction of the input to a pixel of the photo. */
static int map_back(float fraction, int input_size, int start, int fitted_size, int photo_size)
{
    double within = ((double)fraction * input_size - start) / fitted_size;
    return (int)round(fmin(fmax(within, 0), 1) * photo_size);
}

static rectangle box_in_photo(detection found, const letterbox *box, const picture *photo)
{
    int width = box->input.width, height = box->input.height;
    rectangle place = box->place;
    int left = map_back(found.left, width, place.x, place.width, photo->width);
    int right = map_back(found.right, width, place.x, place.width, photo->width);
    int top = map_back(found.top, height, place.y, place.height, photo->height);
    int bottom = map_back(found.bottom, height, place.y, place.height, photo->height);
    return (rectangle){left, top, right - left, bottom - top};
}

static void draw_box(picture *photo, rectangle box, colour ink, const char *label)
{
    int zoom = 1 + (photo->width + photo->height) / 1000;
    int line = zoom + 1, margin = 2 * zoom;
    /* Thickened outward, so that the frame hides little of the shape. */
    box = (rectangle){box.x - zoom, box.y - zoom, box.width + 2 * zoom, box.height + 2 * zoom};
    picture_fill(photo, (rectangle){box.x, box.y, box.width, line}, ink);
    picture_fill(photo, (rectangle){box.x, box.y, line, box.height}, ink);
    picture_fill(photo, (rectangle){box.x, box.y + box.height - line, box.width, line}, ink);
    picture_fill(photo, (rectangle){box.x + box.width - line, box.y, line, box.height}, ink);

    rectangle tab = {box.x, box.y, zoom * text_width(label) + 2 * margin,
                     zoom * TEXT_HEIGHT + margin};
    if (tab.y >= tab.height)
        tab.y -= tab.height;
    picture_fill(photo, tab, ink);
    picture_print(photo, tab.x + margin, tab.y + margin, zoom, white, label);
}

static void report(const network *net, const letterbox *box, picture *photo)
{
    const detection *rows = (const detection *)net->output;
    for (size_t i = 0; i < net->output_count / DETECTION_FLOATS; i++) {
        int kind = (int)rows[i].kind;
        if (kind < 0 || kind >= KINDS)
            continue;
        rectangle found = box_in_photo(rows[i], box, photo);
        if (found.width <= 0 || found.height <= 0)
            continue;
        char label[32];
        snprintf(label, sizeof label, "%s %.2f", names[kind], rows[i].score);
        printf("%s from (%d, %d) to (%d, %d)\n", label, found.x, found.y, found.x + found.width,
               found.y + found.height);
        draw_box(photo, found, inks[kind], label);
    }
}

static bool detect(network *net, picture *photo)
{
    letterbox box = {0};
    bool good = fit_into_input(photo, net, &box);
    const int64_t shape[] = {1, box.input.height, box.input.width, sizeof(colour)};
    good = good && network_run(net, AOTC_UINT8, 4, shape, box.input.pixels);
    if (good)
        report(net, &box, photo);
    free(box.input.pixels);
    return good;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: detect_shapes PLAN PICTURE OUT.png\n", stderr);
        return 2;
    }
    network net;
    picture photo = {0};
    bool good = network_open(argv[1], &net) && picture_read(argv[2], &photo) &&
                detect(&net, &photo) && picture_write_png(&photo, argv[3]);
    free(photo.pixels);
    network_close(&net);
    return good ? 0 : 1;
}
