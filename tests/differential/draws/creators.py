"""Operators whose output follows from attributes and shapes alone."""

from drawing import DTYPES, Call, draws


@draws("_zeros", "_ones", "_full")
def filled(r, op):
    shape, dtype = r.any_shape(), r.dtype(DTYPES)
    value = r.pick(r.float(-9, 9), 300, 0, "inf", "nan") if op == "_full" else None
    return Call(op, shape=shape, dtype=r.maybe(dtype, 0.8), value=value, ctx=r.maybe("cpu(0)"))


@draws("zeros_like", "ones_like", "shape_array", "size_array")
def like(r, op):
    return Call(op, r.array(r.any_shape(), r.dtype(DTYPES)))


def range_step(r):
    return r.pick(None, r.int(1, 3), -r.int(1, 3), r.float(0.2, 2), r.float(-2, -0.2))


@draws("_arange")
def arange(r, op):
    dtype = r.dtype()
    attrs = {"step": range_step(r), "repeat": r.maybe(r.int(1, 3)), "dtype": dtype}
    start = r.pick(r.int(-9, 9), r.float(-9, 9))
    if r.chance(0.2):
        numbers = Call(op, start=start, infer_range=True, **attrs)
        return Call("elemwise_add", numbers, r.whole(r.shape(1, 1), dtype, 0, 3))
    return Call(op, start=start, stop=r.maybe(r.pick(r.int(-20, 20), r.float(-9, 9)), 0.8), **attrs)


@draws("_contrib_arange_like")
def arange_like(r, op):
    data = r.array(r.any_shape(), r.dtype())
    attrs = {"start": r.maybe(r.float(-9, 9)), "repeat": r.maybe(r.int(1, 3))}
    return Call(op, data, step=range_step(r), axis=r.maybe(r.axis(data.ndim)), **attrs)


@draws("_linspace")
def linspace(r, op):
    ends = {name: r.pick(r.int(-20, 20), r.float(-9, 9)) for name in ("start", "stop")}
    return Call(op, num=r.int(1, 21), endpoint=r.maybe(r.flag()), dtype=r.dtype(), **ends)


@draws("_eye")
def eye(r, op):
    attrs = {"M": r.maybe(r.int(0, 12)), "k": r.maybe(r.int(-5, 5)), "dtype": r.maybe(r.dtype())}
    return Call(op, N=r.int(1, 9), **attrs)


@draws("_contrib_index_array")
def index_array(r, op):
    data = r.array(r.shape(), r.dtype())
    axes = tuple(r.axis(data.ndim) for _ in range(r.int(1, 4)))
    return Call(op, data, axes=r.maybe(axes))
