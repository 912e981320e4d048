"""Operators that take indices from a tensor."""

import math

import numpy as np
from drawing import DTYPES, FLOATS, Call, Weight, draws


def indices(r, shape, low, high):
    """Of any type. Floats may have fractions."""
    dtype = r.dtype()
    if dtype in FLOATS and r.flag():
        return r.finite(shape, dtype, low, high)
    return r.whole(shape, dtype, low, high)


def wild_indices(r, shape, extent):
    array = indices(r, shape, -extent - 2, extent + 2)
    if array.dtype.kind == "f" and r.chance(0.2):
        return r.sprinkle(array, (np.nan, np.inf, -np.inf))
    return array


@draws("take")
def take(r, op):
    data, mode = r.array(r.shape(), r.dtype(DTYPES)), r.pick(None, "clip", "wrap", "raise")
    axis, shape = r.maybe(r.axis(data.ndim)), r.any_shape(0, 2)
    extent = data.shape[axis or 0]
    chosen = indices(r, shape, 0, extent - 1) if mode == "raise" else wild_indices(r, shape, extent)
    return Call(op, data, chosen, axis=axis, mode=mode)


@draws("Embedding", "_contrib_SparseEmbedding")
def embedding(r, op):
    rows, width, dtype = r.int(1, 12), r.int(1, 20), r.dtype()
    attrs = {"input_dim": rows, "output_dim": width, "dtype": r.maybe(dtype)}
    table = Weight(r.array((rows, width), dtype))
    if op == "Embedding":
        words = wild_indices(r, r.any_shape(0, 3), rows)
        return Call(op, words, table, sparse_grad=r.maybe(r.flag(), 0.3), **attrs)
    table = Call("cast_storage", table, stype="row_sparse")
    words = indices(r, r.shape(1, 2), 0, rows - 1)
    return Call(op, words, table, deterministic=r.maybe(r.flag()), **attrs)


@draws("pick")
def pick(r, op):
    data = r.array(r.shape(), r.dtype())
    axis = r.maybe(r.axis(data.ndim), 0.8)
    at = (-1 if axis is None else axis) % data.ndim
    shape = data.shape[:at] + (1,) * (r.flag() or data.ndim == 1) + data.shape[at + 1 :]
    attrs = {"axis": axis, "keepdims": r.maybe(r.flag()), "mode": r.pick(None, "clip", "wrap")}
    return Call(op, data, indices(r, shape, -data.shape[at] - 2, data.shape[at] + 2), **attrs)


@draws("batch_take", exception="matrices only: with more axes MXNet reads outside the data")
def batch_take(r, op):
    data = r.array(r.shape(2, 2), r.dtype())
    shape = data.shape[:1] + (1,) * r.chance(0.2)
    return Call(op, data, r.whole(shape, "int32", -2, data.shape[-1] + 1))


@draws("one_hot")
def one_hot(r, op):
    depth = r.int(1, 12)
    values = {name: r.maybe(r.float(-9, 9), 0.4) for name in ("on_value", "off_value")}
    chosen = wild_indices(r, r.any_shape(0, 3), depth)
    return Call(op, chosen, depth=depth, dtype=r.maybe(r.dtype()), **values)


@draws("gather_nd")
def gather_nd(r, op):
    data, shape, dtype = r.array(r.shape(), r.dtype(DTYPES)), r.shape(1, 2), r.dtype()
    rows = [r.whole(shape, dtype, -n, n - 1) for n in data.shape[: r.int(1, data.ndim)]]
    return Call(op, data, np.stack(rows))


@draws("_sparse_retain")
def retain(r, op):
    data = r.array(r.shape(2, 3), r.dtype())
    rows = np.unique(r.whole((r.int(1, 6),), r.dtype(), 0, data.shape[0] - 1))
    return Call(op, Call("cast_storage", data, stype="row_sparse"), rows)


@draws("_ravel_multi_index", "_unravel_index")
def ravel(r, op):
    grid, count, dtype = r.shape(), r.int(1, 20), r.dtype()
    shape = (r.pick(grid[0], -1), *grid[1:])
    if op == "_unravel_index":
        return Call(op, r.array((count,), dtype, -3, min(math.prod(grid), 120), 0), shape=shape)
    return Call(op, np.stack([r.finite((count,), dtype, -1, n) for n in grid]), shape=shape)
