"""A stand-in for `onnxsim.simplify`."""

from __future__ import annotations

import io
import os
import re
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _core
from ._optimize import load, request_for

if TYPE_CHECKING:
    from onnx import ModelProto

    # The name None stands for the only input.
    Shapes = Mapping[str, Sequence[int]] | Mapping[None, Sequence[int]]


def by_name(shapes: Shapes | None) -> dict[str, list[int]]:
    return {name or "": [int(size) for size in shape] for name, shape in (shapes or {}).items()}


def bytes_in(size: str) -> int:
    match = re.fullmatch(r"\s*(\d+\.?\d*)\s*([KMGT]?)B\s*", size.upper())
    if not match:
        raise _core.Error(f"tensor_size_threshold: {size!r} is not a size such as '1.5MB'")
    return int(float(match[1]) * 1024 ** ["", "K", "M", "G", "T"].index(match[2]))


def simplify(
    model: ModelProto | str | os.PathLike[str],
    check_n: int = 0,
    perform_optimization: bool = True,
    skip_fuse_bn: bool = False,
    overwrite_input_shapes: Shapes | None = None,
    test_input_shapes: Shapes | None = None,
    skipped_optimizers: Sequence[str] | None = None,
    skip_constant_folding: bool = False,
    skip_shape_inference: bool = False,
    input_data: Mapping[str, Any] | None = None,
    dynamic_input_shape: bool = False,
    custom_lib: None = None,
    include_subgraph: bool = False,
    unused_output: None = None,
    tensor_size_threshold: str | None = None,
    mutable_initializer: bool = False,
    *,
    input_shapes: Shapes | None = None,
    check_rtol: float | None = None,
    target: str | os.PathLike[str] = "portable",
) -> tuple[ModelProto, bool]:
    """Returns the optimized model, and whether running both showed that it computes the same.

    The arguments but `target` are onnxsim's. The models are compared whatever `check_n` is, and subgraphs are
    always included. If the result is False, a warning says why. An argument that untwist cannot honour raises an error
    that names it.
    """
    import numpy
    import onnx

    for name, value in {"custom_lib": custom_lib, "unused_output": unused_output}.items():
        if value:
            raise _core.Error(f"{name}: this option is not supported")
    if dynamic_input_shape:
        test_input_shapes = test_input_shapes or input_shapes
    else:
        overwrite_input_shapes = overwrite_input_shapes or input_shapes
    skips = {
        "graph_fusion": not perform_optimization,
        "fuse_bn_into_conv": skip_fuse_bn,
        "constant_folding": skip_constant_folding,
    }
    request = request_for(
        {
            "target": target,
            "input_shapes": by_name(overwrite_input_shapes),
            "freeze_initializers": not mutable_initializer,
            "skip": [*(skipped_optimizers or ()), *(name for name, is_skipped in skips.items() if is_skipped)],
            "max_fold_bytes": None if tensor_size_threshold is None else bytes_in(tensor_size_threshold),
        }
    )
    request.overwrites_shapes = True
    if check_rtol is not None:
        request.check_within(check_rtol)
    for name, shape in by_name(test_input_shapes).items():
        request.check_at_shape(name, shape)
    for name, array in (input_data or {}).items():
        npy = io.BytesIO()
        numpy.save(npy, numpy.array(array, order="C"), allow_pickle=False)
        request.check_at_array(name, npy.getvalue())

    job = _core.Job(load(model), request)
    result, _ = job.optimize()
    simplified = onnx.ModelProto.FromString(result.to_onnx())
    if not skip_shape_inference:
        inferred = onnx.shape_inference.infer_shapes(simplified).graph.value_info
        simplified.graph.ClearField("value_info")
        simplified.graph.value_info.extend(inferred)
    try:
        job.check(result)
    except _core.Error as error:
        warnings.warn(f"untwist could not confirm the result: {error}", stacklevel=2)
        return simplified, False
    return simplified, True
