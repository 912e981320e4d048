"""Reductions."""

import numpy as np
from drawing import DTYPES, FLOATS, NUMBERS, Call, draws


def reduced_axes(r, rank):
    return r.pick(r.axes(rank), r.axes(rank), r.axis(rank), r.pick(None, (), "None"))


def terms(r, shape, dtype):
    """MXNet adds in the data's own type, so float16 terms are ones that add up exactly."""
    if dtype == "float16":
        array = r.whole(shape, dtype, -2, 2)
        return r.sprinkle(array, (np.nan, np.inf, -np.inf)) if r.chance(0.25) else array
    return r.array(shape, dtype, -9, 9, special=0.4)


@draws("sum", "mean", "nansum", "prod", "nanprod", "max", "min")
def reduction(r, op):
    shape, dtype = r.any_shape(most_rank=5), r.dtype(DTYPES)
    if not op.endswith("prod"):
        data = terms(r, shape, dtype)
    elif dtype == "float16":
        data = r.sprinkle(r.whole(shape, dtype, 0, 1) * 2 - np.ones(shape, dtype), (0.5, 3, np.nan))
    elif dtype in FLOATS:
        data = r.array(shape, dtype, 0.9, 1.1, special=0.4)
    else:
        data = r.whole(shape, dtype, -1 if r.flag() else 1, 3)
    attrs = {"keepdims": r.maybe(r.flag()), "exclude": r.maybe(r.flag())}
    return Call(op, data, axis=reduced_axes(r, len(shape)), **attrs)


@draws("norm", exception="ord=2 on integers is refused, because MXNet's result is no norm")
def norm(r, op):
    order = r.pick(None, 1, 2)
    dtype = r.dtype(NUMBERS if order == 1 else FLOATS)
    data = terms(r, r.shape(1, 2, 3) if dtype == "float16" else r.any_shape(), dtype)
    if dtype in ("float32", "float64") and r.chance(0.3):
        data = np.asarray(data * r.pick(1e25, 1e-25), dtype)
    attrs = {"keepdims": r.maybe(r.flag()), "out_dtype": r.maybe(dtype, 0.3)}
    return Call(op, data, ord=order, axis=reduced_axes(r, data.ndim), **attrs)


@draws("moments")
def moments(r, op):
    data = r.array(r.shape(), r.dtype(), -2, 7)
    return Call(op, data, axes=r.axes(data.ndim), keepdims=r.maybe(r.flag()))


def contestants(r, least_rank):
    shape, dtype = r.any_shape(least_rank), r.dtype()
    return r.whole(shape, dtype, -2, 2) if r.flag() else r.array(shape, dtype, special=0.6)


@draws("argmax", "argmin")
def search(r, op):
    data = contestants(r, 0)
    return Call(op, data, axis=r.maybe(r.axis(data.ndim), 0.8), keepdims=r.maybe(r.flag()))


@draws("argmax_channel")
def argmax_channel(r, op):
    return Call(op, contestants(r, 2))


@draws("_square_sum")
def square_sum(r, op):
    data = Call("cast_storage", terms(r, r.shape(2, 2), r.dtype()), stype="row_sparse")
    return Call(op, data, axis=r.int(0, 1), keepdims=r.maybe(r.flag()))


@draws("_contrib_getnnz")
def count_nonzero(r, op):
    data = Call("cast_storage", r.whole(r.shape(2, 2), r.dtype(), -1, 1), stype="csr")
    return Call(op, data, axis=r.pick(None, 0, 1, 1))


@draws("_contrib_allclose")
def allclose(r, op):
    r.numpy_shapes = True  # the output has no axes
    a = r.array(r.shape(), r.dtype(), special=0.5)
    b = np.asarray(a + r.pick(0, 0, 1e-6, 1e-3, 1), a.dtype)
    attrs = {"rtol": r.pick(None, 0, 0.1), "atol": r.pick(None, 0.01, 2)}
    return Call(op, a, b, equal_nan=r.maybe(r.flag()), **attrs)
