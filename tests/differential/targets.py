"""Random targets, and whether a result keeps within their limits."""

import random
from typing import Any

import onnx

Target = dict[str, Any]

NEWEST_RUNNABLE_OPSET = 28
REFUSALS = ("no graph was found within the limits", "cannot be written in opset")


def draw_target(rng: random.Random, model: onnx.ModelProto, may_fuse_attention: bool) -> Target:
    bases = ("onnx", "onnx", "onnx", "portable", "portable", *(("fused", "onnxruntime") if may_fuse_attention else ()))
    target: Target = {"version": 1, "base": rng.choice(bases)}
    if rng.random() < 0.4:
        target["opset"] = rng.randint(7, NEWEST_RUNNABLE_OPSET)
    ops = sorted({node.op_type for node in model.graph.node if not node.domain} - {"Constant"})
    if ops and rng.random() < 0.15:
        target["forbid"] = [rng.choice(ops)]
    if rng.random() < 0.08:
        target["max_rank"] = rng.choice((3, 4, 4))
    return target


def may_refuse(target: Target, message: str) -> bool:
    has_limits = any(key in target for key in ("opset", "forbid", "max_rank"))
    return has_limits and any(refusal in message for refusal in REFUSALS)


def breach(target: Target, model: onnx.ModelProto) -> str | None:
    opset = next(entry.version for entry in model.opset_import if not entry.domain)
    if opset != target.get("opset", opset):
        return f"opset {opset}"
    for node in model.graph.node:
        if node.op_type in target.get("forbid", ()) and not node.domain:
            return node.op_type
    for value in onnx.shape_inference.infer_shapes(model).graph.value_info if "max_rank" in target else ():
        if len(value.type.tensor_type.shape.dim) > target["max_rank"]:
            return f"the rank of {value.name}"
    return None
