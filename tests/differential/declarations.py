"""Holds the names and shapes that a result declares against what it computes."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import onnx


def nodes_of(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from nodes_of(attribute.g)


def misnamed(graph: onnx.GraphProto) -> str | None:
    """Says which name is missing or shared."""
    names = Counter(node.name for node in nodes_of(graph))
    return next((f"{count} nodes are named {name!r}" for name, count in names.items() if count > 1 or not name), None)


def undeclared(graph: onnx.GraphProto) -> list[str]:
    declared = {each.name for each in (*graph.value_info, *graph.output)}
    return [name for node in graph.node for name in node.output if name and name not in declared]


def misdeclared(graph: onnx.GraphProto, values: Mapping[str, Any]) -> str | None:
    """Says which value_info is false of `values`. Sizes of one name must be equal, as runtimes take them to be."""
    # The input's author answers for the names on these.
    given = {name for node in graph.node if node.domain for name in node.output} | {each.name for each in graph.output}
    sizes: dict[str, int] = {}
    for declared in graph.value_info:
        value, kind = values.get(declared.name), declared.type.tensor_type
        if not isinstance(value, np.ndarray):
            continue
        shape = value.shape
        if kind.HasField("shape") and len(kind.shape.dim) == value.ndim:
            shape = tuple(
                dim.dim_value
                if dim.HasField("dim_value")
                else sizes.setdefault(dim.dim_param, size)
                if dim.dim_param and declared.name not in given
                else size
                for dim, size in zip(kind.shape.dim, value.shape, strict=True)
            )
        elif kind.HasField("shape"):
            return f"{declared.name} has rank {value.ndim}, not {len(kind.shape.dim)}"
        if (dtype := onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type), shape) != (value.dtype, value.shape):
            return f"{declared.name} is {value.dtype}{list(value.shape)}, not {dtype}{list(shape)}"
    return None
