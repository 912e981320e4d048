#include "convolution.h"

#include <math.h>
#include <stdlib.h>

enum {
    PIXELS_AT_ONCE = 128
};

typedef struct position {
    int64_t at[MOCK_AXES];
} position;

typedef struct operands {
    mock_array source, filters, addends[MOCK_STAGES], result;
} operands;

static int64_t offset_of(const mock_tensor *tensor, const position *p)
{
    int64_t offset = 0;
    for (int axis = 0; axis < MOCK_AXES; axis++)
        offset += tensor->dims[axis] > 1 ? p->at[axis] * tensor->strides[axis] : 0;
    return offset;
}

static int64_t area_of(const mock_tensor *tensor)
{
    return tensor->dims[2] * tensor->dims[3] * tensor->dims[4];
}

/* Counts over every axis but the channels. */
static position pixel_at(const mock_tensor *tensor, int64_t number)
{
    position p = {{0}};
    for (int axis = MOCK_AXES - 1; axis >= 2; axis--) {
        p.at[axis] = number % tensor->dims[axis];
        number /= tensor->dims[axis];
    }
    p.at[0] = number;
    return p;
}

static mock_array touch(const mock_tensor *tensor, mock_access access)
{
    size_t size = mock_size_of(tensor->type);
    int64_t span = 1, count = 1;
    for (int axis = 0; axis < MOCK_AXES; axis++) {
        span += (tensor->dims[axis] - 1) * tensor->strides[axis];
        count *= tensor->dims[axis];
    }
    if (span == count)
        return (mock_array){mock_touch(tensor->address, (size_t)count * size, access),
                            tensor->type};
    for (int64_t i = 0; i < count; i++) {
        position p = pixel_at(tensor, i / tensor->dims[1]);
        p.at[1] = i % tensor->dims[1];
        size_t offset = (size_t)offset_of(tensor, &p) * size;
        mock_touch(tensor->address + offset, size, access);
    }
    return (mock_array){mock_contents(tensor->address), tensor->type};
}

/* A negative `start` lies in the padding. */
static void gather(float *row, mock_array from, int64_t start, int64_t stride, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        row[i] = start < 0 ? 0 : mock_element(from, start + i * stride);
}

static void gather_filter(const mock_convolution *c, mock_array filters, int64_t filter, float *row)
{
    int64_t taps = area_of(&c->filters), channels = c->filters.dims[1];
    for (int64_t tap = 0; tap < taps; tap++) {
        position p = pixel_at(&c->filters, filter * taps + (c->flips ? taps - 1 - tap : tap));
        gather(row + tap * channels, filters, offset_of(&c->filters, &p), c->filters.strides[1],
               channels);
    }
}

static void gather_patch(const mock_convolution *c, mock_array source, const position *pixel,
                         const position *taps, float *row)
{
    int64_t channels = c->filters.dims[1];
    for (int64_t tap = 0; tap < area_of(&c->filters); tap++) {
        position p = *pixel;
        bool inside = true;
        for (int s = 0; s < MOCK_SPATIAL_AXES; s++) {
            int64_t *at = &p.at[2 + s];
            *at = *at * c->strides[s] - c->pads[s] + taps[tap].at[2 + s] * c->dilations[s];
            inside &= *at >= 0 && *at < c->source.dims[2 + s];
        }
        gather(row + tap * channels, source, inside ? offset_of(&c->source, &p) : -1,
               c->source.strides[1], channels);
    }
}

static void finish(const mock_convolution *c, const operands *data, const position *p, float sum)
{
    int64_t at = offset_of(&c->result, p);
    float value = (float)c->alpha * sum;
    if (c->beta != 0)
        value += (float)c->beta * mock_element(data->result, at);
    for (int s = 0; s < c->stage_count; s++) {
        const mock_stage *stage = &c->stages[s];
        value *= (float)stage->scale;
        if (!stage->is_relu)
            value += (float)stage->addend_scale *
                     mock_element(data->addends[s], offset_of(&stage->addend, p));
        else if (value < 0 || (isnan(value) && !stage->keeps_nan))
            value = 0;
    }
    mock_set_element(data->result, at, value);
}

static void convolve_group(const mock_convolution *c, const operands *data, const position *taps,
                           int64_t group, int64_t filter_count)
{
    int64_t depth = area_of(&c->filters) * c->filters.dims[1];
    int64_t pixels = c->result.dims[0] * area_of(&c->result);
    mock_matrix filters = mock_new_matrix(filter_count, depth);
    mock_matrix patches = mock_new_matrix(PIXELS_AT_ONCE, depth);
    float *sums = mock_zeroed((size_t)(PIXELS_AT_ONCE * filter_count) * sizeof *sums);
    for (int64_t f = 0; f < filter_count; f++)
        gather_filter(c, data->filters, group * filter_count + f,
                      filters.values + f * filters.pitch);
    if (c->uses_tf32)
        mock_round_to_tf32(&filters);
    for (int64_t first = 0; first < pixels; first += PIXELS_AT_ONCE) {
        patches.rows = pixels - first < PIXELS_AT_ONCE ? pixels - first : PIXELS_AT_ONCE;
        for (int64_t i = 0; i < patches.rows; i++) {
            position p = pixel_at(&c->result, first + i);
            p.at[1] = group * c->filters.dims[1];
            gather_patch(c, data->source, &p, taps, patches.values + i * patches.pitch);
        }
        if (c->uses_tf32)
            mock_round_to_tf32(&patches);
        mock_multiply(&patches, &filters, sums);
        for (int64_t i = 0; i < patches.rows; i++) {
            position p = pixel_at(&c->result, first + i);
            for (int64_t f = 0; f < filter_count; f++) {
                p.at[1] = group * filter_count + f;
                finish(c, data, &p, sums[i * filter_count + f]);
            }
        }
    }
    free(sums);
    free(patches.values);
    free(filters.values);
}

void mock_convolve(const mock_convolution *c)
{
    operands data = {touch(&c->source, MOCK_READ), touch(&c->filters, MOCK_READ)};
    for (int s = 0; s < c->stage_count; s++)
        data.addends[s] =
            c->stages[s].is_relu ? (mock_array){0} : touch(&c->stages[s].addend, MOCK_READ);
    data.result = touch(&c->result, MOCK_WRITE_APART);
    position *taps = mock_zeroed((size_t)area_of(&c->filters) * sizeof *taps);
    for (int64_t tap = 0; tap < area_of(&c->filters); tap++)
        taps[tap] = pixel_at(&c->filters, tap);
    int64_t groups = c->source.dims[1] / c->filters.dims[1];
    for (int64_t group = 0; group < groups; group++)
        convolve_group(c, &data, taps, group, c->filters.dims[0] / groups);
    free(taps);
}
