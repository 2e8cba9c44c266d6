"""Small seeded changes to a model, each of one kind."""

import random
from collections.abc import Callable

import numpy as np
import onnx
from onnx import numpy_helper

# Makes one change in place and says what it was, or returns None if the graph has no place for it.
Change = Callable[[onnx.GraphProto, random.Random], str | None]

FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16)


def stored(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto]:
    constants = (node for node in graph.node if node.op_type == "Constant" and node.attribute[0].name == "value")
    return {t.name: t for t in graph.initializer} | {node.output[0]: node.attribute[0].t for node in constants}


def attribute(graph: onnx.GraphProto, rng: random.Random) -> str | None:
    """Scales a float, steps or flips an integer, or moves one unit of padding to the other side."""
    kinds: dict[tuple[str, str], list[tuple[onnx.NodeProto, onnx.AttributeProto]]] = {}
    for node in graph.node:
        for one in node.attribute:
            is_number = one.type in (one.FLOAT, one.INT) and one.name not in ("to", "group") and node.input
            if is_number or (one.name == "pads" and one.ints[0] > 0):
                kinds.setdefault((node.op_type, one.name), []).append((node, one))
    if not kinds:
        return None
    node, one = rng.choice(rng.choice(list(kinds.values())))
    if one.type == one.FLOAT:
        one.f *= rng.choice([10, 1000] if one.name == "epsilon" else [0.5, 1.1])
    elif one.type == one.INT:
        one.i = 1 - one.i if one.i in (0, 1) else one.i - 1
    else:
        one.ints[0] -= 1
        one.ints[len(one.ints) // 2] += 1
    return f"{one.name} of the {node.op_type} that gives {node.output[0]}"


def permutation(graph: onnx.GraphProto, rng: random.Random) -> str | None:
    """Swaps two axes in a Transpose."""
    nodes = [node for node in graph.node if node.op_type == "Transpose" and node.attribute]
    if not nodes:
        return None
    node = rng.choice(nodes)
    perm = node.attribute[0].ints
    i, j = rng.sample(range(len(perm)), 2)
    perm[i], perm[j] = perm[j], perm[i]
    return f"axes {i} and {j} of the Transpose that gives {node.output[0]}"


def row(graph: onnx.GraphProto, rng: random.Random) -> str | None:
    """Negates one row of a weight, or makes it zero. Half of the rows are among the first 16, which ids reach."""
    types = (*FLOATS, onnx.TensorProto.INT8)
    weights = [(name, t) for name, t in stored(graph).items() if len(t.dims) >= 2 and t.data_type in types]
    if not weights:
        return None
    name, tensor = rng.choice(weights)
    values = numpy_helper.to_array(tensor).copy()
    index = rng.randrange(rng.choice([len(values), min(len(values), 16)]))
    values[index] *= rng.choice([-1, 0])
    tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    return f"row {index} of {name}"


def bound(graph: onnx.GraphProto, rng: random.Random) -> str | None:
    """Moves a constant bound of a Clip, a Slice or a comparison, or gives a Relu an upper one."""
    tensors = stored(graph)
    ops = ("Clip", "Min", "Max", "Slice", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
    places = [(n, port) for n in graph.node if n.op_type in ops for port in (1, 2) if port < len(n.input)]
    places = [(node, port) for node, port in places if node.input[port] in tensors]
    places += [(node, 0) for node in graph.node if node.op_type == "Relu"]
    if not places:
        return None
    node, port = rng.choice(places)
    if node.op_type == "Relu":
        node.op_type = "Clip"
        node.input.extend(["seeded zero", "seeded bound"])
        graph.initializer.append(numpy_helper.from_array(np.array(0, np.float32), "seeded zero"))
        values = np.array(rng.choice([1, 3, 6]), np.float32)
    else:
        values = numpy_helper.to_array(tensors[node.input[port]])
        values = (values - np.array(rng.choice([-1, 1]), values.dtype)).astype(values.dtype)
        node.input[port] = "seeded bound"
    graph.initializer.append(numpy_helper.from_array(np.asarray(values), "seeded bound"))
    return f"a bound of the {node.op_type} that gives {node.output[0]}"


CHANGES: dict[str, Change] = {"attribute": attribute, "permutation": permutation, "row": row, "bound": bound}
