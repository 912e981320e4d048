"""Products, activations, normalisation, softmax and loss heads."""

import numpy as np
from drawing import FLOATS, Call, Defined, Label, Weight, draws
from stand_ins import HALF_IN_SINGLE, evaluate, with_half

WIDE = ("float32", "float64")


def extent(r):
    return r.pick(1, r.int(1, 6), r.int(1, 6), r.int(7, 40))


@draws("FullyConnected", exception=HALF_IN_SINGLE)
def fully_connected(r, op):
    data, units = r.array(r.shape(), r.dtype(WIDE), special=0.15), extent(r)
    flatten, no_bias = r.maybe(r.flag()), r.maybe(r.flag())
    features = data.shape[-1] if flatten is False else data[0].size
    weight = Weight(r.array((units, features), data.dtype, special=0.1))
    bias = None if no_bias else Weight(r.array(r.pick((units,), (units,), (units, 1)), data.dtype))
    call = Call(op, data, weight, bias, num_hidden=units, flatten=flatten, no_bias=no_bias)
    return with_half(r, call)


@draws("dot", "batch_dot", exception=HALF_IN_SINGLE)
def dot(r, op):
    dtype, depth = r.dtype(WIDE), (extent(r),)
    flip_a, flip_b = r.maybe(r.flag()), r.maybe(r.flag())
    if op == "dot":
        batch, rows, columns = (), r.shape(0, 2), r.shape(0, 2)
    else:
        batch, rows, columns = r.shape(1, 3, 3), (extent(r),), (extent(r),)
        if r.chance(0.15):
            r.numpy_shapes = True
            batch, rows, columns, depth = (r.ints(1, 0, 2) for _ in range(4))
    lhs = r.array(batch + (depth + rows if flip_a else rows + depth), dtype, special=0.15)
    rhs = r.array(batch + (columns + depth if flip_b else depth + columns), dtype, special=0.15)
    return with_half(r, Call(op, lhs, rhs, transpose_a=flip_a, transpose_b=flip_b))


@draws(
    "khatri_rao",
)
def khatri_rao(r, op):
    columns, dtype = extent(r), r.dtype(WIDE)
    factors = [r.array((r.int(1, 4), columns), dtype) for _ in range(r.int(1, 4))]
    return Call(op, *factors, num_args=len(factors))


@draws(
    *(
        f"_contrib_interleaved_matmul_{kind}_{product}"
        for kind in ("selfatt", "encdec")
        for product in ("qk", "valatt")
    ),
    exception=HALF_IN_SINGLE,
)
def attention(r, op):
    (batch, heads), depth, keys = r.ints(2, 1, 3), extent(r), extent(r)
    queries, parts = (keys, 3) if "selfatt" in op else (extent(r), 2)
    inputs = [r.array((keys, batch, heads * parts * depth), special=0.15)]
    if op.endswith("valatt"):
        inputs.append(r.array((batch * heads, queries, keys), special=0.15))
    elif parts == 2:
        inputs.insert(0, r.array((queries, batch, heads * depth), special=0.15))
    return with_half(r, Call(op, *inputs, heads=heads))


def activations(r, shape, dtypes=FLOATS):
    limit = r.pick(1, 3, 3, 30, 120)
    return r.array(shape, r.dtype(dtypes), -limit, limit, special=0.35)


@draws("Activation")
def activation(r, op):
    kind = r.pick("relu", "sigmoid", "tanh", "softrelu", "softsign")
    return Call(op, activations(r, r.any_shape()), act_type=kind)


@draws("LeakyReLU")
def leaky_relu(r, op):
    data = activations(r, r.shape())
    kind = r.pick(None, "leaky", "prelu", "prelu", "rrelu", "elu", "selu", "gelu")
    slopes = r.pick((1,), data.shape[:2][-1:], data.shape[:2][-1:], data.shape[:2], data.shape[:1])
    return Call(
        op,
        data,
        Weight(r.array(slopes, data.dtype, special=0.1)) if kind == "prelu" else None,
        act_type=kind,
        slope=r.maybe(r.pick(0, 0.1, r.float(-2, 2))),
        lower_bound=r.maybe(r.float(0, 0.3), 0.4),
        upper_bound=r.maybe(r.float(0.3, 1), 0.4),
    ).output(0)


@draws("Dropout", exception="mode=always is drawn only with p=0, since it is otherwise random")
def dropout(r, op):
    mode = r.pick(None, "training", "always")
    share = 0 if mode == "always" else r.maybe(r.float(0, 1))
    return Call(op, activations(r, r.shape()), p=share, mode=mode, axes=r.maybe((0,), 0.3))


def vectors(r, count, length, dtype):
    return [Weight(r.finite(length, dtype)) for _ in range(count)]


def batch_norm_call(r, op, shape, dtype, axis):
    channels, wide = (
        shape[1 if axis is None else axis],
        "float64" if dtype == "float64" else "float32",
    )
    return Call(
        op,
        r.array(shape, dtype),
        *vectors(r, 3, channels, wide),
        Weight(r.finite(channels, wide, 0.01, 4)),
        axis=axis,
        eps=r.maybe(r.pick(1e-5, 2e-5, 0.1, 0)),
        fix_gamma=r.maybe(r.flag(), 0.8),
        use_global_stats=r.maybe(r.flag(), 0.3),
        momentum=r.maybe(0.99, 0.3),
    )


@draws("BatchNorm")
def batch_norm(r, op):
    shape = r.shape(1, 5)
    axis = r.maybe(r.axis(len(shape)), 0.6 if len(shape) > 1 else 1)
    call = batch_norm_call(r, op, shape, r.dtype(FLOATS), axis)
    call.attrs["output_mean_var"] = str(r.chance(0.3))
    return call


@draws("CuDNNBatchNorm", exception="checked against MXNet's BatchNorm, for want of a CPU kernel")
def cudnn_batch_norm(r, op):
    call = batch_norm_call(r, "BatchNorm", r.shape(2, 5), r.dtype(FLOATS), None)
    return Defined(Call(op, *call.inputs, **call.attrs), evaluate(call))


@draws("BatchNorm_v1", "_contrib_SyncBatchNorm")
def older_batch_norm(r, op):
    first = op == "BatchNorm_v1"
    shape = r.pick(r.shape(2, 2), r.shape(4, 4)) if first else r.shape(2, 5)
    call = batch_norm_call(r, op, shape, "float32", None)
    call.attrs |= {"output_mean_var": str(r.chance(0.3))} if first else {"key": "bn", "ndev": "2"}
    return call


def standardization(r, op, shape, length, **attrs):
    """The data may lie far from zero, where a variance from the mean of squares would be lost."""
    dtype, center = "float32" if op == "InstanceNorm" else r.dtype(WIDE), r.pick(0, 0, 20)
    special = 0 if attrs.get("output_mean_var") else 0.25
    inputs = r.array(shape, dtype, center - 3, center + 3, special), *vectors(r, 2, length, dtype)
    return with_half(r, Call(op, *inputs, eps=r.maybe(r.pick(1e-12, 1e-3, 0.1)), **attrs))


SUMS_IN_HALF = "float16 is checked against MXNet's float32, since it rounds each partial sum"


INFINITE_MEANS = (
    "the mean is not asked of infinite data, which MXNet's compensated sum makes NaN or not by "
    f"the elements' order; {SUMS_IN_HALF}"
)


@draws("LayerNorm", exception=INFINITE_MEANS)
def layer_norm(r, op):
    shape = r.shape()
    axis = r.maybe(r.axis(len(shape)))
    length = shape[-1 if axis is None else axis]
    return standardization(r, op, shape, length, axis=axis, output_mean_var=r.maybe(r.flag()))


@draws("GroupNorm", exception=INFINITE_MEANS)
def group_norm(r, op):
    groups = r.maybe(r.int(1, 4), 0.8)
    shape = (r.int(1, 3), (groups or 1) * r.int(1, 9), *r.shape(1, 3))
    attrs = {"num_groups": groups, "output_mean_var": r.maybe(r.flag())}
    return standardization(r, op, shape, groups or 1, **attrs)


@draws("InstanceNorm", exception=HALF_IN_SINGLE)
def instance_norm(r, op):
    shape = r.shape(3, 5)
    return standardization(r, op, shape, shape[1])


@draws("L2Normalization", exception=SUMS_IN_HALF)
def l2_normalization(r, op):
    mode = r.pick(None, "instance", "channel", "spatial")
    data = r.array(r.shape(3 if mode in ("channel", "spatial") else 1, 5), r.dtype(WIDE))
    return with_half(r, Call(op, data, mode=mode, eps=r.maybe(r.pick(0, 1e-5, 0.5))))


@draws("LRN", exception=HALF_IN_SINGLE)
def local_response(r, op):
    call = Call(
        op,
        r.array((r.int(1, 2), extent(r), *r.shape(2, 2)), low=-10, high=10),
        nsize=r.pick(1, 3, 5, 5, 11),
        alpha=r.maybe(r.pick(1e-4, r.float(0, 1))),
        beta=r.maybe(r.pick(0, 0.5, 0.75, 1, r.float(-1, 2))),
        knorm=r.maybe(r.pick(0, 1, r.float(0, 3))),
    )
    return with_half(r, call)


@draws("softmax", "softmin", "log_softmax", exception=SUMS_IN_HALF)
def softmax(r, op):
    data = activations(r, r.any_shape(1), WIDE)
    axis = r.maybe(r.axis(data.ndim))
    attrs = {"axis": axis, "temperature": r.maybe(r.pick("None", 1, r.float(0.1, 5)), 0.4)}
    if op == "softmax" and r.chance(0.4):
        axis = attrs["axis"] = r.int(-1, data.ndim - 1)
        rows = tuple(np.delete(data.shape, axis)) or (1,)
        lengths = r.whole(rows, r.pick("int32", "int64"), 0, data.shape[axis])
        return Call(op, data, lengths, use_length=True, **attrs)
    if r.chance(0.25):
        return Call(op, data, dtype=r.pick("None", *FLOATS), **attrs)
    return with_half(r, Call(op, data, **attrs))


@draws("SoftmaxActivation")
def softmax_activation(r, op):
    mode = r.pick(None, "instance", "channel")
    return Call(op, activations(r, r.shape(3 if mode == "channel" else 1), ("float32",)), mode=mode)


@draws("SoftmaxOutput")
def softmax_output(r, op):
    data = activations(r, r.shape(2, 4), WIDE)
    return Call(
        op,
        data,
        Label(np.zeros_like(data)),
        multi_output=r.maybe(r.flag()),
        preserve_shape=r.maybe(r.flag()),
        grad_scale=r.maybe(2, 0.3),
        ignore_label=r.maybe(0, 0.3),
        use_ignore=r.maybe(True, 0.3),
        normalization=r.maybe(r.pick("null", "batch", "valid"), 0.3),
        out_grad=r.maybe(True, 0.1),
        smooth_alpha=r.maybe(0.1, 0.2),
    )


@draws("LinearRegressionOutput", "LogisticRegressionOutput", "MAERegressionOutput")
def regression_output(r, op):
    data = activations(r, r.shape())
    return Call(op, data, Label(np.zeros_like(data)), grad_scale=r.maybe(0.5))


@draws("SVMOutput")
def svm_output(r, op):
    data = activations(r, r.shape(2, 3))
    attrs = {"margin": r.maybe(2), "regularization_coefficient": r.maybe(0.5)}
    label = Label(np.zeros(data.shape[:-1], data.dtype))
    return Call(op, data, label, use_linear=r.maybe(r.flag()), **attrs)


@draws("MakeLoss")
def make_loss(r, op):
    attrs = {"grad_scale": r.maybe(3), "valid_thresh": r.maybe(0.5)}
    kind = r.maybe(r.pick("null", "batch", "valid"))
    return Call(op, activations(r, r.shape()), normalization=kind, **attrs)


@draws("IdentityAttachKLSparseReg")
def sparse_regulariser(r, op):
    data = activations(r, r.shape(2, 2), ("float32",))
    attrs = {"sparseness_target": r.maybe(0.2), "penalty": r.maybe(0.1), "momentum": r.maybe(0.5)}
    return Call(op, data, Label(r.finite(data.shape[1])), **attrs)
