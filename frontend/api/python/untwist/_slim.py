"""A stand-in for `onnxslim.slim`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from . import _core
from ._check import Check
from ._drop_in import by_name, job_for, listed
from ._models import load, save, to_message, warn

if TYPE_CHECKING:
    from onnx import ModelProto

    Source = ModelProto | str | os.PathLike[str]


def shapes_in(texts: Sequence[str]) -> dict[str, list[int]]:
    shapes = {}
    for text in texts:
        name, _, sizes = text.rpartition(":")
        try:
            shapes[name] = [int(size) for size in sizes.split(",")] if sizes else []
        except ValueError:
            raise _core.Error(f"input shape {text!r} is not of the form NAME:1,3,224,224") from None
    return shapes


def check_at(texts: Sequence[str]) -> Check:
    import numpy

    files = [text.rpartition(":") for text in texts if text.endswith(".npy")]
    shapes = shapes_in([text for text in texts if not text.endswith(".npy")])
    return Check(shapes, {name: numpy.load(path) for name, _, path in files})


def slim(
    model: Source | list[Source],
    output_model: str | os.PathLike[str] | None = None,
    *,
    model_check: bool = False,
    input_shapes: Sequence[str] | Mapping[str, Sequence[int]] | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    no_shape_infer: bool = False,
    no_constant_folding: bool = False,
    skip_optimizations: Sequence[str] | None = None,
    dtype: str | None = None,
    skip_fusion_patterns: Sequence[str] | None = None,
    size_threshold: int | None = None,
    inspect: bool = False,
    dump_to_disk: bool = False,
    save_as_external_data: bool = False,
    model_check_inputs: Sequence[str] | None = None,
    verbose: bool = False,
    target: str | os.PathLike[str] = "portable",
) -> ModelProto | None:
    """Returns the optimized model, or writes it to `output_model` and returns None.

    The arguments but `target` are onnxslim's. A list of models is only inspected. If `model_check` finds a difference,
    a warning says where, nothing is written, and the result is None. If it cannot compare, it raises an error.
    """
    if dump_to_disk:
        raise _core.Error(
            "dump_to_disk is not supported; use untwist.optimize(model, 'out.json'), or what inspect prints"
        )
    if isinstance(model, list) or inspect:
        for one in model if isinstance(model, list) else [model]:
            print(load(one).inspect())
    if isinstance(model, list):
        return None

    skip = [*listed(skip_optimizations), *listed(skip_fusion_patterns)]
    options = {
        "input_shapes": by_name(input_shapes if isinstance(input_shapes, Mapping) else shapes_in(listed(input_shapes))),
        "inputs": listed(inputs),
        "outputs": listed(outputs),
        "freeze_initializers": True,
        "skip": [*skip, "constant_folding"] if no_constant_folding else skip,
        "max_fold_bytes": int(size_threshold) if size_threshold else None,
    }
    check = check_at(listed(model_check_inputs) if model_check else [])
    job = job_for(model, check, options, target=target, infers_shapes=not no_shape_infer, dtype=dtype)
    result, _ = job.optimize()
    if model_check and (difference := check.difference(job, result)):
        warn(difference)
        return None
    result = job.convert(result)
    if not output_model:
        return to_message(result)
    save(result, output_model, bool(save_as_external_data))
    return None
