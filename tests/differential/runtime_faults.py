"""Operands on which ONNX Runtime departs from ONNX's specification, so that it cannot judge a result."""

import numpy as np
import onnx

SUSPECTS = ("Reduce", "ArgM", "MatMul", "Gemm", "GatherND", "PRelu", "Concat", "Squeeze")


def attribute(node: onnx.NodeProto, name: str, default):
    return next((onnx.helper.get_attribute_value(one) for one in node.attribute if one.name == name), default)


def departs(node: onnx.NodeProto, operands: list[np.ndarray], result: np.ndarray) -> bool:
    if node.op_type.startswith(("Reduce", "ArgM")):
        # It ignores the negative axes of an empty tensor, and so gives another shape than ONNX infers.
        axes = operands[1] if len(operands) > 1 else attribute(node, "axes", [attribute(node, "axis", 0)])
        return operands[0].size == 0 and any(axis < 0 for axis in axes)
    if node.op_type == "MatMul":
        # It leaves a batch of empty sums unwritten, so that a graph differs from itself.
        return operands[0].shape[-1] == 0 and result.size > 0 and any(operand.ndim != 2 for operand in operands)
    if node.op_type == "Gemm":
        # Likewise, where no bias is added to them.
        return operands[0].size == 0 and result.size > 0 and len(operands) == 2
    if node.op_type == "Concat":
        # It accepts an empty operand whose other sizes do not fit, and leaves a gap unwritten.
        return len({tuple(np.delete(operand.shape, attribute(node, "axis", 0))) for operand in operands}) > 1
    if node.op_type == "Squeeze":
        # Here ONNX's checker is at fault: in old opsets it infers a wrong shape from axes that are not in order.
        return attribute(node, "axes", []) != sorted(attribute(node, "axes", []))
    if node.op_type == "GatherND":
        # It accepts indices that are out of range, if the result is empty.
        data, indices = operands
        sizes = np.array(data.shape[attribute(node, "batch_dims", 0) :][: indices.shape[-1]])
        return bool(((indices >= sizes) | (indices < -sizes)).any())
    if node.op_type == "PRelu":
        # It adds up both branches, so an infinity in the one that is not taken gives NaN.
        return not all(np.isfinite(operand).all() for operand in operands)
    return False


def runtime_is_wrong(graph: onnx.GraphProto, values: dict[str, np.ndarray]) -> bool:
    """`values` has the inputs of `graph`, and all that it computes."""
    values = {constant.name: onnx.numpy_helper.to_array(constant) for constant in graph.initializer} | values
    return any(
        departs(node, [values[name] for name in node.input if name], values[node.output[0]]) for node in graph.node
    )
