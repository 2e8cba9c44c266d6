"""What the stand-ins for onnxsim and onnxslim share."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from . import _core
from ._check import Check
from ._optimize import request_for, start


def listed(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def by_name(shapes: Mapping[Any, Iterable[Any]] | None) -> dict[str, list[int]]:
    """The name None stands for the only input, and the size None or -1 for the size that it has."""
    return {name or "": [-1 if size is None else int(size) for size in shape] for name, shape in (shapes or {}).items()}


def job_for(
    model: Any,
    check: Check,
    options: Mapping[str, Any],
    *,
    target: str | os.PathLike[str],
    infers_shapes: bool,
    inlines_functions: bool = False,
    dtype: str | None = None,
) -> _core.Job:
    request = request_for({**options, "target": target})
    request.overwrites_shapes = True
    request.declares_outputs = infers_shapes
    request.inlines_functions = bool(inlines_functions)
    request.dtype = dtype or ""
    check.add_to(request)
    return start(model, request)
