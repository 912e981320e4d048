"""Operators that move elements: reshapes, slices, joins and their kin."""

import math

from drawing import DTYPES, Call, draws

FOUR_AXES = "up to three axes grow: with four, MXNet leaves its output uninitialised"


def tensor(r, shape):
    return r.array(shape, r.dtype(DTYPES), -100, 100)


def with_extent(shape, axis, extent):
    return tuple(extent if i == axis % len(shape) else old for i, old in enumerate(shape))


def factors(r, number):
    first = r.pick(*(i for i in range(1, number + 1) if number % i == 0)) if number else 1
    return [first, number // first]


def reshape_codes(r, shape):
    """Codes that use up the shape's axes from the left."""
    codes, rest = [], list(shape)
    while rest:
        code = r.pick(0, 0, 1, -1, -2, -3, -4)
        if code == -2:
            return [*codes, -2]
        if code == -3 and len(rest) > 1:
            codes.append(-3)
            del rest[0]
        elif code == -4:
            outer, inner = factors(r, rest[0])
            codes += [-4, *r.pick((outer, inner), (-1, inner), (outer, -1))]
        elif code == -1 and -1 not in codes:
            codes.append(-1)
            if r.flag():
                return codes
        else:
            codes.append(rest[0] if code == 1 else 0)
        del rest[0]
    return codes + [1] * r.chance(0.2)


@draws("Reshape")
def reshape(r, op):
    if r.chance(0.2):
        shape, keep = r.shape(2), r.flag()
        target = factors(r, math.prod(shape[keep:]))
        target[r.int(0, 1)] *= r.int(0, 1)
        target = [r.int(0, 3)] * keep + target
        return Call(op, tensor(r, shape), target_shape=tuple(target), keep_highest=keep)
    shape, reverse = r.any_shape(), r.chance(0.3)
    codes = reshape_codes(r, shape[::-1])[::-1] if reverse else reshape_codes(r, shape)
    return Call(op, tensor(r, shape), shape=tuple(codes), reverse=reverse or r.maybe(False))


@draws("reshape_like")
def reshape_like(r, op):
    shape = r.shape()
    if r.chance(0.3):
        return Call(op, tensor(r, shape), tensor(r, factors(r, math.prod(shape))))
    begin = r.int(0, len(shape) - 1)
    end = r.int(begin + 1, len(shape))
    before, after = r.ints(r.int(0, 1), 1, 3), r.ints(r.int(0, 1), 1, 3)
    model = (*before, *factors(r, math.prod(shape[begin:end])), *after)
    attrs = {
        "lhs_begin": begin - len(shape) * r.flag(),
        "lhs_end": end if end < len(shape) or r.flag() else None,
        "rhs_begin": len(before) or r.maybe(0),
        "rhs_end": -1 if after else r.maybe(len(model)),
    }
    return Call(op, tensor(r, shape), tensor(r, model), **attrs)


@draws("Flatten")
def flatten(r, op):
    return Call(op, tensor(r, r.any_shape(1, 5)))


@draws("expand_dims")
def expand_dims(r, op):
    shape = r.any_shape()
    return Call(op, tensor(r, shape), axis=r.axis(len(shape) + 1))


@draws("squeeze")
def squeeze(r, op):
    shape = tuple(r.pick(1, extent) for extent in r.any_shape(1, 5))
    units = [i - len(shape) * r.flag() for i, extent in enumerate(shape) if extent == 1]
    return Call(op, tensor(r, shape), axis=r.maybe(tuple(i for i in units if r.chance(0.7))))


def region(r, shape):
    """The attributes of a slice, and its shape, which is seldom empty."""
    slices, stepped = [], r.flag()
    for extent in shape[: r.int(1, len(shape))]:
        for _ in range(r.pick(1, 9, 9, 9)):
            bounds = [r.maybe(r.int(-extent - 2, extent + 2), 0.7) for _ in range(2)]
            chosen = slice(*bounds, r.pick(None, 1, 2, 3, -1, -2) if stepped else None)
            if len(range(extent)[chosen]):
                break
        slices.append(chosen)
    attrs = {"begin": tuple(s.start for s in slices), "end": tuple(s.stop for s in slices)}
    attrs["step"] = tuple(s.step for s in slices) if stepped else r.maybe([])
    part = [len(range(extent)[chosen]) for extent, chosen in zip(shape, slices, strict=False)]
    r.numpy_shapes |= 0 in part
    return attrs, (*part, *shape[len(part) :])


@draws("slice", "_slice_assign", "_slice_assign_scalar")
def slices(r, op):
    data = tensor(r, r.shape(most_extent=7))
    attrs, part = region(r, data.shape)
    if op == "_slice_assign":
        return Call(op, data, r.array(part, data.dtype.name), **attrs)
    return Call(op, data, scalar=None if op == "slice" else r.maybe(r.float(-9, 9)), **attrs)


@draws("slice_axis")
def slice_axis(r, op):
    shape = r.any_shape(1)
    axis = r.axis(len(shape))
    extent = shape[axis]
    begin, end = r.int(-extent, extent), r.pick("None", r.int(-extent, extent))
    return Call(op, tensor(r, shape), axis=axis, begin=begin, end=end)


@draws("slice_like")
def slice_like(r, op):
    data = tensor(r, r.shape())
    model = tuple(r.int(1, extent) for extent in data.shape) + (2,) * r.chance(0.2)
    return Call(op, data, r.array(model, r.dtype()), axes=r.maybe(r.axes(data.ndim)))


@draws("Concat", "_rnn_param_concat")
def concat(r, op):
    shape, dtype = r.any_shape(1), r.dtype(DTYPES)
    axis = r.maybe(r.axis(len(shape)), 0.8)
    extents = r.ints(r.int(1, 4), 0 if r.numpy_shapes else 1, 9)
    shapes = [with_extent(shape, 1 if axis is None else axis, extent) for extent in extents]
    return Call(op, *(r.array(each, dtype) for each in shapes), num_args=len(shapes), dim=axis)


@draws("stack")
def stack(r, op):
    shape, dtype = r.any_shape(), r.dtype(DTYPES)
    inputs = [r.array(shape, dtype) for _ in range(r.int(1, 4))]
    return Call(op, *inputs, num_args=len(inputs), axis=r.maybe(r.axis(len(shape) + 1)))


@draws("SliceChannel", "_split_v2")
def split(r, op):
    shape, count, squeezed = r.shape(), r.int(1, 4), r.chance(0.3)
    r.numpy_shapes = squeezed and len(shape) == 1
    axis = r.axis(len(shape))
    attrs = {"axis": None if axis == 1 else axis, "squeeze_axis": squeezed or r.maybe(False)}
    if op == "SliceChannel":
        data = tensor(r, with_extent(shape, axis, count * (1 if squeezed else r.int(1, 9))))
        return Call(op, data, num_outputs=count, **attrs)
    extent = count if squeezed else r.int(count, 20)
    data = tensor(r, with_extent(shape, axis, extent))
    if r.flag():
        return Call(op, data, indices=(), sections=count, **attrs)
    starts = sorted(int(start) for start in r.state.permutation(extent)[:count])
    return Call(op, data, indices=(0, *starts[1:]), **attrs)


@draws("transpose")
def transpose(r, op):
    shape = r.any_shape(0, 5)
    order = tuple(int(axis) for axis in r.state.permutation(len(shape)))
    return Call(op, tensor(r, shape), axes=r.maybe(order, 0.8))


@draws("SwapAxis")
def swap_axis(r, op):
    shape = r.any_shape(1, 5)
    dims = {name: r.maybe(r.axis(len(shape)), 0.9) for name in ("dim1", "dim2")}
    return Call(op, tensor(r, shape), **dims)


@draws("reverse")
def reverse(r, op):
    shape = r.any_shape(1)
    return Call(op, tensor(r, shape), axis=r.ints(r.int(1, 3), 0, len(shape) - 1))


@draws("tile", exception=FOUR_AXES)
def tile(r, op):
    data = tensor(r, r.any_shape(0, 3))
    reps = r.ints(r.int(0, 3), 0 if r.numpy_shapes else 1, 3)
    return Call(op, data, reps=(1,) * r.chance(0.2) + reps)


@draws("repeat")
def repeat(r, op):
    data = tensor(r, r.any_shape())
    repeats = r.int(0 if r.numpy_shapes else 1, 4)
    return Call(op, data, repeats=repeats, axis=r.maybe(r.axis(data.ndim)))


@draws("broadcast_to", "broadcast_axis", "broadcast_like", exception=FOUR_AXES)
def broadcast(r, op):
    shape = r.shape()
    rank = len(shape)
    axes = tuple(axis % rank for axis in r.axes(rank)[:3])
    data = tensor(r, [1 if i in axes else extent for i, extent in enumerate(shape)])
    sizes = tuple(shape[axis] for axis in axes)
    if op == "broadcast_to":
        return Call(op, data, shape=tuple(extent * r.chance(0.8) for extent in shape))
    if op == "broadcast_axis":
        return Call(op, data, axis=axes, size=sizes)
    if r.flag():
        return Call(op, data, r.array(shape, r.dtype()))
    model = r.array(r.shape(), r.dtype())
    lhs_axes = tuple(axis - rank * r.flag() for axis in axes)
    return Call(
        op, data, model, lhs_axes=lhs_axes, rhs_axes=tuple(r.axis(model.ndim) for _ in axes)
    )


@draws("Pad")
def pad(r, op):
    shape, mode = r.shape(4, 5, 4), r.pick("constant", "edge", "reflect")
    widths = [r.int(0, n - 1 if mode == "reflect" else 3) for n in shape[2:] for _ in range(2)]
    value = r.pick(None, r.float(-9, 9), "-inf")
    return Call(
        op, tensor(r, shape), mode=mode, pad_width=(0,) * 4 + (*widths,), constant_value=value
    )


@draws("diag")
def diag(r, op):
    shape = r.shape()
    rows, columns = r.axes(len(shape), 2) if len(shape) > 1 and r.flag() else (None, None)
    return Call(op, tensor(r, shape), k=r.maybe(r.int(-3, 3)), axis1=rows, axis2=columns)


@draws("depth_to_space", "space_to_depth")
def blocks(r, op):
    (batch, channels, height, width), block = r.shape(4, 4, 3), r.int(1, 3)
    if op == "depth_to_space":
        shape = (batch, channels * block * block, height, width)
    else:
        shape = (batch, channels, height * block, width * block)
    return Call(op, tensor(r, shape), block_size=block)
