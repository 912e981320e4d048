/* PNG files, through libpng. */
#include <ctype.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "io/image_decoder.h"

/* Before PNG had a chunk for EXIF data, ImageMagick and Exiv2 put it into a text of this name:
 * "\nexif\n", its size, "\n", and lines of hexadecimal digits. */
#define EXIF_KEYWORD "Raw profile type exif"

enum {
    MOST_EXIF_TEXT_BYTES = 3 * AOTC_MOST_EXIF_BYTES,
    EXIF_TEXT_HEAD_LINES = 3,
    HEXADECIMAL = 16
};

typedef struct png_job {
    png_structp reader;
    png_infop facts;
    aotc_decoding *d;
    size_t taken;    /* of the file's bytes */
    char *exif_text; /* NULL until one is met */
    aotc_status status;
} png_job;

static void on_error(png_structp reader, png_const_charp reason)
{
    png_job *job = png_get_error_ptr(reader);
    if (job->status == AOTC_OK)
        job->status =
            aotc_fail(job->d->diag, AOTC_ERR_FORMAT, "the PNG file cannot be read: %s", reason);
    png_longjmp(reader, 1);
}

/* Warnings are about chunks that hold no pixels. */
static void on_warning(png_structp reader, png_const_charp reason)
{
    (void)reader;
    (void)reason;
}

static void take_bytes(png_structp reader, png_bytep out_bytes, size_t count)
{
    png_job *job = png_get_io_ptr(reader);
    if (count > job->d->file.size - job->taken) {
        job->status = aotc_refuse_cut_picture(job->d, "PNG");
        png_longjmp(reader, 1);
    }
    memcpy(out_bytes, (const char *)job->d->file.data + job->taken, count);
    job->taken += count;
}

/* Returns 1, for a chunk that is dealt with. A text that is too long gives its start. */
static int on_chunk(png_structp reader, png_unknown_chunkp chunk)
{
    png_job *job = png_get_user_chunk_ptr(reader);
    bool is_packed = strcmp((const char *)chunk->name, "zTXt") == 0;
    size_t start = sizeof EXIF_KEYWORD + is_packed;
    if ((!is_packed && strcmp((const char *)chunk->name, "tEXt") != 0) || job->exif_text ||
        chunk->size < start || memcmp(chunk->data, EXIF_KEYWORD, sizeof EXIF_KEYWORD) != 0)
        return islower(chunk->name[0]) != 0; /* libpng refuses any other that it does not know */
    job->exif_text = aotc_arena_zeroed(job->d->arena, MOST_EXIF_TEXT_BYTES + 1, 1);
    uLongf room = MOST_EXIF_TEXT_BYTES;
    size_t size = chunk->size - start;
    if (!job->exif_text || (is_packed && uncompress((Bytef *)job->exif_text, &room,
                                                    chunk->data + start, size) == Z_MEM_ERROR)) {
        job->status = aotc_out_of_memory(job->d->diag);
        png_longjmp(reader, 1);
    }
    if (!is_packed)
        memcpy(job->exif_text, chunk->data + start, size < room ? size : room);
    return 1;
}

/* The bytes take the place of their digits. */
static aotc_bytes exif_of_text(char *text)
{
    const char *at = text;
    for (int line = 0; line < EXIF_TEXT_HEAD_LINES && *at; line++)
        at += strcspn(at, "\n") + (strchr(at, '\n') != NULL);
    size_t size = 0;
    for (; isxdigit((unsigned char)at[0]) && at[1]; at += 2 + strspn(at + 2, "\n"))
        text[size++] = (char)strtol((char[]){at[0], at[1], '\0'}, NULL, HEXADECIMAL);
    size_t mark = sizeof AOTC_EXIF_MARK;
    if (size >= mark && memcmp(text, AOTC_EXIF_MARK, mark) == 0)
        return (aotc_bytes){text + mark, size - mark};
    return (aotc_bytes){text, size};
}

static void read_rows(const png_job *job)
{
    png_structp reader = job->reader;
    const aotc_picture *picture = &job->d->picture;
    png_set_expand(reader);
    png_set_strip_16(reader);
    png_set_strip_alpha(reader);
    int passes = png_set_interlace_handling(reader);
    png_read_update_info(reader, job->facts);
    for (int pass = 0; pass < passes; pass++) {
        for (int64_t y = 0; y < picture->height; y++)
            png_read_row(reader, picture->bytes + y * picture->width * picture->channels, NULL);
    }
}

static aotc_status read_picture(png_job *job)
{
    if (setjmp(png_jmpbuf(job->reader)))
        return job->status;
    png_set_read_fn(job->reader, job, take_bytes);
    /* The limits that count are those of aotc_reserve_picture(), which says what they are. */
    png_set_user_limits(job->reader, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    /* Texts and profiles are compressed, and only one is needed. */
    png_set_keep_unknown_chunks(job->reader, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(job->reader, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf",
                                1);
    png_set_read_user_chunk_fn(job->reader, job, on_chunk);
    png_read_info(job->reader, job->facts);
    bool has_colour = png_get_color_type(job->reader, job->facts) & PNG_COLOR_MASK_COLOR;
    AOTC_TRY(aotc_reserve_picture(job->d, png_get_image_height(job->reader, job->facts),
                                  png_get_image_width(job->reader, job->facts),
                                  has_colour ? AOTC_RGB_BYTES : AOTC_GREY_BYTES));
    read_rows(job);
    /* EXIF data may follow the pixels. */
    png_read_end(job->reader, job->facts);
    png_uint_32 size = 0;
    png_bytep exif = NULL;
    if (png_get_eXIf_1(job->reader, job->facts, &size, &exif))
        return aotc_read_orientation(job->d, (aotc_bytes){exif, size});
    return job->exif_text ? aotc_read_orientation(job->d, exif_of_text(job->exif_text)) : AOTC_OK;
}

aotc_status aotc_decode_png(aotc_decoding *d)
{
    png_job job = {.d = d};
    job.reader = png_create_read_struct(PNG_LIBPNG_VER_STRING, &job, on_error, on_warning);
    job.facts = png_create_info_struct(job.reader);
    aotc_status status = job.facts ? read_picture(&job) : aotc_out_of_memory(d->diag);
    png_destroy_read_struct(&job.reader, &job.facts, NULL);
    return status;
}
