"""Sequences, RNNs fused and unrolled, and control flow."""

import numpy as np
from drawing import NUMBERS, Call, Defined, Graph, Weight, draws
from stand_ins import HALF_IN_SINGLE, evaluate, mx, with_half

GATES = {"rnn_relu": 1, "rnn_tanh": 1, "gru": 3, "lstm": 4}


@draws(
    "SequenceLast",
    "SequenceMask",
    "SequenceReverse",
    exception="no length is drawn for which MXNet would stray outside the data",
)
def sequence(r, op):
    data, masks = r.array(r.shape(2, 4), r.dtype(NUMBERS)), op == "SequenceMask"
    axis = r.maybe(0 if op == "SequenceReverse" else r.int(0, 1))
    steps, batch = data.shape[axis or 0], data.shape[1 - (axis or 0)]
    lengths = r.whole(batch, r.dtype(NUMBERS), int(op == "SequenceLast"), steps + masks)
    if lengths.dtype.kind == "f" and r.chance(0.3):
        lengths += 0.75
    used = r.maybe(r.chance(0.9), 0.9)
    value = r.maybe(r.pick(1, 2.5, *[-1e4, "-inf"] * (data.dtype.kind == "f"))) if masks else None
    return Call(
        op, data, lengths if used else None, use_sequence_length=used, axis=axis, value=value
    )


def fused_call(r, mode, layers, bidirectional, projection):
    dtype, directions = r.dtype(("float32", "float64")), 1 + bool(bidirectional)
    (steps, batch), features, units = (
        r.ints(2, 1, 5),
        r.int(1, 12),
        r.pick(r.int(1, 6), r.int(7, 20)),
    )
    width = projection or units
    inputs = features + (layers - 1) * directions * width
    count = directions * GATES[mode] * units * (inputs + layers * (width + 2))
    count += directions * layers * units * (projection or 0)
    cells = layers * directions
    return Call(
        "RNN",
        r.array((steps, batch, features), dtype, special=0.15),
        Weight(r.finite(count, dtype, -0.5, 0.5)),
        r.finite((cells, batch, width), dtype, -1, 1),
        r.finite((cells, batch, units), dtype, -1, 1) if mode == "lstm" else None,
        mode=mode,
        state_size=units,
        num_layers=layers,
        bidirectional=bidirectional,
        projection_size=projection,
        state_outputs=True if projection else r.maybe(r.flag(), 0.8),
        p=r.maybe(0.5, 0.2),
    )


def with_lengths(r, call):
    """Each sequence on its own, cut to its length."""
    data, parameters, *states = call.inputs
    attrs = call.attrs | {"state_outputs": True}
    lengths = r.whole(data.shape[1], r.pick("int32", "float32"), 1, len(data))
    results = []
    for i, length in enumerate(lengths.astype(int)):
        own = [state[:, [i]] for state in states]
        output, *last = evaluate(Call("RNN", data[:length, [i]], parameters, *own, **attrs))
        results.append([np.pad(output, ((0, len(data) - length), (0, 0), (0, 0))), *last])
    outputs = [np.concatenate(parts, axis=1) for parts in zip(*results, strict=True)]
    return Defined(Call("RNN", *call.inputs, lengths, use_sequence_length=True, **attrs), outputs)


def with_clipping(r):
    """An LSTM by its definition."""
    call = fused_call(r, "lstm", 1, None, None)
    data, parameters, (hidden,), (cell,) = call.inputs
    rows, low, high = 4 * hidden.shape[1], r.float(-0.5, 0), r.float(0, 0.5)
    ends = np.cumsum([rows * data.shape[2], rows * hidden.shape[1], rows])
    input_weight, hidden_weight, *biases = np.split(parameters.array, ends)
    outputs = []
    for x in data:
        gates = x @ input_weight.reshape(rows, -1).T + hidden @ hidden_weight.reshape(rows, -1).T
        gates = np.split(gates + sum(biases), 4, axis=1)
        entering, kept, _, leaving = (1 / (1 + np.exp(-gate)) for gate in gates)
        cell = np.clip(kept * cell + entering * np.tanh(gates[2]), low, high)
        hidden = leaving * np.tanh(cell)
        outputs.append(hidden)
    attrs = {"state_outputs": True, "lstm_state_clip_min": low, "lstm_state_clip_max": high}
    call = Call("RNN", *call.inputs, **call.attrs | attrs)
    return Defined(call, [np.stack(outputs), hidden[None], cell[None]])


def with_parameters(r, outputs, inputs, known=None):
    """Draws a weight for every other variable. `known` is a symbol that tells their shapes."""
    symbol = mx.sym.Group(outputs)
    known = symbol if known is None else known
    names = known.list_arguments()
    shapes, _, _ = known.infer_shape(
        **{name: inputs[name].shape for name in names if name in inputs}
    )
    weights = {
        name: Weight(r.finite(shape, low=-0.5, high=0.5))
        for name, shape in zip(names, shapes, strict=True)
    }
    return Graph(symbol, weights | inputs)


def plain_cell(r, prefix, units):
    return r.pick(mx.rnn.RNNCell, mx.rnn.LSTMCell, mx.rnn.GRUCell)(units, prefix=prefix)


def unrolled(r):
    """Start states are zeros whose batch size has to be inferred."""
    units, steps = r.int(1, 10), r.int(1, 4)
    shape = (r.int(1, 3), steps, units)
    kind = r.pick("plain", "stack", "bidirectional", "fused", "convolutional")
    cell = plain_cell(r, "first_", units)
    if kind == "stack":
        first, cell = cell, mx.rnn.SequentialRNNCell()
        cell.add(first)
        cell.add(mx.rnn.DropoutCell(0.5))
        cell.add(mx.rnn.ResidualCell(plain_cell(r, "second_", units)))
    elif kind == "bidirectional":
        cell = mx.rnn.BidirectionalCell(cell, plain_cell(r, "second_", r.int(1, 10)))
    elif kind == "fused":
        cell = mx.rnn.FusedRNNCell(
            units, r.int(1, 2), r.pick(*GATES), r.flag(), get_next_state=True
        )
    elif kind == "convolutional":
        shape += r.ints(2, 3, 5)
        kinds = mx.rnn.ConvRNNCell, mx.rnn.ConvLSTMCell, mx.rnn.ConvGRUCell
        cell = r.pick(*kinds)((shape[0], *shape[2:]), r.int(1, 4))
    output, _ = cell.unroll(steps, mx.sym.var("data"), merge_outputs=True)
    return with_parameters(r, [output], {"data": r.finite(shape, low=-1, high=1)})


@draws(
    "RNN",
    exception="lengths are checked against MXNet on each sequence alone, and clipping against the "
    f"definition; {HALF_IN_SINGLE}",
)
def rnn(r, _):
    if r.chance(0.25):
        return unrolled(r)
    if r.chance(0.08):
        return with_clipping(r)
    mode = r.pick("lstm", *GATES)
    projection = r.maybe(r.int(1, 6), 0.3 * (mode == "lstm"))
    call = fused_call(r, mode, r.int(1, 3), r.maybe(r.flag(), 0.8), projection)
    return with_lengths(r, call) if r.chance(0.2) else with_half(r, call)


def formula(r, operands):
    """A few operations on symbols of one shape, which stay small."""
    result = r.pick(*operands)
    for operand in operands:
        result = r.pick(result + operand, result * mx.sym.tanh(operand), operand - result * 0.5)
    return r.pick(result, mx.sym.sin(result), mx.sym.softmax(result))


def variables(r, prefix, count, shape, dtype):
    """Symbols, and their values by name."""
    values = {f"{prefix}{i}": r.finite(shape, dtype, -1, 1) for i in range(count)}
    return [mx.sym.var(name) for name in values], values


def cell_in_foreach(r):
    cell, data = plain_cell(r, "cell_", r.int(1, 10)), mx.sym.var("data")
    output, states = mx.sym.contrib.foreach(cell, data, cell.begin_state())
    known, _ = cell.unroll(1, mx.sym.slice_axis(data, 0, 0, 1), layout="TNC", merge_outputs=True)
    return with_parameters(r, [output, *states], {"data": r.finite(r.shape(3, 3))}, known)


@draws("_foreach")
def foreach(r, _):
    if r.chance(0.25):
        return cell_in_foreach(r)
    shape, dtype = r.shape(1, 4), r.dtype(("float32", "float64"))
    data, data_values = variables(r, "data", r.int(1, 2), shape, dtype)
    states, state_values = variables(r, "state", r.int(0, 2), shape[1:] or (1,), dtype)
    others, other_values = variables(r, "other", r.int(0, 2), shape[1:] or (1,), dtype)

    def inner_step(row, carried):
        return row + carried[0], [mx.sym.tanh(row - carried[0])]

    def step(rows, carried):
        operands = [*rows, *carried, *others]
        outputs = [formula(r, operands) for _ in range(r.int(0 if carried else 1, 2))]
        following = [formula(r, operands) for _ in carried]
        if outputs and len(shape) > 2 and r.chance(0.4):
            start = mx.sym.sum(rows[0], axis=0)
            outputs[0], _ = mx.sym.contrib.foreach(inner_step, outputs[0], [start], name="inner")
        if len(carried) == 2 and r.flag():
            outputs.append(following[0])
            following = r.pick([carried[1], carried[0]], [following[0], carried[0]])
        return outputs, following

    outputs, last = mx.sym.contrib.foreach(step, data, states)
    return Graph(mx.sym.Group([*outputs, *last]), data_values | state_values | other_values)


@draws("_while_loop", exception="steps that do not run, which MXNet leaves unset, are cut off")
def while_loop(r, _):
    shape, dtype = r.shape(1, 3), r.dtype(("float32", "float64"))
    states, values = variables(r, "state", r.int(1, 2), shape, dtype)
    others, other_values = variables(r, "other", r.int(0, 2), shape, dtype)
    most, wanted, counting = r.int(1, 6), r.int(0, 7), r.pick("float32", "int32", "int64")
    values |= other_values | {"count": np.zeros(1, counting), "end": np.array([wanted], counting)}
    rounds, end = min(most, wanted), mx.sym.var("end")

    def step(count, *carried):
        operands = [*carried, *others]
        outputs = [formula(r, operands) for _ in range(r.int(0, 2) if rounds else 0)]
        return outputs, [count + 1, *(formula(r, operands) for _ in carried)]

    condition = r.pick(lambda count, *_: count < end, lambda count, *_: end - count)
    start = [mx.sym.var("count"), *states]
    outputs, last = mx.sym.contrib.while_loop(condition, step, start, max_iterations=most)
    outputs = [mx.sym.slice_axis(output, axis=0, begin=0, end=rounds) for output in outputs]
    return Graph(mx.sym.Group([*outputs, *last]), values)


@draws("_cond")
def cond(r, _):
    shape, dtype, count = r.shape(), r.dtype(("float32", "float64")), r.int(1, 3)
    operands, values = variables(r, "data", r.int(1, 3), shape, dtype)
    values["choice"] = np.array([r.pick(0, 0, -0.0, 1, 0.25, -2, np.nan)], dtype)
    choice = mx.sym.var("choice")

    def leaf():
        return [r.pick(operands[-1], formula(r, operands[: r.int(1, 3)])) for _ in range(count)]

    def nested():
        return mx.sym.contrib.cond(mx.sym.max(operands[0]) > 0.8, leaf, leaf, name="inner")

    condition = r.pick(choice, choice, mx.sym.mean(operands[0]) > choice)
    outputs = mx.sym.contrib.cond(condition, r.pick(leaf, leaf, nested), leaf)
    return Graph(mx.sym.Group(outputs), values)
