"""Compares two models in ONNX Runtime, on the same seeded inputs."""

from __future__ import annotations

import os
import tempfile
from typing import TYPE_CHECKING, Any

import numpy
import onnx
import onnxruntime

from . import _core
from ._models import save

if TYPE_CHECKING:
    from ._check import Check

# What the open sizes are in each run: that of a first axis, and that of the others.
SIZES = [(2, 3), (1, 1), (1, 32), (1, 224)]
ENOUGH_RUNS = 2


class Undecided(Exception):
    """Nothing could be compared. The message says why."""


def difference(job: _core.Job, result: _core.Model, check: Check) -> str:
    with tempfile.TemporaryDirectory() as folder:
        paths = [os.path.join(folder, name) for name in ("input.onnx", "result.onnx")]
        save(job.input, paths[0])
        save(result, paths[1])
        try:
            first = session_of(paths[0], check)
        except Exception as error:  # ONNX Runtime's have no base of their own.
            raise Undecided(f"the input does not load: {error}") from None
        try:
            second = session_of(paths[1], check)
        except Exception as error:
            return f"The graphs differ: ONNX Runtime loads only the input: {error}"
        return compare(first, second, check, job.tolerance)


def session_of(path: str, check: Check) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    if check.custom_lib:
        options.register_custom_ops_library(os.fspath(check.custom_lib))
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def compare(
    first: onnxruntime.InferenceSession, second: onnxruntime.InferenceSession, check: Check, rtol: float | None
) -> str:
    names = [output.name for output in first.get_outputs()]
    obstacles: list[str] = []
    for seed, sizes in enumerate(SIZES):
        if seed - len(obstacles) == ENOUGH_RUNS:
            break
        random = numpy.random.default_rng(seed)
        feeds = {name: numpy.asarray(array) for name, array in check.arrays.items()}
        feeds |= {one.name: sample(one, sizes, check, random) for one in first.get_inputs() if one.name not in feeds}
        try:
            want = first.run(names, feeds)
        except Exception as error:
            obstacles.append(f"the input does not run: {error}")
            continue
        if blank := [name for name, value in zip(names, want, strict=True) if is_blank(value)]:
            obstacles.append(f'output "{blank[0]}" has no finite element')
            continue
        try:
            got = second.run(names, feeds)
        except Exception as error:
            return f"The graphs differ: ONNX Runtime runs only the input: {error}"
        wrong = [i for i in range(len(names)) if not is_close(want[i], got[i], rtol, check.atol)]
        if not wrong:
            continue
        # An output proves nothing if it is random, or if the last bits of the inputs move it as far.
        again = first.run(names, {name: jittered(array, random) for name, array in feeds.items()})
        for i in wrong:
            if is_close(want[i], again[i], rtol, check.atol):
                return f'The graphs differ: in ONNX Runtime, output "{names[i]}" is off.'
        obstacles.append(f'chance or rounding decides output "{names[wrong[0]]}"')
    if len(obstacles) == len(SIZES):
        raise Undecided(obstacles[0])
    return ""


def sample(value: onnxruntime.NodeArg, sizes: tuple[int, int], check: Check, random: numpy.random.Generator) -> Any:
    element = value.type.removeprefix("tensor(").removesuffix(")").upper()
    if element not in onnx.TensorProto.DataType.keys():  # noqa: SIM118 (it is no dict)
        raise Undecided(f'input "{value.name}" is a {value.type}, which is not sampled')
    dtype = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.DataType.Value(element))
    given = check.shapes.get(value.name, check.shapes.get("", value.shape))
    shape = []
    for axis, size in enumerate(given):
        size = value.shape[axis] if size == -1 and axis < len(value.shape) else size
        shape.append(size if isinstance(size, int) and size >= 0 else sizes[axis > 0])
    if dtype.kind == "f":
        return numpy.asarray(random.uniform(-1, 1, shape), dtype)
    bits = numpy.asarray(random.integers(0, 2, shape))  # They are valid as indices and as masks.
    return bits.astype(str).astype(object) if dtype.kind == "O" else bits.astype(dtype)


def is_float(value: Any) -> bool:
    return isinstance(value, numpy.ndarray) and value.dtype.kind == "f"


def is_blank(value: Any) -> bool:
    return is_float(value) and value.size > 0 and not numpy.isfinite(value).any()


def jittered(array: Any, random: numpy.random.Generator) -> Any:
    if not is_float(array):
        return array
    return numpy.asarray(array * (1 + random.uniform(-8, 8, array.shape) * numpy.finfo(array.dtype).eps), array.dtype)


def is_close(want: Any, got: Any, rtol: float | None, atol: float) -> bool:
    """As in `untwist verify`, `rtol` is relative to the largest value."""
    if isinstance(want, dict):
        return want.keys() == got.keys() and is_close(list(want.values()), [got[key] for key in want], rtol, atol)
    if isinstance(want, list):
        return len(want) == len(got) and all(is_close(a, b, rtol, atol) for a, b in zip(want, got, strict=True))
    want, got = numpy.asarray(want), numpy.asarray(got)
    if want.shape != got.shape or not is_float(want):
        return numpy.array_equal(want, got)
    if rtol is None:
        rtol = 0.01 if want.dtype == numpy.float16 else 0.001
    largest = float(numpy.abs(want[numpy.isfinite(want)]).max(initial=0))
    return numpy.allclose(got, want, rtol=0, atol=max(atol, rtol * largest), equal_nan=True)
