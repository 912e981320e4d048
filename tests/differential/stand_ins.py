"""Expected values for calls that MXNet cannot run on a CPU, from calls that it can."""

import numpy as np
from drawing import Call, Defined, Weight
from oracle import as_graph, forward, plain


def evaluate(call):
    return forward(as_graph(call))


def with_half(r, call, probability=0.15):
    """Usually `call`, whose inputs are float32; sometimes its float16 twin, computed in float32."""
    if not r.chance(probability) or plain(call.inputs[0]).dtype != np.float32:
        return call
    halves = [plain(item).astype("float16") for item in call.inputs]
    outputs = evaluate(Call(call.op, *(half.astype("float32") for half in halves), **call.attrs))
    inputs = [
        Weight(half) if isinstance(item, Weight) else half
        for item, half in zip(call.inputs, halves, strict=True)
    ]
    return Defined(Call(call.op, *inputs, **call.attrs), [x.astype("float16") for x in outputs])


HALF_IN_SINGLE = "float16 is checked against MXNet's float32, for want of a CPU kernel"
