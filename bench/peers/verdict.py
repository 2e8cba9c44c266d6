"""Whether an optimizer's result is right, and what is in it."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from bench.peers.inputs import Feed, feeds_for, required_inputs
from bench.peers.runtime import all_nodes, load, start, work_of

Outputs = list[np.ndarray]  # Of all runs, one after the other.


@dataclass(frozen=True)
class Reference:
    """What the input model does."""

    interface: list[object]
    domains: set[str]
    passes_checker: bool
    feeds: list[Feed]
    outputs: Outputs
    tolerance: float


def interface_of(model: onnx.ModelProto) -> list[object]:
    """An optimizer may learn an output's sizes, but must accept every input that the model did."""
    inputs = [
        (value.name, tensor.elem_type, [dim.dim_value for dim in tensor.shape.dim])
        for value in required_inputs(model.graph)
        for tensor in [value.type.tensor_type]
    ]
    return [inputs, [(value.name, value.type.tensor_type.elem_type) for value in model.graph.output]]


def domains_of(model: onnx.ModelProto) -> set[str]:
    return {node.domain for node in all_nodes(model.graph)} - {"", "ai.onnx"}


def checker_complaint(path: str) -> str | None:
    try:
        onnx.checker.check_model(path, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return str(error).strip().splitlines()[0]
    return None


def difference(want: np.ndarray, got: np.ndarray) -> float:
    """The largest error as a share of the largest value. Infinite if anything differs that rounding cannot change."""
    if (want.dtype, want.shape) != (got.dtype, got.shape):
        return np.inf
    inexact = np.isfinite(want) & np.isfinite(got) if want.dtype.kind == "f" else np.zeros(want.shape, bool)
    if not np.array_equal(want[~inexact], got[~inexact], equal_nan=want.dtype.kind == "f"):
        return np.inf
    wanted = want[inexact].astype(float)
    error = np.abs(wanted - got[inexact].astype(float)).max(initial=0)
    return float(error / (np.abs(wanted).max(initial=0) or 1))


def tolerance_for(model: onnx.ModelProto) -> float:
    if any(node.op_type.endswith("QuantizeLinear") for node in all_nodes(model.graph)):
        return 0.1
    has_halves = any(tensor.data_type == onnx.TensorProto.FLOAT16 for tensor in model.graph.initializer)
    return 1e-2 if has_halves or any(node.op_type == "STFT" for node in model.graph.node) else 1e-3


def cut_at_spectra(graph: onnx.GraphProto) -> None:
    """Make the signal of each STFT an output, and give the STFT seeded noise of the same shape instead.

    The phase of an empty frequency bin is all rounding error, so what reads it cannot be compared on the real signal.
    """
    for place, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "STFT":
            signal, noise = node.input[0], f"noise#{place}"
            graph.output.add(name=signal)
            node.input[0] = noise
            graph.node.insert(place, onnx.helper.make_node("RandomNormalLike", [signal], [noise], scale=0.1, seed=1.0))


def stored_bytes(path: Path) -> int:
    tensors = onnx.load(path, load_external_data=False).graph.initializer
    data_files = {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
    return sum((path.parent / name).stat().st_size for name in {path.name, *data_files})


def observe(path: str, model: onnx.ModelProto, feeds: list[Feed], scratch: Path) -> tuple[Outputs, dict[str, Any]]:
    """Run the model without the runtime's optimizations, and profile the first run. Changes `model`."""
    nodes = sum(node.op_type != "Constant" for node in all_nodes(model.graph))
    cut_at_spectra(model.graph)
    session = start(model, optimized=False, profile=scratch / "profile")
    outputs = session.run(None, feeds[0])
    work = work_of(model, Path(session.end_profiling()))
    for feed in feeds[1:]:
        outputs += session.run(None, feed)
    return outputs, {"nodes": nodes, **work, "file_bytes": stored_bytes(Path(path))}


def record_input(path: str, scratch: str) -> dict[str, Any]:
    """The input's figures. Leaves in `scratch` what `judge` compares with."""
    model = load(path)
    feeds, interface = feeds_for(Path(path), model), interface_of(model)
    outputs, figures = observe(path, model, feeds, Path(scratch))
    reference = Reference(
        interface, domains_of(model), checker_complaint(path) is None, feeds, outputs, tolerance_for(model)
    )
    Path(scratch, "reference").write_bytes(pickle.dumps(reference))
    return figures


def judge(path: str, scratch: str) -> dict[str, Any]:
    """A result's figures, with a "fault" if it is not right."""
    reference: Reference = pickle.loads(Path(scratch, "reference").read_bytes())
    model = load(path)
    if interface_of(model) != reference.interface:
        return {"fault": "its inputs or outputs differ"}
    outputs, figures = observe(path, model, reference.feeds, Path(scratch))
    if len(outputs) != len(reference.outputs):
        return figures | {"fault": "it has another number of STFT operators, so it cannot be compared"}
    error = max(map(difference, reference.outputs, outputs))
    if np.isinf(error):
        return figures | {"fault": "an output differs in shape, type or a value that should be exact"}
    figures["error"] = error
    if error > reference.tolerance:
        figures["fault"] = f"an output is off by {error:.1e} of its largest value"
    elif domains := domains_of(model) - reference.domains:
        figures["fault"] = f"it has operators of {min(domains)}"
    elif reference.passes_checker and (complaint := checker_complaint(path)):
        figures["fault"] = f"the checker refuses it: {complaint[:200]}"
    return figures
