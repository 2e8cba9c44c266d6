"""A stand-in for `onnxsim.simplify`."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _core
from ._check import Check
from ._drop_in import by_name, job_for, listed
from ._models import save, to_message, warn

if TYPE_CHECKING:
    from onnx import ModelProto

    # The name None stands for the only input.
    Shapes = Mapping[str, Sequence[int]] | Mapping[None, Sequence[int]]

# onnxsim's other arguments. untwist has no need of the first kind, and refuses the second.
NEEDLESS = {"gemm_fusion_backend", "gradient_precision", "import_custom_schemas", "input_fill", "providers"}
ADVICE = {
    "certify": "use check_n=1, which compares on sampled inputs",
    "check_gradients": "run onnxsim.grad_health on the result",
    "check_hazards": "run onnxsim.nan_check on the result",
    "custom_rewriter": "write the rules in a target file, and pass it as target",
    "external_data_threshold": "use untwist.slim(model, path, save_as_external_data=True)",
    "extra_optimizers": "every rule is on already, and a target file adds your own",
    "function_rewrite_rules": "write the rules in a target file, and pass it as target",
    "merge_ort_profile": "use untwist.optimize, whose report has the time of each stage",
    "ort_profile": "use untwist.optimize, whose report has the time of each stage",
    "profile": "use untwist.optimize, whose report has the time of each stage",
    "range_opt": "run onnxsim.range_opt on the result",
}


def refuse_unsupported(arguments: Mapping[str, Any]) -> None:
    for name, value in arguments.items():
        if name not in ADVICE and name not in NEEDLESS:
            raise TypeError(f"simplify() got an unexpected keyword argument {name!r}")
        if name in ADVICE and value:
            raise _core.Error(f"{name} is not supported; {ADVICE[name]}")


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
    custom_lib: str | os.PathLike[str] | None = None,
    include_subgraph: bool = False,
    unused_output: Sequence[str] | None = None,
    tensor_size_threshold: str | None = None,
    mutable_initializer: bool = False,
    *,
    initializers_as_constants: bool = True,
    inline_functions: bool = False,
    input_shapes: Shapes | None = None,
    target_opset_version: int | str | None = None,
    check_rtol: float | None = None,
    check_atol: float = 0,
    output_path: str | os.PathLike[str] | None = None,
    target: str | os.PathLike[str] = "portable",
    **others: Any,
) -> tuple[ModelProto, bool]:
    """Returns the optimized model, and whether it passed the comparison with `model`.

    The arguments but `target` are onnxsim's. The models are compared whatever `check_n` is, and a difference gives
    False. If they cannot be compared, that gives False only for a `check_n` above 0. Either way a warning says why.
    An argument that untwist cannot honour raises an error that names what to use instead.
    """
    refuse_unsupported(others)
    if not initializers_as_constants:
        raise _core.Error(
            "initializers_as_constants=False is not supported; use perform_optimization=False with "
            "skip_constant_folding=True"
        )
    if dynamic_input_shape:
        test_input_shapes = test_input_shapes or input_shapes
    else:
        overwrite_input_shapes = overwrite_input_shapes or input_shapes
    skips = {
        "graph_fusion": not perform_optimization,
        "fuse_bn_into_conv": skip_fuse_bn,
        "constant_folding": skip_constant_folding,
    }
    options = {
        "opset": _core.NEWEST_OPSET if target_opset_version == "latest" else target_opset_version,
        "input_shapes": by_name(overwrite_input_shapes),
        "unused_outputs": listed(unused_output),
        "freeze_initializers": not mutable_initializer,
        "skip": [*listed(skipped_optimizers), *(name for name, is_skipped in skips.items() if is_skipped)],
        "max_fold_bytes": None if tensor_size_threshold is None else bytes_in(tensor_size_threshold),
    }
    check = Check(by_name(test_input_shapes), input_data or {}, check_rtol, check_atol, custom_lib)
    job = job_for(
        model, check, options, target=target, infers_shapes=not skip_shape_inference, inlines_functions=inline_functions
    )
    result, _ = job.optimize()
    try:
        problem = check.difference(job, result)
        is_ok = not problem
    except _core.Error as error:
        problem = str(error)
        is_ok = not check_n
    if problem:
        warn(f"untwist could not confirm the result: {problem}")
    if output_path is not None:
        save(result, output_path)
    return to_message(result), is_ok
