"""Compares a result with its input: in untwist's evaluator, and where that cannot, in ONNX Runtime."""

from __future__ import annotations

import importlib.util
import io
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from . import _core


@dataclass
class Check:
    """How to compare. The name "" stands for the only input."""

    shapes: Mapping[str, list[int]] = field(default_factory=dict)
    arrays: Mapping[str, Any] = field(default_factory=dict)
    rtol: float | None = None
    atol: float = 0
    custom_lib: str | os.PathLike[str] | None = None

    def add_to(self, request: _core.Request) -> None:
        for name, value in {"check_rtol": self.rtol or 0, "check_atol": self.atol}.items():
            if not value >= 0:
                raise _core.Error(f"{name}: {value!r} is not 0 or more")
        if self.rtol is not None:
            request.check_within(self.rtol)
        request.check_within_absolute(self.atol)
        for name, shape in self.shapes.items():
            request.check_at_shape(name, shape)
        for name, array in self.arrays.items():
            request.check_at_array(name, as_npy(array))

    def difference(self, job: _core.Job, result: _core.Model) -> str:
        """Says how `result` differs from the job's input, if it does. Raises an Error if they cannot be compared."""
        try:
            return job.difference(result).strip()
        except _core.Error as error:
            if importlib.util.find_spec("onnxruntime") is None:
                raise _core.Error(f"{error}. With onnxruntime installed, that would be tried too") from None
            from . import _runtime

            try:
                return _runtime.difference(job, result, self)
            except _runtime.Undecided as cause:
                raise _core.Error(f"{error}. In ONNX Runtime, {cause}") from None


def as_npy(array: Any) -> bytes:
    import numpy

    npy = io.BytesIO()
    numpy.save(npy, numpy.array(array, order="C"), allow_pickle=False)
    return npy.getvalue()
