"""Sorting, scatters, histograms, sketches and Fourier transforms."""

import numpy as np
from drawing import DTYPES, FLOATS, NUMBERS, Call, Defined, draws

NO_NAN = "no NaN, and no ties where positions come out: MXNet leaves their order open"
INSIDE = "positions inside the output: for others MXNet writes out of bounds"
GPU_ONLY = "MXNet has no CPU kernel; compared with the rule of its GPU kernel, in NumPy"
POSITION_TYPES = ("float32", "float64", "float16", "int32", "int64", "uint8")


def keys(r, distinct):
    shape, dtype = r.shape(1, 4), r.dtype()
    if r.chance(0.3):
        shape = (r.int(1, 3), r.int(50, 600))
    size = int(np.prod(shape))
    if not distinct:
        data = r.array(shape, dtype, -100, 100, special=0)
        return r.sprinkle(data, (0.0, -0.0, np.inf, -np.inf)) if dtype in FLOATS else data
    if size > 256 and np.dtype(dtype).itemsize == 1:
        dtype = "int32"
    data = (r.state.permutation(size) - size // 2).reshape(shape)
    if dtype not in FLOATS:
        return (data + 2**60 * (dtype == "int64")).astype(dtype)
    data = (data / 4).astype(dtype)
    if r.chance(0.3):
        data.flat[r.int(0, size - 1)], data.flat[r.int(0, size - 1)] = np.inf, -np.inf
    return data


@draws("sort", "argsort", "topk", exception=NO_NAN)
def ordering(r, op):
    returns = r.maybe(r.pick("value", "indices", "mask", "both"), 0.9) if op == "topk" else None
    data = keys(r, distinct=op != "sort" and returns != "value")
    axis = r.maybe(r.pick(r.axis(data.ndim), r.axis(data.ndim), "None"), 0.8)
    length = data.size if axis == "None" else data.shape[-1 if axis is None else axis]
    return Call(
        op,
        data,
        axis=axis,
        is_ascend=r.maybe(r.flag()),
        dtype=None if op == "sort" else r.maybe(r.pick(*POSITION_TYPES)),
        k=r.maybe(r.int(-1, r.pick(length, min(length, 5))), 0.9) if op == "topk" else None,
        ret_typ=returns,
    )


def positions(r, shape, extent, dtype):
    """Floats have fractions, which are dropped."""
    whole = r.whole(shape, dtype, 0, extent - 1)
    return whole + np.asarray(r.pick(0, 0.5), dtype) if dtype in FLOATS else whole


@draws("scatter_nd", "_scatter_set_nd", exception=INSIDE)
def scatter(r, op):
    shape, places, dtype, index_type = r.shape(), r.shape(1, 2), r.dtype(DTYPES), r.dtype()
    leading = r.int(1, len(shape))
    indices = np.stack([positions(r, places, extent, index_type) for extent in shape[:leading]])
    updates = r.array((*places, *shape[leading:]), dtype)
    # MXNet insists on updating in place, which it does only to another node's result.
    base = None if op == "scatter_nd" else Call("_copy", r.array(shape, dtype))
    result = Call(op, base, updates, indices, shape=shape)
    return result if op == "scatter_nd" else Call("_copy", result)


@draws("_contrib_index_copy", exception=INSIDE)
def index_copy(r, op):
    old = r.array(r.shape(), r.dtype())
    count = r.int(1, len(old))
    new = r.array((count, *old.shape[1:]), old.dtype.name)
    return Call(op, old, positions(r, (count,), len(old), r.dtype()), new)


@draws("_histogram")
def histogram(r, op):
    shape, dtype = r.shape(1, 3, 8), r.dtype(NUMBERS)
    data = r.array(shape, dtype, -9, 9) if r.flag() else r.whole(shape, dtype, -9, 9)
    if r.flag():
        edges = r.finite((r.int(2, 9),), dtype, -9, 9) if r.flag() else r.whole((4,), dtype, -9, 9)
        return Call(op, data, np.sort(edges) if r.chance(0.8) else edges)
    least = 1 if dtype == "uint8" else -9
    low = r.pick(r.int(least, 3), r.float(least, 3))
    high = low + r.pick(0, r.int(1, 12), r.float(0.5, 12))
    return Call(op, data, bin_cnt=r.int(1, 12), range=(low, high))


def rows(r, length, dtype, special=0.25):
    return r.array((*r.ints(r.pick(1, 3), 1, 3), length), dtype, special=special)


@draws("_contrib_count_sketch", exception=GPU_ONLY)
def count_sketch(r, op):
    dtype, length, width = r.dtype(FLOATS), r.int(1, 40), r.int(1, 12)
    data, targets = rows(r, length, dtype), r.whole((1, length), dtype, 0, width - 1)
    signs = 2 * r.whole((1, length), dtype, 0, 1) - 1
    sums = np.zeros((*data.shape[:-1], width))
    for i in range(length):
        sums[..., int(targets[0, i])] += signs[0, i] * data[..., i]
    call = Call(op, data, targets, signs, out_dim=width, processing_batch_size=r.maybe(8))
    return Defined(call, [sums.astype(dtype)])


@draws("_contrib_fft", "_contrib_ifft", exception=f"{GPU_ONLY}, on finite values")
def fourier(r, op):
    dtype, length = r.dtype(FLOATS), r.pick(r.int(1, 12), r.int(1, 130), 2 ** r.int(0, 10), 143)
    data = rows(r, length if op == "_contrib_fft" else 2 * length, dtype, special=0)
    exact = data.astype(float)
    if op == "_contrib_fft":
        result = np.ascontiguousarray(np.fft.fft(exact)).view(float)
    else:
        result = np.fft.ifft(exact.view(complex)).real * length
    return Defined(Call(op, data, compute_size=r.maybe(64)), [result.astype(dtype)])
