"""Several operators in a row, for the passes that fuse them and simplify their indices.

Each step takes a node and its shape and gives the next two. The values are small whole numbers, so
that every result is exact.
"""

import math

from drawing import Call, draws
from draws.elementwise import part
from draws.movements import factors, with_extent

MOST_ELEMENTS = 3000


def reshape(r, x, shape, dtype):
    dims = [math.prod(shape)]
    for _ in range(r.int(0, 3)):
        at = r.int(0, len(dims) - 1)
        dims[at : at + 1] = factors(r, dims[at])
    return Call("Reshape", x, shape=tuple(dims)), tuple(dims)


def transpose(r, x, shape, dtype):
    order = tuple(int(axis) for axis in r.state.permutation(len(shape)))
    return Call("transpose", x, axes=order), tuple(shape[axis] for axis in order)


def cut(r, x, shape, dtype):
    begin, step = tuple(r.int(0, n // 2) for n in shape), tuple(r.pick(1, 1, 2, -1) for _ in shape)
    end = (None,) * len(shape)
    dims = tuple(len(range(n)[b::s]) for n, b, s in zip(shape, begin, step, strict=True))
    return Call("slice", x, begin=begin, end=end, step=step), dims


def repeat(r, x, shape, dtype):
    axis, count = r.int(0, len(shape) - 1), r.int(2, 3)
    reps = with_extent((1,) * len(shape), axis, count)
    call = Call("tile", x, reps=reps) if r.flag() else Call("repeat", x, repeats=count, axis=axis)
    return call, with_extent(shape, axis, shape[axis] * count)


def pad(r, x, shape, dtype):
    image = (1, 1, math.prod(shape[:-1]), shape[-1])
    widths = tuple(r.int(0, min(2, n - 1)) for n in image for _ in range(2))
    attrs = {"mode": r.pick("constant", "edge", "reflect"), "constant_value": r.int(-1, 1)}
    call = Call("Pad", Call("Reshape", x, shape=image), pad_width=widths, **attrs)
    padded = (*image[:2], image[2] + sum(widths[4:6]), image[3] + sum(widths[6:]))
    return (call, padded) if dtype.startswith("float") else (x, shape)


def join(r, x, shape, dtype):
    axis, extent = r.int(0, len(shape) - 1), r.int(1, 9)
    other = r.whole(with_extent(shape, axis, extent), dtype, -3, 3)
    pieces = r.pick((x, other), (other, x), (x, other, Call("relu", x)))
    joined = with_extent(shape, axis, shape[axis] * (len(pieces) - 1) + extent)
    return Call("Concat", *pieces, num_args=len(pieces), dim=axis), joined


def take(r, x, shape, dtype):
    axis, count = r.int(0, len(shape) - 1), r.int(1, 9)
    indices = r.whole((count,), r.pick("float32", "int32"), -2, shape[axis] + 1)
    call = Call("take", x, indices, axis=axis, mode=r.pick("clip", "wrap"))
    return call, with_extent(shape, axis, count)


def combine(r, x, shape, dtype):
    op = "broadcast_" + r.pick("add", "sub", "mul", "maximum", "greater")
    return Call(op, x, r.whole(part(r, shape), dtype, -2, 2)), shape


def activate(r, x, shape, dtype):
    scaled = Call(r.pick("_mul_scalar", "_plus_scalar"), x, scalar=r.int(-2, 2))
    return r.pick(Call("relu", x), Call("clip", x, a_min=-2, a_max=6), scaled), shape


def reduce(r, x, shape, dtype):
    op, axis = r.pick("sum", "sum", "max", "min", "argmax"), r.int(0, len(shape) - 1)
    reduced = Call(op, x, axis=axis, keepdims=True)
    if r.flag():
        return Call("broadcast_sub", x, reduced), shape
    return reduced, with_extent(shape, axis, 1)


STEPS = (reshape, reshape, transpose, cut, repeat, pad, join, take, combine, activate, reduce)


@draws("chain")
def chain(r, op):
    shape, dtype = r.shape(2, 4, 6), r.dtype(("float32", "float32", "float64", "int32"))
    x, heads = Call("_copy", r.whole(shape, dtype, -3, 3)), []
    for _ in range(r.int(3, 9)):
        if r.chance(0.15):
            heads.append(x)
        x, shape = (r.pick(*STEPS) if math.prod(shape) < MOST_ELEMENTS else cut)(r, x, shape, dtype)
    return [*heads, x]
