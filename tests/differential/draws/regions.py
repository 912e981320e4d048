"""Pooling of regions, deformable convolutions, warps and correlation."""

import numpy as np
from drawing import FLOATS, Call, Weight, draws
from draws.boxes import COARSE_HALVES, coarse, spoilt, values

FINITE_REGIONS = "finite regions of images in the batch: for others MXNet reads out of bounds"


def image(r, channels, dtype, least_extent=1):
    return r.array((r.int(1, 3), channels, *r.ints(2, least_extent, r.pick(5, 12))), dtype)


def scale(r, dtype):
    return r.pick(1, 0.5, 0.25, 0.0625) if dtype == "float16" or r.flag() else r.float(0.05, 1)


def regions(r, data, spatial_scale, least_size=-1):
    """Rows of image, left, top, right and bottom. Some reach outside, or are inside out."""
    count, extent, dtype = r.int(1, 5), max(data.shape[2:]), data.dtype.name
    start = values(r, (count, 2), dtype, -2, extent - 1)
    size = values(r, (count, 2), dtype, least_size, extent + 1)
    corners = np.concatenate([start, start + size], 1) / spatial_scale
    images = r.whole((count, 1), dtype, 0, len(data) - 1)
    return np.concatenate([images, corners], 1).astype(dtype)


def bin_counts(r, dtype, count):
    """Where samples are placed in float32 and not in float16, the two agree on powers of two."""
    return tuple(r.pick(1, 2, 4) if dtype == "float16" else r.int(1, 4) for _ in range(count))


@draws("ROIPooling")
def max_pooling(r, op):
    dtype = r.dtype(FLOATS)
    data, spatial_scale = image(r, r.int(1, 9), dtype), scale(r, dtype)
    rois = regions(r, data, spatial_scale)
    if r.chance(0.3):
        rois[0, 0] = r.pick(-1, len(data), -0.5)
    return Call(op, data, rois, pooled_size=r.ints(2, 1, 7), spatial_scale=spatial_scale)


@draws("_contrib_PSROIPooling", "_contrib_DeformablePSROIPooling", exception=FINITE_REGIONS)
def position_sensitive(r, op):
    dtype, bins, classes = r.dtype(FLOATS), r.int(1, 5), r.int(1, 2)
    deforms = "Deformable" in op
    groups = r.int(1, 3) if deforms else r.maybe(r.int(0, 3))
    outputs, spatial_scale = classes * r.int(1, 2), scale(r, dtype)
    data = image(r, outputs * (groups or bins) ** 2, dtype)
    inputs = [data, regions(r, data, spatial_scale)]
    attrs = {"output_dim": outputs, "pooled_size": bins, "group_size": groups}
    if deforms:
        parts, no_trans = r.maybe(r.int(0, 4)), r.maybe(r.flag())
        attrs |= {"part_size": parts, "no_trans": no_trans, "sample_per_part": r.maybe(r.int(1, 4))}
        attrs["trans_std"] = r.maybe(r.float(0, 0.5), 0.9)
        if not no_trans:
            shape = (len(inputs[1]), 2 * classes, parts or bins, parts or bins)
            inputs.append(r.finite(shape, dtype, -1, 1))
    return Call(op, *inputs, spatial_scale=spatial_scale, **attrs)


@draws("_contrib_ROIAlign", exception=f"{FINITE_REGIONS}; {COARSE_HALVES}")
def align(r, op):
    dtype = r.dtype(FLOATS)
    bins, sensitive, aligned = bin_counts(r, dtype, 2), r.maybe(r.flag()), r.maybe(r.flag())
    data = image(r, r.int(1, 2) * bins[0] * bins[1] if sensitive else r.int(1, 9), dtype)
    spatial_scale = scale(r, dtype)
    return Call(
        op,
        data,
        regions(r, data, spatial_scale, 1 if aligned else -1),
        pooled_size=bins,
        spatial_scale=spatial_scale,
        sample_ratio=bin_counts(r, dtype, 1)[0] if dtype == "float16" else r.maybe(r.int(-1, 3)),
        position_sensitive=sensitive,
        aligned=aligned,
    )


@draws(
    "_contrib_RROIAlign",
    exception=f"{FINITE_REGIONS}; no float16, in which MXNet rounds the positions of samples",
)
def rotated_align(r, op):
    dtype = r.dtype(("float32", "float64"))
    data, spatial_scale = image(r, r.int(1, 9), dtype), scale(r, dtype)
    rois = regions(r, data, spatial_scale)
    degrees = r.finite((len(rois), 1), dtype, -360, 360) * r.chance(0.85)
    return Call(
        op,
        data,
        np.concatenate([rois, degrees], 1).astype(dtype),
        pooled_size=r.ints(2, 1, 4),
        spatial_scale=spatial_scale,
        sampling_ratio=r.maybe(r.int(-1, 3)),
    )


@draws("_contrib_DeformableConvolution", "_contrib_ModulatedDeformableConvolution")
def deformable(r, op):
    dtype, groups, offset_groups = r.dtype(("float32", "float64")), r.int(1, 2), r.pick(1, 1, 2, 3)
    kernel, no_bias, filters = (
        r.ints(2, 1, 3),
        r.maybe(r.flag()),
        groups * offset_groups * r.int(1, 2),
    )
    stride, dilate, pad = (r.maybe(r.ints(2, least, 2)) for least in (1, 1, 0))
    reach = np.array(dilate or 1) * (np.array(kernel) - 1) + 1
    data = image(r, groups * offset_groups * r.int(1, 2), dtype, int(reach.max()))
    places = (data.shape[2:] + 2 * np.array(pad or 0) - reach) // np.array(stride or 1) + 1
    taps = offset_groups * kernel[0] * kernel[1]
    inputs = [data, spoilt(r, values(r, (len(data), 2 * taps, *places), dtype, -2, 2))]
    attrs = {"stride": stride, "dilate": dilate, "pad": pad, "layout": r.maybe("NCHW", 0.3)}
    if "Modulated" in op:
        inputs.append(r.array((len(data), taps, *places), dtype, 0, 1))
        attrs["im2col_step"] = r.maybe(r.pick(1, 64))
    inputs.append(Weight(r.finite((filters, data.shape[1] // groups, *kernel), dtype)))
    inputs.append(None if no_bias else Weight(r.array((filters,), dtype)))
    attrs |= {"num_group": groups, "num_deformable_group": offset_groups, "no_bias": no_bias}
    return Call(op, *inputs, kernel=kernel, num_filter=filters, **attrs)


@draws("GridGenerator")
def grid(r, op):
    dtype = r.dtype(FLOATS)
    if r.flag():
        return Call(op, image(r, 2, dtype), transform_type="warp")
    matrices = r.array((r.int(1, 3), 6), dtype)
    return Call(op, matrices, transform_type="affine", target_shape=r.ints(2, 1, 12))


@draws("BilinearSampler", exception=COARSE_HALVES)
def sampler(r, op):
    dtype = r.dtype(FLOATS)
    data, shape = image(r, r.int(1, 4), dtype), r.shape(2, 2)
    draw = coarse if dtype == "float16" else values
    reach = r.pick(1, 2)
    positions = spoilt(r, draw(r, (len(data), 2, *shape), dtype, -reach, reach))
    return Call(op, data, positions, cudnn_off=r.maybe(r.flag(), 0.3))


@draws("SpatialTransformer")
def transformer(r, op):
    dtype = r.dtype(("float32", "float64"))
    data = image(r, r.int(1, 4), dtype)
    return Call(
        op,
        data,
        r.array((len(data), 6), dtype, -1, 1),
        target_shape=r.ints(2, 1, 12),
        transform_type="affine",
        sampler_type="bilinear",
        cudnn_off=r.maybe(r.flag(), 0.3),
    )


@draws("Correlation")
def correlation(r, op):
    dtype, kernel, reach = r.dtype(FLOATS), r.pick(1, 1, 3), r.int(0, 3)
    pad = r.int(0, 4)
    data = image(r, r.int(1, 4), dtype, min(max(2 * (reach - pad) + kernel, 1), 5))
    if min(data.shape[2:]) + 2 * (pad - reach) < kernel:
        pad = reach + 1  # MXNet's unsigned arithmetic would ask for gigabytes
    return Call(
        op,
        data,
        r.array(data.shape, dtype),
        kernel_size=kernel,
        max_displacement=reach,
        pad_size=pad,
        stride1=r.maybe(r.int(1, 3)),
        stride2=r.maybe(r.int(1, 3)),
        is_multiply=r.maybe(r.flag()),
    )
