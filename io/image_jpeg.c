/* JPEG files, through libjpeg. */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

/* It needs FILE, and jerror.h needs it. */
#include <jpeglib.h>

#include <jerror.h>

#include "io/image_decoder.h"

enum {
    EXIF_SEGMENT = JPEG_APP0 + 1,
    MOST_SEGMENT_BYTES = 0xffff,
    MOST_SCANS = 100, /* each is a pass over the whole picture; encoders write about ten */
    CMYK_BYTES = 4,
    FULL = 255
};

typedef struct jpeg_job {
    struct jpeg_decompress_struct reader; /* first, so that a callback can find the rest */
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    aotc_decoding *d;
    aotc_status status;
    bool met_the_end;   /* of the file, before the marker that ends the picture */
    bool notices_a_gap; /* libjpeg complains if that cost it any data */
} jpeg_job;

static void escape_with(jpeg_job *job, aotc_status status)
{
    job->status = status;
    longjmp(job->escape, 1);
}

static void on_error(j_common_ptr common)
{
    jpeg_job *job = (jpeg_job *)common;
    aotc_diag *diag = job->d->diag;
    if (job->errors.msg_code == JERR_OUT_OF_MEMORY)
        escape_with(job, aotc_out_of_memory(diag));
    if (job->met_the_end)
        escape_with(job, aotc_refuse_cut_picture(job->d, "JPEG"));
    char reason[JMSG_LENGTH_MAX];
    job->errors.format_message(common, reason);
    escape_with(job, aotc_fail(diag, AOTC_ERR_FORMAT, "the JPEG file cannot be read: %s", reason));
}

/* After most warnings libjpeg would go on, and make up the pixels that it lacks. */
static void on_message(j_common_ptr common, int trace_level)
{
    jpeg_job *job = (jpeg_job *)common;
    if (trace_level >= 0)
        return;
    switch (job->errors.msg_code) {
    case JWRN_EXTRANEOUS_DATA:
    case JWRN_JFIF_MAJOR:
    case JWRN_ADOBE_XFORM:
    case JWRN_NOT_SEQUENTIAL: return;
    case JWRN_JPEG_EOF:
        job->met_the_end = true;
        if (job->notices_a_gap)
            return;
        break;
    default: break;
    }
    on_error(common);
}

static void on_progress(j_common_ptr common)
{
    jpeg_job *job = (jpeg_job *)common;
    if (job->reader.input_scan_number > MOST_SCANS)
        escape_with(job, aotc_fail(job->d->diag, AOTC_ERR_LIMIT,
                                   "the JPEG file has over %d scans; save it again", MOST_SCANS));
}

static aotc_status find_orientation(const jpeg_job *job)
{
    for (jpeg_saved_marker_ptr next = job->reader.marker_list; next; next = next->next) {
        const size_t mark = sizeof AOTC_EXIF_MARK;
        if (next->data_length > mark && memcmp(next->data, AOTC_EXIF_MARK, mark) == 0)
            return aotc_read_orientation(job->d,
                                         (aotc_bytes){next->data + mark, next->data_length - mark});
    }
    return AOTC_OK;
}

/* Files hold what the inks leave, as Photoshop writes them. */
static void mix_inks(const unsigned char *inks, int64_t width, unsigned char *out_colours)
{
    for (int64_t x = 0; x < width; x++, inks += CMYK_BYTES) {
        for (int c = 0; c < AOTC_RGB_BYTES; c++)
            *out_colours++ = (unsigned char)((inks[c] * inks[CMYK_BYTES - 1] + FULL / 2) / FULL);
    }
}

static aotc_status read_rows(jpeg_job *job)
{
    j_decompress_ptr reader = &job->reader;
    const aotc_picture *picture = &job->d->picture;
    unsigned char *inks = NULL;
    if (reader->out_color_space == JCS_CMYK &&
        !(inks = aotc_arena_zeroed(job->d->arena, (size_t)picture->width, CMYK_BYTES)))
        return aotc_out_of_memory(job->d->diag);
    jpeg_start_decompress(reader);
    for (int64_t y = 0; y < picture->height; y++) {
        unsigned char *row = picture->bytes + y * picture->width * picture->channels;
        jpeg_read_scanlines(reader, inks ? &inks : &row, 1);
        if (inks)
            mix_inks(inks, picture->width, row);
    }
    return AOTC_OK;
}

static aotc_status read_picture(jpeg_job *job)
{
    if (setjmp(job->escape))
        return job->status;
    j_decompress_ptr reader = &job->reader;
    jpeg_create_decompress(reader);
    reader->progress = &job->progress;
    jpeg_mem_src(reader, job->d->file.data, job->d->file.size);
    jpeg_save_markers(reader, EXIF_SEGMENT, MOST_SEGMENT_BYTES);
    jpeg_read_header(reader, TRUE);
    job->notices_a_gap = !reader->arith_code && !jpeg_has_multiple_scans(reader);
    bool is_grey = reader->out_color_space == JCS_GRAYSCALE;
    if (!is_grey && reader->out_color_space != JCS_CMYK)
        reader->out_color_space = JCS_RGB;
    AOTC_TRY(aotc_reserve_picture(job->d, reader->image_height, reader->image_width,
                                  is_grey ? AOTC_GREY_BYTES : AOTC_RGB_BYTES));
    AOTC_TRY(find_orientation(job));
    return read_rows(job);
}

aotc_status aotc_decode_jpeg(aotc_decoding *d)
{
    jpeg_job job = {.progress.progress_monitor = on_progress, .d = d};
    job.reader.err = jpeg_std_error(&job.errors);
    job.errors.error_exit = on_error;
    job.errors.emit_message = on_message;
    aotc_status status = read_picture(&job);
    jpeg_destroy_decompress(&job.reader);
    return status;
}
