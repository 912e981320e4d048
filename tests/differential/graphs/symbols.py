"""Writes Calls as symbol JSON, loops and branches included, without MXNet."""

from dataclasses import dataclass

from drawing import Call, Output, plain
from operator_cases import Case


@dataclass(eq=False)
class Formal:
    """A variable of a subgraph, which stands for `actual` outside it."""

    actual: object


class Symbol:
    """The nodes that `heads` depend on, in MXNet's order. `leaves` are the variables, by name."""

    def __init__(self, heads, prefix=""):
        self.prefix, self.nodes, self.leaves, self.numbers = prefix, [], {}, {}
        self.heads = [self.entry(head) for head in heads]

    def entry(self, item):
        if isinstance(item, Output):
            return [self.entry(item.call)[0], item.index, 0]
        if id(item) not in self.numbers:
            self.nodes.append(self.node(item))
            self.numbers[id(item)] = len(self.nodes) - 1
        return [self.numbers[id(item)], 0, 0]

    def node(self, item):
        if not isinstance(item, Call):
            name = f"{self.prefix}in{len(self.leaves)}"
            self.leaves[name] = item
            return {"op": "null", "name": name, "inputs": []}
        inputs = [self.entry(source) for source in item.inputs]
        name = f"{self.prefix}node{len(self.nodes)}"
        node = {"op": item.op, "name": name, "attrs": item.attrs, "inputs": inputs}
        if isinstance(item, Nested):
            node["subgraphs"] = [
                Symbol(heads, f"{name}_{i}_").document() for i, heads in enumerate(item.bodies)
            ]
        return node

    def document(self):
        variables = [i for i, node in enumerate(self.nodes) if node["op"] == "null"]
        return {"nodes": self.nodes, "arg_nodes": variables, "heads": self.heads}

    def case(self, name, is_input, numpy_shapes):
        case = Case(name, self.nodes, self.heads, {}, {}, [], numpy_shapes)
        for key, leaf in self.leaves.items():
            (case.inputs if is_input(leaf) else case.weights)[key] = plain(leaf)
        return case


class Nested(Call):
    """A node with subgraphs. Its inputs are `first`, then whatever else the bodies read."""

    def __init__(self, op, first, *bodies):
        # MXNet wants each result of a subgraph to be a node of its own.
        self.bodies = [[Call("_copy", head) for head in body] for body in bodies]
        self.variables = [list(Symbol(body).leaves.values()) for body in self.bodies]
        self.passed = list({id(x): x for x in [*first, *sum(self.variables, [])]}.values())
        inputs = [leaf.actual if isinstance(leaf, Formal) else leaf for leaf in self.passed]
        count = len(self.bodies[-1])
        super().__init__(op, *inputs, num_args=len(inputs) + len(bodies), num_outputs=count)


def places(items, among):
    identities = [id(item) for item in among]
    return str([identities.index(id(item)) for item in items])


def foreach(row, state, output, following):
    call = Nested("_foreach", [row, state], [output, following])
    (variables,) = call.variables
    call.attrs |= {
        "num_out_data": "1",
        "in_data_locs": places([row], variables),
        "in_state_locs": places([state], variables),
        "remain_locs": places(call.passed[2:], variables),
    }
    return call


def while_loop(states, condition, output, following, most):
    call = Nested("_while_loop", states, [condition], [output, *following])
    call.attrs |= {
        "num_out_data": "1",
        "max_iterations": str(most),
        "cond_input_locs": places(call.variables[0], call.passed),
        "func_input_locs": places(call.variables[1], call.passed),
        "func_var_locs": places(states, call.variables[1]),
    }
    return call


def cond(condition, then, otherwise):
    call = Nested("_cond", [], [condition], [then], [otherwise])
    for part, variables in zip(("cond", "then", "else"), call.variables, strict=True):
        call.attrs[f"{part}_input_locs"] = places(variables, call.passed)
    return call
