"""Fit the prices of the `cpu` cost model to ONNX Runtime on this machine, and plot predicted against measured time."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from matplotlib.figure import Figure

from bench.common import RESULTS, UNTWIST, markdown_table, progress
from bench.cost.cases import IDLE, Case, all_cases
from bench.plots import save

# The other prices are policy, not time.
FITTED = [
    "node",
    "reshape",
    "written_byte",
    "transposed_byte",
    "transposed_run",
    "run",
    "swapped_element",
    "multiply_add",
    "read_byte",
    "window_element",
    "repacked_byte",
    "strided_byte",
]


def nanoseconds(case: Case) -> float:
    """The best of many runs on one thread. With its optimizations off, the runtime runs every node."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    if not case.is_optimized:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(case.model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    feed = {value.name: np.ones(value.shape, dtype=np.float32) for value in session.get_inputs()}
    times: list[int] = []
    while len(times) < 8 or sum(times) < 4e7:
        start = time.perf_counter_ns()
        session.run(None, feed)
        times.append(time.perf_counter_ns() - start)
    return min(times)


def cost(model: Path, costs: dict[str, object]) -> float:
    """What untwist makes of the model as it stands, under a cost model."""
    file = model.with_name("costs.json")
    file.write_text(json.dumps({"version": 1, **costs}))
    command: list[str | Path] = [
        UNTWIST,
        "optimize",
        model,
        "-o",
        model.with_name("out.onnx"),
        "--cost",
        file,
        "--report",
        "-",
    ]
    report = subprocess.run(command, capture_output=True, check=True).stdout
    return float(json.loads(report)["cost"]["before"])


def fit(amounts: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """The prices, none negative, with the least squared relative error, by coordinate descent."""
    columns = amounts / measured[:, None]
    prices = np.zeros(columns.shape[1])
    for _ in range(2000):
        for i, column in enumerate(columns.T):
            prices[i] = max(0, prices[i] + column @ (1 - columns @ prices) / (column @ column))
    return prices


def plot(cases: list[Case], measured: np.ndarray, predicted: np.ndarray) -> Figure:
    figure = Figure(figsize=(6, 5), layout="constrained")
    axes = figure.subplots()
    for kind in dict.fromkeys(case.kind for case in cases):
        chosen = [case.kind == kind for case in cases]
        axes.loglog(measured[chosen] / 1e3, predicted[chosen] / 1e3, ".", label=kind)
    axes.axline((10, 10), (100, 100), color="grey", linewidth=0.5)
    axes.set(xlabel="Measured in ONNX Runtime, µs", ylabel="Predicted by cpu, µs")
    axes.legend()
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench cost", description=__doc__)
    parser.add_argument("--publish", action="store_true", help="also write the plot to docs/images")
    args = parser.parse_args()

    cases = all_cases()
    free = dict.fromkeys([*FITTED, "stored_byte"], 0)
    call = nanoseconds(IDLE)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "case.onnx"
        for done, case in enumerate(cases):
            progress(done, len(cases), case.kind)
            onnx.save(case.model, path)
            built_in = cost(path, {"base": "cpu", "prices": {"stored_byte": 0}})
            amounts = [cost(path, {"base": "cpu", "prices": free | {name: 1}}) for name in FITTED]
            rows.append([nanoseconds(case) - call, built_in, *amounts])
    table = np.array(rows)
    measured, predicted, columns = table[:, 0], table[:, 1], table[:, 2:]
    prices = dict(zip(FITTED, (float(f"{price:.2g}") for price in fit(columns, measured)), strict=True))

    print(markdown_table(["Price", "Fitted, ns"], prices.items()))
    for name, estimate in (("built-in", predicted), ("fitted", columns @ np.array(list(prices.values())))):
        median, most = np.exp(np.percentile(np.abs(np.log(estimate / measured)), [50, 90]))
        print(
            f"With the {name} prices, half of {len(cases)} cases are within {median:.2f}x, and 90% within {most:.2f}x"
        )
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / "cost.json").write_text(json.dumps({"version": 1, "base": "cpu", "prices": prices}, indent=2) + "\n")
    save(plot(cases, measured, predicted), "cost", publish=args.publish)


if __name__ == "__main__":
    main()
