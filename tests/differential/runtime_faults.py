"""Where ONNX Runtime departs from ONNX's specification, so that it cannot judge a result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx


@dataclass(frozen=True)
class Use:
    """A node as it ran."""

    node: onnx.NodeProto
    opset: int
    operands: list[np.ndarray]
    result: np.ndarray

    def attribute(self, name: str, default: Any) -> Any:
        return next((onnx.helper.get_attribute_value(one) for one in self.node.attribute if one.name == name), default)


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


def differs_in_nans(use: Use, compute: Callable[..., np.ndarray]) -> bool:
    with np.errstate(all="ignore"):
        return bool((np.isnan(use.result) != np.isnan(compute(*use.operands))).any())


def einsum(use: Use) -> bool:
    """It sums an operand's own axes before it multiplies, which hides that infinities of both signs are added."""
    terms, result = use.attribute("equation", b"").decode().split("->")
    summed = "".join(sorted(set(terms) - set(result + ",")))
    axes = tuple(range(len(summed)))
    return differs_in_nans(use, lambda *operands: np.einsum(f"{terms}->{summed}{result}", *operands).sum(axes))


def instance_normalization(use: Use) -> bool:
    """It scales the input and the mean apart, so an infinite scale gives their difference as NaN."""
    x, scale, bias = use.operands
    axes = tuple(range(2, x.ndim))
    scale, bias = (np.expand_dims(y, (0, *axes)) for y in (scale, bias))
    return bool(np.isinf(scale).any()) and differs_in_nans(
        use, lambda *_: (x - x.mean(axes, keepdims=True)) * scale + bias
    )


FAULTS: dict[str, Callable[[Use], bool]] = {
    "Concat": concat,
    "ConcatFromSequence": concat,
    "Squeeze": squeeze,
    "GatherND": gather_nd,
    "Einsum": einsum,
    "InstanceNormalization": instance_normalization,
}


def is_quantized(model: onnx.ModelProto) -> bool:
    """Its optimizations change such values: they merge pairs of unlike scales, and quantize a product's operand."""
    return any(node.op_type == "DequantizeLinear" for node in model.graph.node)


def is_empty_attention(feed: dict[str, np.ndarray]) -> bool:
    """Its fused attention fails on an empty batch or sequence."""
    return any(array.size == 0 for array in feed.values())


def misdeclares(model: onnx.ModelProto, outputs: list[np.ndarray]) -> bool:
    """Its optimizations believe the declared size of an output, which is part of the interface and must stay."""
    return any(
        dim.HasField("dim_value") and dim.dim_value != size
        for declared, array in zip(model.graph.output, outputs, strict=True)
        for dim, size in zip(declared.type.tensor_type.shape.dim, array.shape, strict=False)
    )


def faulty_optimizers(model: onnx.ModelProto) -> list[str]:
    """It moves a Transpose through a Pad as if that had no `axes`."""
    has_axes = any(node.op_type == "Pad" and node.input[3:] for node in model.graph.node)
    return ["TransposeOptimizer", "TransposeOptimizer_CPUExecutionProvider"] if has_axes else []


def is_suspect(model: onnx.ModelProto) -> bool:
    return any(node.op_type in FAULTS for node in model.graph.node)


def runtime_is_wrong(model: onnx.ModelProto, values: dict[str, np.ndarray]) -> bool:
    """`values` has the inputs of `model`, and all that its main graph computes."""
    values = {constant.name: onnx.numpy_helper.to_array(constant) for constant in model.graph.initializer} | values
    opset = model.opset_import[0].version
    return any(
        FAULTS[node.op_type](Use(node, opset, [values[name] for name in node.input if name], values[node.output[0]]))
        for node in model.graph.node
        if node.op_type in FAULTS
    )
