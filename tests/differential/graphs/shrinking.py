"""Cuts a failing graph down. Subgraphs stay whole."""

import contextlib
import itertools
from dataclasses import replace

import numpy as np
from graphs.commands import Failure, interpret

MOST_TRIALS = 300


def pruned(case):
    """Without the nodes and values that no output needs."""
    live = {head[0] for head in case.heads}
    for number in reversed(range(len(case.nodes))):
        if number in live:
            live |= {source[0] for source in case.nodes[number]["inputs"]}
    numbers = {old: new for new, old in enumerate(sorted(live))}

    def renumbered(entries):
        return [[numbers[node], *rest] for node, *rest in entries]

    nodes = [case.nodes[i] | {"inputs": renumbered(case.nodes[i]["inputs"])} for i in numbers]
    names = {node["name"] for node in nodes}
    inputs = {name: array for name, array in case.inputs.items() if name in names}
    weights = {name: array for name, array in case.weights.items() if name in names}
    return replace(case, nodes=nodes, heads=renumbered(case.heads), inputs=inputs, weights=weights)


def exposed(case):
    """With every tensor as an output."""
    entries = case.heads + [source for node in case.nodes for source in node["inputs"]]
    return replace(case, heads=[list(entry) for entry in sorted(set(map(tuple, entries)))])


def redirected(case, old, new):
    def swapped(entries):
        return [new if entry == old else entry for entry in entries]

    nodes = [node | {"inputs": swapped(node["inputs"])} for node in case.nodes]
    return replace(case, nodes=nodes, heads=swapped(case.heads))


def with_variable(case, entry, value, role):
    """A new first node, among the "inputs" or "weights", takes the place of that tensor."""

    def shifted(entries):
        return [[0, 0, 0] if each == entry else [each[0] + 1, *each[1:]] for each in entries]

    name = f"{case.nodes[entry[0]]['name']}_{entry[1]}"
    nodes = [node | {"inputs": shifted(node["inputs"])} for node in case.nodes]
    nodes.insert(0, {"op": "null", "name": name, "inputs": []})
    values = {role: getattr(case, role) | {name: value}}
    return replace(case, nodes=nodes, heads=shifted(case.heads), **values)


def with_smaller_extents(case):
    """An extent is cut wherever it occurs, or else on one axis."""

    def cut(arrays, axis, old, new):
        def kept(shape):
            return [
                slice(new if n == old and axis in (i, None) else n) for i, n in enumerate(shape)
            ]

        return {name: np.array(array[tuple(kept(array.shape))]) for name, array in arrays.items()}

    places = {(n, axis) for x in case.inputs.values() for axis, n in enumerate(x.shape) if n > 1}
    for old, axis in sorted(places, reverse=True):
        for cutting in itertools.product((None, axis), [old], sorted({1, (old + 1) // 2})):
            inputs, weights = cut(case.inputs, *cutting), cut(case.weights, *cutting)
            yield replace(case, inputs=inputs, weights=weights)


def candidates(program, case):
    """Smaller graphs, the boldest first. Not all are valid."""
    everything = exposed(case)
    computed = [entry for entry in everything.heads if case.nodes[entry[0]]["op"] != "null"]
    for entry in computed:
        if case.heads != [entry]:
            yield replace(case, heads=[entry])
    for at in range(len(case.heads) if len(case.heads) > 2 else 0):
        yield replace(case, heads=case.heads[:at] + case.heads[at + 1 :])
    with contextlib.suppress(Failure):
        values = dict(
            zip(map(tuple, everything.heads), interpret(program, everything), strict=True)
        )
        for entry in reversed(computed):
            value = values[tuple(entry)]
            for role in ("inputs", "weights"):
                yield with_variable(case, entry, value, role)
            for source in case.nodes[entry[0]]["inputs"][:2]:
                if values[tuple(source)].shape == value.shape:
                    yield redirected(case, entry, source)
    yield from with_smaller_extents(case)


def shrink(program, case, fails):
    """The smallest graph found, in a bounded number of trials, of which `fails` still holds."""
    tried = set()
    while True:
        for candidate in map(pruned, candidates(program, case)):
            if len(tried) == MOST_TRIALS:
                return case
            if (text := candidate.to_json()) in tried:
                continue
            tried.add(text)
            if fails(candidate):
                case = candidate
                break
        else:
            return case
