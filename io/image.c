/* Picks a picture's decoder, keeps it to the limits, and turns the result upright. */
#include "io/image.h"

#include <inttypes.h>
#include <libexif/exif-data.h>
#include <string.h>

#include "io/image_decoder.h"

typedef struct picture_format {
    const char *name;
    size_t offset;
    const char *mark;
    size_t mark_bytes;
    aotc_status (*decode)(aotc_decoding *d); /* NULL for one that is only named */
} picture_format;

#define MARK(at, text) .offset = (at), .mark = (text), .mark_bytes = sizeof(text) - 1

static const picture_format formats[] = {
    {"JPEG", MARK(0, "\xff\xd8\xff"), .decode = aotc_decode_jpeg},
    {"PNG", MARK(0, "\x89PNG"), .decode = aotc_decode_png},
    {"WebP", MARK(8, "WEBPVP8")},
    {"HEIC", MARK(4, "ftyphei")},
    {"HEIC", MARK(4, "ftyphev")},
    {"HEIF", MARK(4, "ftypmif1")},
    {"HEIF", MARK(4, "ftypmsf1")},
    {"AVIF", MARK(4, "ftypavi")},
    {"GIF", MARK(0, "GIF87a")},
    {"GIF", MARK(0, "GIF89a")},
    {"TIFF", MARK(0, "II*\0")},
    {"TIFF", MARK(0, "MM\0*")},
    {"JPEG XL", MARK(0, "\xff\x0a")},
    {"JPEG XL", MARK(0, "\0\0\0\x0cJXL ")},
    {"JPEG 2000", MARK(0, "\0\0\0\x0cjP  ")},
    {"JPEG 2000", MARK(0, "\xff\x4f\xff\x51")},
    {"BMP", MARK(0, "BM")},
    {"Netpbm", MARK(0, "P5\n")},
    {"Netpbm", MARK(0, "P6\n")},
};

static const picture_format *format_of(aotc_bytes file)
{
    for (const picture_format *format = formats; format < formats + AOTC_COUNT(formats); format++) {
        if (file.size >= format->offset + format->mark_bytes &&
            memcmp((const char *)file.data + format->offset, format->mark, format->mark_bytes) == 0)
            return format;
    }
    return NULL;
}

bool aotc_is_picture(aotc_bytes file)
{
    return format_of(file);
}

aotc_status aotc_reserve_picture(aotc_decoding *d, int64_t height, int64_t width, int channels)
{
    if (height > AOTC_LONGEST_PICTURE_SIDE || width > AOTC_LONGEST_PICTURE_SIDE ||
        height * width > d->most_pixels)
        return aotc_fail(d->diag, AOTC_ERR_LIMIT,
                         "the picture is %" PRId64 " wide and %" PRId64 " high, and the limit is "
                         "%" PRId64 " pixels, with %d on a side; scale it down",
                         width, height, d->most_pixels, AOTC_LONGEST_PICTURE_SIDE);
    d->picture = (aotc_picture){
        .height = height,
        .width = width,
        .channels = channels,
        .bytes = aotc_arena_zeroed(d->arena, (size_t)(height * width), (size_t)channels)};
    return d->picture.bytes ? AOTC_OK : aotc_out_of_memory(d->diag);
}

aotc_status aotc_refuse_cut_picture(const aotc_decoding *d, const char *format)
{
    return aotc_fail(d->diag, AOTC_ERR_FORMAT,
                     "the %s file is truncated, at %zu bytes; download or copy it again", format,
                     d->file.size);
}

aotc_status aotc_read_orientation(aotc_decoding *d, aotc_bytes exif)
{
    size_t size = exif.size < AOTC_MOST_EXIF_BYTES ? exif.size : AOTC_MOST_EXIF_BYTES;
    unsigned char *marked = aotc_arena_zeroed(d->arena, sizeof AOTC_EXIF_MARK + size, 1);
    ExifData *data = marked ? exif_data_new() : NULL;
    if (!data)
        return aotc_out_of_memory(d->diag);
    memcpy(marked, AOTC_EXIF_MARK, sizeof AOTC_EXIF_MARK);
    memcpy(marked + sizeof AOTC_EXIF_MARK, exif.data, size);
    exif_data_unset_option(data, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    exif_data_load_data(data, marked, (unsigned)(sizeof AOTC_EXIF_MARK + size));
    /* Only the first directory counts: the second is the thumbnail's. */
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    ExifByteOrder order = exif_data_get_byte_order(data);
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort))
        d->orientation = exif_get_short(entry->data, order);
    else if (entry && entry->format == EXIF_FORMAT_LONG && entry->size >= sizeof(ExifLong))
        d->orientation = (ExifShort)exif_get_long(entry->data, order);
    exif_data_unref(data);
    return AOTC_OK;
}

/* How to read the stored picture to get the upright one. */
typedef struct turn {
    bool from_right, from_bottom, by_columns;
} turn;

static const turn turns[] = {
    [2] = {.from_right = true},
    [3] = {.from_right = true, .from_bottom = true},
    [4] = {.from_bottom = true},
    [5] = {.by_columns = true},
    [6] = {.from_bottom = true, .by_columns = true},
    [7] = {.from_right = true, .from_bottom = true, .by_columns = true},
    [8] = {.from_right = true, .by_columns = true},
};

static aotc_status turn_upright(aotc_decoding *d)
{
    if (d->orientation <= 1 || d->orientation >= (int)AOTC_COUNT(turns))
        return AOTC_OK;
    turn how = turns[d->orientation];
    aotc_picture stored = d->picture;
    AOTC_TRY(aotc_reserve_picture(d, how.by_columns ? stored.width : stored.height,
                                  how.by_columns ? stored.height : stored.width, stored.channels));
    int64_t pixel = stored.channels, row = stored.width * pixel;
    int64_t across = how.from_right ? -pixel : pixel, down = how.from_bottom ? -row : row;
    int64_t x_step = how.by_columns ? down : across, y_step = how.by_columns ? across : down;
    const unsigned char *corner = stored.bytes + (how.from_right ? row - pixel : 0) +
                                  (how.from_bottom ? (stored.height - 1) * row : 0);
    unsigned char *to = d->picture.bytes;
    for (int64_t y = 0; y < d->picture.height; y++) {
        for (int64_t x = 0; x < d->picture.width; x++) {
            for (int64_t c = 0; c < pixel; c++)
                *to++ = corner[y * y_step + x * x_step + c];
        }
    }
    return AOTC_OK;
}

aotc_status aotc_picture_decode(aotc_bytes file, int64_t most_pixels, aotc_arena *arena,
                                aotc_picture *out_picture, aotc_diag *diag)
{
    *out_picture = (aotc_picture){0};
    const picture_format *format = format_of(file);
    if (!format)
        return aotc_fail(diag, AOTC_ERR_FORMAT, "this is %s, not a JPEG or PNG picture",
                         file.size > 0 ? "something else" : "an empty file");
    if (!format->decode)
        return aotc_fail(diag, AOTC_ERR_UNSUPPORTED,
                         "this picture is %s, and only JPEG and PNG are read; convert it to one of "
                         "those",
                         format->name);
    aotc_decoding d = {.file = file, .most_pixels = most_pixels, .arena = arena, .diag = diag};
    AOTC_TRY(format->decode(&d));
    AOTC_TRY(turn_upright(&d));
    *out_picture = d.picture;
    return AOTC_OK;
}
