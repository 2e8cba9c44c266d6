"""Steps that depend on sizes which an exporter may misstate, and the misstatements."""

import random
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper

from tests.differential import flow, moves, vendors
from tests.differential.builder import SYMBOLS, Builder, Value, element_type, is_symbolic, need

PLACEHOLDERS = ("None", "?", "*", "-1", "")


def symbolic_axis(b: Builder, x: Value) -> int:
    axes = [axis for axis, size in enumerate(x.shape) if size in SYMBOLS]
    need(axes)
    return b.random.choice(axes)


def resized(x: Value, axis: int, size: int) -> tuple[int, ...]:
    return (*x.shape[:axis], size, *x.shape[axis + 1 :])


def measured(b: Builder, x: Value) -> Value:
    """Reads the sizes of a result that is hard to infer."""
    if not any(map(is_symbolic, x.shape)):
        x = b.input(np.dtype(np.float32), resized(x, 0, b.pick(*SYMBOLS)))
    y = b.pick(vendors.any_operator, vendors.any_operator, flow.call, flow.loop, flow.sequence, flow.branch)(b, x)
    if b.chance(0.5):
        b.last_words += [b.op("Shape", y), y][: b.pick(1, 2)]
    return b.pick(moves.reshape, moves.reshape, moves.sizes, moves.filled, moves.slice_)(b, y)


def cache(b: Builder, x: Value) -> Value:
    """Uses the length of a second input, which nothing ties to that of `x`."""
    axis = symbolic_axis(b, x)
    past = b.input(x.dtype, resized(x, axis, b.pick(*(size for size in SYMBOLS if size != x.shape[axis]))))
    if b.chance(0.5):
        joined = b.op("Concat", *b.random.sample([past, x], 2), axis=axis)
        b.last_words.append(b.pick(moves.sizes, moves.transpose, moves.nothing)(b, joined))
        b.last_words.append(b.op("Shape", joined))
        return x
    start = moves.size_of(b, past, axis)
    end = b.op("Add", start, moves.size_of(b, x, axis))
    table = b.weight(x.dtype, (16, *[1] * (x.rank - axis - 1)))
    return b.op("Add", x, b.op("Slice", table, start, end, gives=(x.shape[axis], *table.shape[1:])))


def spread(b: Builder, x: Value) -> Value:
    """Expands an input that is named like `x`, and has the size 1."""
    axis = symbolic_axis(b, x)
    thin = b.input(x.dtype, resized(x, axis, 1))
    b.draft.inputs[-1].type.tensor_type.shape.dim[axis].dim_param = SYMBOLS[x.shape[axis]]
    wide = b.op("Expand", thin, b.op("Shape", x), gives=x.shape)
    b.last_words.append(b.pick(moves.transpose, moves.nothing)(b, wide))
    return x


def dims_of(declarations: Any) -> Iterator[onnx.TensorShapeProto.Dimension]:
    return (dim for declared in declarations for dim in declared.type.tensor_type.shape.dim)


def misname(rng: random.Random, graph: onnx.GraphProto) -> None:
    """Gives all symbols one name. No step lets two symbols meet in an operator that would tie them."""
    name = rng.choice(PLACEHOLDERS) if rng.random() < 0.5 else min(SYMBOLS.values())
    for dim in dims_of([*graph.input, *graph.value_info]):
        if dim.dim_param:
            dim.Clear()
            if name:
                dim.dim_param = name


def declare_as_traced(rng: random.Random, graph: onnx.GraphProto, values: Mapping[str, Any]) -> None:
    """Declares the shapes that `values` have in one run, as if the inputs' sizes were freed after the export.

    At times a subgraph gets the size 1 for each that it left open.
    """
    outputs = {output.name: output for output in graph.output}
    declared = {declared.name for declared in graph.value_info}
    for name, array in values.items():
        if isinstance(array, np.ndarray) and name not in declared:
            traced = helper.make_tensor_value_info(name, element_type(array.dtype), array.shape)
            if name not in outputs:
                graph.value_info.append(traced)
            elif rng.random() < 0.3:
                outputs[name].CopyFrom(traced)
    if any(node.domain == vendors.DOMAIN for node in graph.node):
        return  # The checker reports nothing after such a node, so it would pass declarations that contradict.
    for body in (attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g")):
        for dim in dims_of(rng.choice([[], body.output, [*body.input, *body.output]])):
            if not dim.HasField("dim_value"):
                dim.dim_value = 1


STEPS = {measured: 5, cache: 4, spread: 1}
