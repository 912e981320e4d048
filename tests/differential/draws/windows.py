"""Convolutions, pooling and resampling."""

import itertools

import numpy as np
from drawing import FLOATS, Call, Defined, Weight, draws
from stand_ins import HALF_IN_SINGLE, evaluate, with_half

WIDE = ("float32", "float64")
CHANNELS_FIRST = {1: "NCW", 2: "NCHW", 3: "NCDHW"}
CHANNELS_LAST = {1: "NWC", 2: "NHWC", 3: "NDHWC"}


def window(r, rank):
    return {
        "kernel": r.pick(r.ints(rank, 1, 4), r.ints(rank, 1, 4), (3,) * rank, (1,) * rank),
        "stride": r.maybe(r.ints(rank, 1, 3)),
        "pad": r.maybe(r.ints(rank, 0, 2)),
        "dilate": r.maybe(r.ints(rank, 1, 3), 0.3),
    }


def extents(r, rank):
    return r.ints(rank, 1, {1: 40, 2: 13, 3: 7}[rank])


def grouping(r):
    """The number of groups, and of channels and filters in each."""
    return r.pick(
        (1, r.int(1, 20), r.int(1, 20)),
        (1, r.int(1, 4), r.int(1, 4)),
        (r.int(2, 3), r.int(1, 9), r.int(1, 9)),
        (r.int(2, 18), 1, r.pick(1, 1, 2)),
    )


def with_channels_last(call, output):
    data, weight, *bias = call.inputs
    moved = np.moveaxis(data, 1, -1).copy(), Weight(np.moveaxis(weight.array, 1, -1).copy())
    attrs = call.attrs | {"layout": CHANNELS_LAST[data.ndim - 2]}
    return Defined(Call(call.op, *moved, *bias, **attrs), [np.moveaxis(output, 1, -1).copy()])


def convolution_call(r, op, rank, attrs):
    groups, channels, filters = grouping(r)
    dtype, transposed = r.dtype(WIDE), op == "Deconvolution"
    leading = (groups * channels, filters) if transposed else (groups * filters, channels)
    no_bias = r.maybe(r.flag())
    has_bias = not (transposed if no_bias is None else no_bias)
    return Call(
        op,
        r.array((r.int(1, 3), groups * channels, *extents(r, rank)), dtype, special=0.15),
        Weight(r.finite(leading + attrs["kernel"], dtype)),
        Weight(r.array(groups * filters, dtype, special=0.1)) if has_bias else None,
        num_filter=groups * filters,
        num_group=groups if groups > 1 else r.maybe(1),
        no_bias=no_bias,
        layout=r.maybe(r.pick("None", CHANNELS_FIRST[rank]), 0.3),
        cudnn_tune=r.maybe("off", 0.1),
        workspace=r.maybe(256, 0.1),
        **attrs,
    )


@draws(
    "Convolution",
    "Convolution_v1",
    exception=f"weights are finite; NHWC is checked against MXNet's NCHW; {HALF_IN_SINGLE}",
)
def convolution(r, op):
    rank = 2 if op == "Convolution_v1" else r.pick(1, 2, 2, 2, 3)
    call = convolution_call(r, op, rank, window(r, rank))
    if op == "Convolution_v1":
        # It overlooks a dilated kernel that is larger than the data, which Convolution rejects.
        evaluate(Call("Convolution", *call.inputs, **call.attrs))
    if rank > 1 and r.chance(0.15):
        return with_channels_last(call, evaluate(call)[0])
    return with_half(r, call)


def scatter_taps(call, stride, dilate, pad, adj):
    """Deconvolution by its definition."""
    data, weight = call.inputs[0].astype(float), call.inputs[1].array
    groups, places, kernel = int(call.attrs.get("num_group", 1)), data.shape[2:], weight.shape[2:]
    full = stride * (np.array(places) - 1) + dilate * (np.array(kernel) - 1) + 1 + adj
    total = np.zeros((len(data), groups * weight.shape[1], *full))
    data = data.reshape(len(data), groups, -1, *places)
    for tap in itertools.product(*map(range, kernel)):
        matrices = weight[(..., *tap)].reshape(groups, -1, weight.shape[1])
        part = np.einsum("ngc...,gcf->ngf...", data, matrices).reshape(len(data), -1, *places)
        total[(..., *map(slice, dilate * tap, dilate * tap + stride * places, stride))] += part
    for bias in call.inputs[2:]:
        total += bias.array.reshape(-1, *[1] * len(places))
    return total[(..., *map(slice, pad, full - pad))].astype(weight.dtype)


@draws(
    "Deconvolution",
    exception="weights are finite; 3-D, NHWC and a stride with a dilation are checked against the "
    f"definition; {HALF_IN_SINGLE}",
)
def deconvolution(r, op):
    rank = r.pick(1, 2, 2, 2, 3)
    attrs = window(r, rank)
    stride, dilate = (np.array(attrs[key] or (1,) * rank) for key in ("stride", "dilate"))
    attrs["adj"] = r.maybe(tuple(r.int(0, step - 1) for step in stride), 0.4)
    call = convolution_call(r, op, rank, attrs)
    channels_last = rank > 1 and r.chance(0.15)
    if rank == 3 or channels_last or ((stride > 1) & (dilate > 1)).any():
        pad, adj = (np.array(attrs[key] or (0,) * rank) for key in ("pad", "adj"))
        output = scatter_taps(call, stride, dilate, pad, adj)
        if not output.size:
            return deconvolution(r, op)
        return with_channels_last(call, output) if channels_last else Defined(call, [output])
    if r.chance(0.35):
        places, kernel = np.array(call.inputs[0].shape[2:]), np.array(attrs["kernel"])
        target = stride * (places - 1) + dilate * (kernel - 1) + 1 - r.ints(rank, 0, 3)
        target = np.maximum(target, 1)
        call.attrs["target_shape"] = str(r.pick(*[tuple(target.tolist())] * 4, (0,) * rank))
    return with_half(r, call) if evaluate(call)[0].size else deconvolution(r, op)


@draws("im2col")
def im2col(r, op):
    return Call(op, image_batch(r), **window(r, 2))


@draws("col2im")
def col2im(r, op):
    patches = im2col(r, "im2col")
    (like,) = evaluate(patches)
    size = patches.inputs[0].shape[2:]
    return Call(op, r.array(like.shape, like.dtype), output_size=size, **patches.attrs)


@draws("Pooling", "Pooling_v1")
def pooling(r, op):
    current = op == "Pooling"
    rank = r.pick(1, 2, 2, 3) if current else 2
    attrs = window(r, rank) | {"dilate": None, "global_pool": r.maybe(r.chance(0.3), 0.5)}
    attrs["pool_type"] = r.pick(None, "max", "avg", "avg", "sum", *["lp"] * current)
    attrs["pooling_convention"] = r.pick(None, "valid", "full", "full")
    shape = (r.int(1, 3), r.pick(r.int(1, 4), r.int(8, 20)), *extents(r, rank))
    if current:
        attrs["p_value"] = r.int(1, 3) if attrs["pool_type"] == "lp" else r.maybe(2, 0.1)
        attrs["count_include_pad"] = r.maybe(r.flag())
        attrs["layout"] = r.pick(None, None, CHANNELS_FIRST[rank], CHANNELS_LAST[rank])
        if attrs["layout"] == CHANNELS_LAST[rank]:
            shape = (shape[0], *shape[2:], shape[1])
        if rank == 1 and r.chance(0.4):
            attrs |= {"pooling_convention": "same", "pad": (0, 0, 0)}
    if attrs["global_pool"] and r.flag():
        attrs |= {"kernel": None, "stride": None, "pad": None}
    # A cube root magnifies the rounding of a sum that cancels.
    low = 0 if attrs.get("p_value") == 3 else -3
    return Call(op, r.array(shape, r.dtype(FLOATS if current else WIDE), low), **attrs)


def image_batch(r, dtypes=FLOATS):
    shape = (r.int(1, 2), r.pick(r.int(1, 3), r.int(8, 18)), *extents(r, 2))
    return r.array(shape, r.dtype(dtypes))


@draws("_contrib_AdaptiveAvgPooling2D")
def adaptive_pooling(r, op):
    size = r.pick(None, r.int(1, 7), r.ints(1, 1, 7), r.ints(2, 1, 7), r.ints(2, 1, 20))
    return Call(op, image_batch(r, WIDE), output_size=size)


@draws("UpSampling")
def upsampling(r, op):
    scale = r.int(1, 4)
    if r.chance(0.4):
        data, kernel = image_batch(r, WIDE), 2 * scale - scale % 2
        weight = Weight(r.finite((data.shape[1], 1, kernel, kernel), data.dtype))
        attrs = {"num_filter": data.shape[1], "num_args": r.pick(1, 2)}
        return Call(op, data, weight, scale=scale, sample_type="bilinear", **attrs)
    mode, dtype = r.pick(None, "concat", "sum"), r.dtype(FLOATS)
    (batch, channels), size = r.ints(2, 1, 3), np.array(r.ints(2, 1, 4)) * 2
    factors = [scale] + [r.pick(1, 2, scale, 2 * scale) for _ in range(r.pick(0, 0, 1, 2))]
    inputs = [
        r.array((batch, channels if mode == "sum" else r.int(1, 9), *size * scale // factor), dtype)
        for factor in factors
    ]
    attrs = {"multi_input_mode": mode, "num_args": len(inputs), "num_filter": r.maybe(7, 0.2)}
    return Call(op, *inputs, scale=scale, sample_type="nearest", **attrs)


@draws("_contrib_BilinearResize2D")
def bilinear_resize(r, op):
    data = image_batch(r)
    rounding = r.pick("to_even_down", "to_even_up", "to_odd_down", "to_odd_up")
    mode = r.pick(None, "size", "size", "odd_scale", "like", rounding)
    attrs = {"height": r.maybe(r.int(1, 20), 0.9), "width": r.maybe(r.int(1, 20), 0.9)}
    if mode == "odd_scale" or r.chance(0.3):
        attrs |= {key: r.pick(2, 0.5, r.float(0.3, 3)) for key in ("scale_height", "scale_width")}
    like = r.finite((1, 1, *extents(r, 2)), data.dtype) if mode == "like" else None
    call = Call(op, data, like, mode=mode, align_corners=r.maybe(r.flag()), **attrs)
    return call if evaluate(call)[0].size else bilinear_resize(r, op)


@draws("Crop")
def crop(r, op):
    data = image_batch(r, ("float32",))
    size = tuple(r.int(1, extent) for extent in data.shape[2:])
    offset = tuple(r.int(0, slack) for slack in np.subtract(data.shape[2:], size))
    like = r.maybe(r.finite((1, 2, *size)), 0.5)
    attrs = {"h_w": size, "num_args": 1} if like is None else {"num_args": 2}
    return Call(op, data, like, offset=r.maybe(offset), center_crop=r.maybe(r.flag()), **attrs)
