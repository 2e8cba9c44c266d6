"""`optimize` and `explain`, on each kind of model."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

from . import _core
from ._check import Check
from ._models import is_path, load, save, to_message, warn

if TYPE_CHECKING:
    from onnx import ModelProto
    from typing_extensions import Unpack

Kind = TypeVar("Kind", "ModelProto", str, Path, dict[str, Any])


class Options(TypedDict, total=False):
    """Each is the option of `untwist optimize` that has the like name."""

    target: str | os.PathLike[str]
    opset: int | None
    typical: Mapping[str, int]
    cost: str | os.PathLike[str]
    rules: str | os.PathLike[str]
    exact: bool
    verify: bool
    input_shapes: Mapping[str, Sequence[int]]
    dims: Mapping[str, int]
    inputs: Sequence[str]
    outputs: Sequence[str]
    unused_outputs: Sequence[str]
    input_layouts: Mapping[str, str]
    output_layouts: Mapping[str, str]
    freeze_initializers: bool
    skip: Sequence[str]
    max_fold_bytes: int | None
    max_rank: int | None
    max_layouts: int | None
    max_enodes: int | None
    max_iterations: int | None
    time_limit: float | None


def request_for(options: Mapping[str, Any]) -> _core.Request:
    request = _core.Request()
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise TypeError(f"untwist has no option {name!r}; it has {', '.join(Options.__annotations__)}")
        try:
            setattr(request, name, os.fspath(value) if isinstance(value, os.PathLike) else value)
        except TypeError:
            raise TypeError(f"the option {name!r} cannot be {value!r}") from None
    return request


def start(model: Any, request: _core.Request) -> _core.Job:
    job = _core.Job(load(model), request)
    warn(*job.warnings)
    return job


def optimize(
    model: Kind, output: str | os.PathLike[str] | None = None, **options: Unpack[Options]
) -> tuple[Kind, dict[str, Any]]:
    """Returns the cheapest equivalent of `model`, of the same kind, and the report.

    `model` is a ModelProto, a path, or a JSON graph as a dict or as text. It is left as it is. The result is also
    written to `output`, if that is given. For the path m.onnx it is m.untwist.onnx by default, and is what is returned.

    Raises `untwist.Error` on bad input, and with `verify=True` on a result that fails the comparison.
    """
    job = start(model, request_for({**options, "verify": False}))
    result, report = job.optimize()
    if options.get("verify") and (difference := Check().difference(job, result)):
        raise _core.Error(difference)
    given: Any = model
    if output is None and is_path(given):
        output = Path(given).with_suffix(".untwist" + Path(given).suffix)
    if output is not None:
        save(result, output)

    same_kind: Any
    if output is not None and is_path(given):
        same_kind = os.fspath(output) if isinstance(given, str) else Path(output)
    elif isinstance(given, str):
        same_kind = result.to_json()
    elif isinstance(given, dict):
        same_kind = json.loads(result.to_json())
    else:
        same_kind = to_message(result)
    return same_kind, json.loads(report)


def explain(model: ModelProto | str | os.PathLike[str] | dict[str, Any], **options: Unpack[Options]) -> str:
    """Says, for people, why each Transpose of the optimized model remains, and which rules took the others."""
    return start(model, request_for(options)).explain()
