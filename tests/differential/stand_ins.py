"""Expected values for calls that MXNet cannot run on a CPU, from calls that it can."""

import importlib
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from drawing import Call, Defined, Weight, plain

EVALUATOR = ContextVar("evaluator", default=None)


class MXNetOnFirstUse:
    def __getattr__(self, name):
        return getattr(importlib.import_module("oracle").mx, name)


mx = MXNetOnFirstUse()


@contextmanager
def evaluating_with(evaluator):
    """For drawing without MXNet."""
    token = EVALUATOR.set(evaluator)
    try:
        yield
    finally:
        EVALUATOR.reset(token)


def evaluate(call):
    if evaluator := EVALUATOR.get():
        return evaluator(call)
    oracle = importlib.import_module("oracle")
    return oracle.forward(oracle.as_graph(call))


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
