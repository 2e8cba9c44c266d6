"""Makes a failing case small."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.differential.builder import element_type
from tests.differential.cases import Case
from tests.differential.check import probe, runs_of


def reads(node: onnx.NodeProto) -> set[str]:
    return set(node.input).union(*(reads(inner) for attribute in node.attribute for inner in attribute.g.node))


def pruned(case: Case, outputs: Sequence[onnx.ValueInfoProto], given: Sequence[str] = ()) -> Case:
    """With only what `outputs` need. Nothing computes the values `given`."""
    old = case.model.graph
    needed = {output.name for output in outputs}
    nodes: list[onnx.NodeProto] = []
    for node in reversed(old.node):
        if needed.intersection(node.output) and not set(given).intersection(node.output):
            nodes.insert(0, node)
            needed |= reads(node)
    inputs = [declared for declared in old.input if declared.name in needed]
    constants = [tensor for tensor in old.initializer if tensor.name in needed]
    inner = needed - {output.name for output in outputs} - set(given)
    declarations = [declared for declared in old.value_info if declared.name in inner]
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    model.graph.CopyFrom(helper.make_graph(nodes, old.name, inputs, outputs, constants, value_info=declarations))
    feeds = [{name: array for name, array in feed.items() if name in needed} for feed in case.feeds]
    return replace(case, model=model, feeds=feeds)


def smaller(case: Case) -> Iterator[Case]:
    graph = case.model.graph
    for feed in case.feeds if len(case.feeds) > 1 else []:
        yield replace(case, feeds=[feed])
    if case.costs:
        yield replace(case, costs=None)
    for key in sorted(case.target.keys() - {"version"}):
        yield replace(case, target={name: value for name, value in case.target.items() if name != key})
    for i in range(len(graph.output) if len(graph.output) > 1 else 0):
        yield pruned(case, [*graph.output[:i], *graph.output[i + 1 :]])
    if graph.value_info:
        bare = pruned(case, graph.output)
        bare.model.graph.ClearField("value_info")
        yield bare
    values = {}
    with contextlib.suppress(Exception):  # The runtime's exceptions share no other base.
        values = probe(case.model)(runs_of(case)[0].feed)
    outputs = [output.name for output in graph.output]
    for name, array in values.items():
        if name in outputs or not isinstance(array, np.ndarray):
            continue
        yield pruned(case, [helper.make_tensor_value_info(name, element_type(array.dtype), [None] * array.ndim)])
        cut = pruned(case, graph.output, [name])
        cut.model.graph.input.append(helper.make_tensor_value_info(name, element_type(array.dtype), array.shape))
        yield replace(cut, feeds=[feed | {name: array} for feed in cut.feeds])
        cut = pruned(case, graph.output, [name])
        cut.model.graph.initializer.append(numpy_helper.from_array(array, name))
        yield cut


def shrink(case: Case, fails: Callable[[Case], bool]) -> Case:
    def weight(case: Case) -> int:
        graph = case.model.graph
        options = len(case.feeds) + bool(case.costs) + len(case.target)
        return len(graph.node) + len(graph.output) + bool(graph.value_info) + options

    while found := next((less for less in smaller(case) if weight(less) < weight(case) and fails(less)), None):
        case = found
    return case
