"""Operands on which ONNX Runtime departs from ONNX's specification, so that it cannot judge a result."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx


@dataclass(frozen=True)
class Use:
    """A node as it ran."""

    node: onnx.NodeProto
    opset: int
    operands: list[np.ndarray]
    result: np.ndarray

    def attribute(self, name: str, default):
        return next((onnx.helper.get_attribute_value(one) for one in self.node.attribute if one.name == name), default)


def reduction(use: Use) -> bool:
    """It ignores the negative axes of an empty tensor, and so gives another shape than ONNX infers."""
    axes = use.operands[1] if len(use.operands) > 1 else use.attribute("axes", [use.attribute("axis", 0)])
    return use.operands[0].size == 0 and any(axis < 0 for axis in axes)


def matmul(use: Use) -> bool:
    """It leaves a batch of empty sums unwritten, so that a graph differs from itself."""
    return use.operands[0].shape[-1] == 0 and use.result.size > 0 and any(x.ndim != 2 for x in use.operands)


def gemm(use: Use) -> bool:
    """Likewise, where no bias is added to them."""
    return use.operands[0].size == 0 and use.result.size > 0 and len(use.operands) == 2


def concat(use: Use) -> bool:
    """It accepts an empty operand whose other sizes do not fit, and leaves a gap unwritten."""
    parts = use.operands if use.node.op_type == "Concat" else use.operands[0]
    joined = [] if use.attribute("new_axis", 0) else use.attribute("axis", 0)
    return len({tuple(np.delete(x.shape, joined)) for x in parts}) > 1


def squeeze(use: Use) -> bool:
    """Here ONNX's checker is at fault: before opset 11 it infers a wrong shape from axes that are not in order."""
    return use.opset < 11 and use.attribute("axes", []) != sorted(use.attribute("axes", []))


def gather_nd(use: Use) -> bool:
    """It accepts indices that are out of range, if the result is empty."""
    data, indices = use.operands
    sizes = np.array(data.shape[use.attribute("batch_dims", 0) :][: indices.shape[-1]])
    return bool(((indices >= sizes) | (indices < -sizes)).any())


def prelu(use: Use) -> bool:
    """It adds up both branches, so an infinity or NaN in the one that is not taken gives NaN."""
    x, slope = use.operands
    with np.errstate(all="ignore"):
        return bool((np.isnan(use.result) != np.isnan(np.where(x < 0, x * slope, x))).any())


def einsum(use: Use) -> bool:
    """It sums an operand's own axes before it multiplies, which hides that infinities of both signs are added."""
    terms = use.attribute("equation", b"").decode().replace("->", ",").split(",")
    has_own_axis = any("".join(terms).count(label) == 1 for term in terms for label in term)
    return has_own_axis and any(np.isinf(x).any() for x in use.operands)


def instance_normalization(use: Use) -> bool:
    """It scales the input and the mean apart, so an infinite scale gives their difference as NaN."""
    return bool(np.isinf(use.operands[1]).any())


# By a pattern for the operator's name.
FAULTS: dict[str, Callable[[Use], bool]] = {
    "(Reduce|ArgM).*": reduction,
    "MatMul": matmul,
    "Gemm": gemm,
    "Concat(FromSequence)?": concat,
    "Squeeze": squeeze,
    "GatherND": gather_nd,
    "PRelu": prelu,
    "Einsum": einsum,
    "InstanceNormalization": instance_normalization,
}


def is_suspect(model: onnx.ModelProto) -> bool:
    return any(re.fullmatch(pattern, node.op_type) for node in model.graph.node for pattern in FAULTS)


def runtime_is_wrong(model: onnx.ModelProto, values: dict[str, np.ndarray]) -> bool:
    """`values` has the inputs of `model`, and all that its main graph computes."""
    values = {constant.name: onnx.numpy_helper.to_array(constant) for constant in model.graph.initializer} | values
    opset = model.opset_import[0].version
    return any(
        departs(Use(node, opset, [values[name] for name in node.input if name], values[node.output[0]]))
        for node in model.graph.node
        for pattern, departs in FAULTS.items()
        if re.fullmatch(pattern, node.op_type)
    )
