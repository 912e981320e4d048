"""Element-wise operators."""

import numpy as np
from drawing import DTYPES, FLOATS, NUMBERS, Call, draws

UNARY = """abs arccos arccosh arcsin arcsinh arctan arctanh cbrt ceil cos cosh degrees erf
    exp expm1 fix floor gamma gammaln log log10 log1p log2 logical_not negative radians rcbrt
    reciprocal relu rint round rsqrt sigmoid sign sin sinh softsign sqrt square tan tanh trunc
    _contrib_round_ste _contrib_sign_ste _contrib_div_sqrt_dim _copy BlockGrad make_loss"""
COMPARISONS = """equal not_equal greater greater_equal lesser lesser_equal logical_and logical_or
    logical_xor"""
IN_EVERY_FORM = [*COMPARISONS.split(), "mod", "maximum", "minimum", "hypot"]
ARITHMETIC = ["add", "sub", "mul", "div"]
SCALAR_ARITHMETIC = ["plus", "minus", "rminus", "mul", "div", "rdiv", "rmod"]


def operand(r, shape, dtype, largest=100):
    """Small or large values, or halves, which make ties and exact results likely."""
    if dtype in FLOATS and r.chance(0.3):
        return np.asarray(r.whole(shape, dtype, -6, 6) / 2, dtype)
    limit = r.pick(1, 3, 3, 10, largest)
    return r.array(shape, dtype, -limit, limit)


def divisor(r, op, shape, dtype):
    array = operand(r, shape, dtype)
    if op.endswith("div") and dtype not in FLOATS:
        array[array == 0] = 2  # MXNet would crash
    return array


def part(r, shape):
    """A shape that broadcasts to this one."""
    kept = shape[r.int(0, len(shape) - 1) :] if shape and r.chance(0.3) else shape
    return tuple(1 if r.chance(0.3) else extent for extent in kept)


def scalar_attrs(r, largest=300):
    special = r.pick(0.5, -0.5, 0.1, largest, "inf", "-inf", "nan")
    value = r.pick(r.int(-4, 4), r.int(-9, 9), r.float(-3, 3), special)
    return {"scalar": r.maybe(value, 0.95), "is_int": r.maybe(r.flag())}


@draws(*UNARY.split())
def unary(r, op):
    return Call(op, operand(r, r.any_shape(), r.dtype(DTYPES)))


@draws("erfinv", exception="floats only: for an integer other than 0 MXNet's result is undefined")
def erfinv(r, op):
    data = r.array(r.any_shape(), r.dtype(FLOATS), -1.05, 1.05)
    return Call(op, r.sprinkle(data, (1, -1, 0.9999999, 1e-9)) if r.flag() else data)


@draws(*(f"_{name}" for name in IN_EVERY_FORM), *(f"elemwise_{name}" for name in ARITHMETIC))
def same_shape(r, op):
    shape, dtype = r.any_shape(), r.dtype(DTYPES)
    return Call(op, operand(r, shape, dtype), divisor(r, op, shape, dtype))


@draws(*(f"broadcast_{name}" for name in IN_EVERY_FORM + ARITHMETIC))
def broadcast(r, op):
    shape, dtype = r.any_shape(most_rank=5), r.dtype()

    return Call(op, operand(r, part(r, shape), dtype), divisor(r, op, part(r, shape), dtype))


@draws(*(f"_{name}_scalar" for name in IN_EVERY_FORM + SCALAR_ARITHMETIC))
@draws("smooth_l1", "_contrib_gradientmultiplier")
def scalar(r, op):
    return Call(op, operand(r, r.any_shape(), r.dtype(DTYPES)), **scalar_attrs(r))


@draws(
    "_power",
    "broadcast_power",
    "_power_scalar",
    "_rpower_scalar",
    exception="integers up to 10: MXNet takes their powers in float32, and beyond 2^24 the last "
    "bit is the C library's choice",
)
def power(r, op):
    shape, dtype = r.any_shape(), r.dtype()
    largest = 100 if dtype in FLOATS else 10
    if op.endswith("scalar"):
        return Call(op, operand(r, shape, dtype, largest), **scalar_attrs(r, largest))
    shapes = [shape if op == "_power" else part(r, shape) for _ in range(2)]
    return Call(op, *(operand(r, each, dtype, largest) for each in shapes))


@draws("clip")
def clip(r, op):
    low = r.pick(0, r.float(-3, 1), r.float(-3, 1), "-inf")
    high = r.pick(6, r.float(-1, 3), r.float(-1, 3), "inf")
    return Call(op, operand(r, r.any_shape(), r.dtype()), a_min=low, a_max=high)


@draws("hard_sigmoid")
def hard_sigmoid(r, op):
    data = operand(r, r.any_shape(), r.dtype())
    return Call(op, data, alpha=r.maybe(r.float(-1, 1)), beta=r.maybe(r.float(-1, 1)))


@draws("_contrib_quadratic")
def quadratic(r, op):
    terms = {name: r.maybe(r.float(-2, 2), 0.8) for name in "abc"}
    return Call(op, r.array(r.any_shape(), r.dtype()), **terms)


@draws("add_n")
def add_n(r, op):
    shape, dtype, count = r.any_shape(), r.dtype(DTYPES), r.int(1, 6)
    return Call(op, *(r.array(shape, dtype) for _ in range(count)), num_args=count)


@draws("where")
def where(r, op):
    shape, dtype = r.any_shape(), r.dtype(DTYPES)
    condition = r.whole(r.pick(shape, shape[:1]), r.dtype(DTYPES), -1, 1)
    if condition.dtype.kind == "f":
        condition = r.sprinkle(condition, (np.nan, 0.25))
    return Call(op, condition, r.array(shape, dtype), r.array(shape, dtype))


@draws("Cast", "amp_cast")
def cast(r, op):
    limit = r.pick(3, 300, 70000)
    data = r.array(r.any_shape(), r.dtype(DTYPES), -limit, limit)
    return Call(op, data, dtype=r.pick(*DTYPES))


@draws("amp_multicast")
def amp_multicast(r, op):
    dtypes = ("float32", "float16", "float16", *NUMBERS)
    inputs = [r.array(r.shape(), r.pick(*dtypes)) for _ in range(r.int(1, 4))]
    return Call(op, *inputs, num_outputs=len(inputs), cast_narrow=r.maybe(r.flag()))


@draws("cast_storage")
def cast_storage(r, op):
    data = r.whole(r.shape(2, 2), r.dtype(), -1, 1)
    return Call(op, data, stype=r.pick("default", "row_sparse", "csr"))
