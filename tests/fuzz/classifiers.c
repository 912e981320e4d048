/* The targets that read what goes with a classifier: pictures and labels. */
#include <string.h>

#include "io/image.h"
#include "io/labels.h"
#include "tests/fuzz/targets.h"

enum {
    MOST_PIXELS = 1 << 16
};

aotc_status fuzz_picture(aotc_bytes input, aotc_arena *arena, aotc_diag *diag)
{
    static const char *const orders[] = {"rgb", "bgra", "gray"};
    aotc_picture picture;
    AOTC_TRY(aotc_picture_decode(input, MOST_PIXELS, arena, &picture, diag));
    for (size_t i = 0; i < AOTC_COUNT(orders); i++) {
        aotc_tensor pixels;
        fuzz_expect(aotc_picture_as_pixels(&picture, orders[i], "data", arena, &pixels, diag),
                    "a picture can have any order", diag);
        fuzz_touch(pixels.data, aotc_tensor_bytes(&pixels));
    }
    return AOTC_OK;
}

aotc_status fuzz_labels(aotc_bytes input, aotc_arena *arena, aotc_diag *diag)
{
    aotc_labels labels;
    AOTC_TRY(aotc_labels_parse(input, arena, &labels, diag));
    for (size_t i = 0; i < labels.count; i++)
        fuzz_touch(labels.items[i], strlen(labels.items[i]) + 1);
    return AOTC_OK;
}
