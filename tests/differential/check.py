"""Optimizes a case, and compares the two graphs in ONNX Runtime."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from tests.differential.cases import Case, Feed
from tests.differential.declarations import misdeclared, misnamed, undeclared
from tests.differential.runtime_faults import (
    faulty_optimizers,
    is_empty_attention,
    is_quantized,
    is_suspect,
    misdeclares,
    runtime_is_wrong,
)
from tests.differential.targets import breach, may_refuse

# By bytes of the element type: the error allowed, as a share of the largest value that the graph computes.
TOLERANCES = {2: 1e-2, 4: 1e-4, 8: 1e-4}
SECONDS_TO_HANG = 120


class Fault(Exception):
    def __init__(self, kind: str, detail: object) -> None:
        super().__init__(f"{kind}: {' '.join(str(detail).split())[:400]}")
        self.kind = kind
        self.detail = detail


@dataclass(frozen=True)
class Run:
    feed: Feed
    outputs: list[np.ndarray]


def load(model: onnx.ModelProto, optimized: bool = False) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_reuse = optimized  # It trusts the names of sizes, and fails where one broadcasts.
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, enable_fallback=False, disabled_optimizers=faulty_optimizers(model)
    )


def runs_of(case: Case) -> list[Run]:
    """What the input graph gives, on each feed that it runs rightly. The checker and runtime share no exception."""
    try:
        onnx.checker.check_model(case.model, full_check=True)
        session = load(case.model)
        values_of = probe(case.model) if is_suspect(case.model) else None
    except Exception:
        return []
    runs = []
    for feed in case.feeds:
        try:
            run = Run(feed, session.run(None, feed))
            values = values_of(feed) if values_of else None
        except Exception:
            continue
        if values is None or not runtime_is_wrong(case.model, feed | values):
            runs.append(run)
    return runs


def probe(model: onnx.ModelProto) -> Callable[[Feed], dict[str, Any]]:
    """A function that gives every value that the main graph computes."""
    opened = onnx.ModelProto()
    opened.CopyFrom(model)
    names = [name for node in model.graph.node for name in node.output]
    outputs = {output.name for output in model.graph.output}
    opened.graph.ClearField("value_info")
    opened.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names if name not in outputs)
    session = load(opened)
    return lambda feed: dict(zip(names, session.run(names, feed), strict=True))


def largest(array: Any) -> float:
    if not isinstance(array, np.ndarray) or array.dtype.kind != "f":
        return 0
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))


def difference(want: np.ndarray, got: np.ndarray, allowed: float) -> str | None:
    if want.dtype != got.dtype or want.shape != got.shape:
        return f"{got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"
    same = np.isclose(got, want, rtol=0, atol=allowed, equal_nan=True) if want.dtype.kind == "f" else got == want
    if same.all():
        return None
    return f"{np.sum(~same)} of {same.size} differ, as {got[~same].flat[0]} from {want[~same].flat[0]}"


def compare(case: Case, run: Run, outputs: list[np.ndarray], values: bool) -> None:
    for declared, want, got in zip(case.model.graph.output, run.outputs, outputs, strict=True):
        # ONNX Runtime skips roundings to float16 between operators, so there no value has fixed bits.
        share = TOLERANCES[want.itemsize] if declared.name in case.rounded or want.dtype == np.float16 else 0
        problem = difference(want, got, share * max(1, largest(want)))
        if problem and share:
            problem = difference(want, got, share * max(1, *map(largest, probe(case.model)(run.feed).values())))
        if problem and (values or (want.dtype, want.shape) != (got.dtype, got.shape)):
            shapes = {name: array.shape for name, array in run.feed.items()}
            raise Fault("wrong result", f"{declared.name}: {problem}, on {shapes}")


def check_runs(case: Case, model: onnx.ModelProto, runs: list[Run], optimized: bool) -> None:
    try:
        session = load(model, optimized)
        outputs = [session.run(None, run.feed) for run in runs]
    except Exception as error:
        raise Fault(f"does not run ({type(error).__name__})", error) from error
    for run, got in zip(runs, outputs, strict=True):
        compare(case, run, got, values=not (optimized and is_quantized(model)))


def check_declarations(model: onnx.ModelProto, runs: list[Run]) -> None:
    if cause := misnamed(model.graph):
        raise Fault("misnamed", cause)
    is_plain = not any(node.domain for node in model.graph.node)
    is_true = not any(misdeclares(model, run.outputs) for run in runs)
    if is_plain and is_true and (names := undeclared(model.graph)):
        raise Fault("undeclared", names)
    values_of = probe(model) if model.graph.node else dict
    for run in runs:
        if cause := misdeclared(model.graph, values_of(run.feed)):
            raise Fault("misdeclared", cause)


def passes(case: Case, model: onnx.ModelProto, runs: list[Run]) -> bool:
    """Whether `model` gives the same with the runtime's optimizations."""
    try:
        check_runs(case, model, runs, optimized=True)
    except Fault:
        return False
    return True


def write(case: Case, folder: Path) -> list[str]:
    """Returns the arguments that optimize it."""
    onnx.save(case.model, folder / "in.onnx")
    arguments = ["optimize", str(folder / "in.onnx"), "-o", str(folder / "out.onnx"), *case.flags]
    (folder / "target.json").write_text(json.dumps(case.target))
    arguments += ["--target", str(folder / "target.json")]
    if case.costs:
        (folder / "costs.json").write_text(json.dumps(case.costs))
        arguments += ["--cost", str(folder / "costs.json")]
    return arguments


def check(case: Case, runs: list[Run], program: Path, folder: Path) -> dict[str, Any] | None:
    """Returns the optimizer's report, or None if there is no result to judge, or raises a Fault."""
    command = [str(program), *write(case, folder), "--report", str(folder / "report.json")]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS_TO_HANG)
    except subprocess.TimeoutExpired as error:
        raise Fault("hang", error) from error
    if done.returncode == 2 and may_refuse(case.target, done.stderr):
        return None
    if done.returncode != 0:
        raise Fault(f"exit {done.returncode}", done.stderr)
    report = json.loads((folder / "report.json").read_text())
    if report["unchanged"] not in (None, "nothing is cheaper"):
        raise Fault("gave up", report["unchanged"])
    if report["stop_reason"] != "saturated" and "--max-iterations" not in case.flags:
        raise Fault("no fixpoint", report["stop_reason"])
    result = onnx.load(folder / "out.onnx")
    if cause := breach(case.target, result):
        raise Fault("breach", cause)
    try:
        onnx.checker.check_model(result, full_check=True)
    except Exception as error:
        raise Fault("invalid", error) from error
    if report["assumes_finite_attention"]:
        runs = [run for run in runs if not is_empty_attention(run.feed)]
    try:
        check_runs(case, result, runs, optimized=False)
    except Fault as fault:
        # The runtime has kernels for fewer types than the standard allows, above all in old opsets.
        if fault.kind == "does not run (NotImplemented)" and case.target.keys() & {"opset", "forbid"}:
            return None
        raise
    check_declarations(result, runs)
    runs = [run for run in runs if not misdeclares(result, run.outputs)]
    try:
        check_runs(case, result, runs, optimized=True)
    except Fault as fault:
        # The runtime's optimizations have faults of their own, so the input must pass too.
        if passes(case, case.model, runs):
            raise Fault(f"optimized, {fault.kind}", fault.detail) from fault
    return report
