"""How many seeded changes to the ONNX files of a folder `untwist verify` catches, of those that ONNX Runtime sees."""

import argparse
import json
import random
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort

from bench.common import RESULTS, UNTWIST, markdown_table, progress
from bench.verify.changes import CHANGES

Feed = dict[str, np.ndarray]

TRIES = 4  # For each change wanted. Most changes to an axis leave a model that cannot run.


@dataclass(frozen=True)
class Result:
    model: str
    kind: str
    change: str
    error: float  # In ONNX Runtime, relative to an output's largest value.
    caught: bool
    verdict: str


def outputs_of(model: bytes, feed: Feed) -> list[np.ndarray]:
    options = ort.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(model, options).run(None, feed)


def run(model: onnx.ModelProto, feed: Feed) -> list[np.ndarray] | None:
    """In a process of its own, since some changes crash the runtime."""
    try:
        with ProcessPoolExecutor(1) as pool:
            return pool.submit(outputs_of, model.SerializeToString(), feed).result()
    except Exception:  # The runtime's errors share no base class.
        return None


def feed_at(model: onnx.ModelProto, size: int) -> Feed:
    """Normal floats, and integers below 16, or below 2 in what is named as a mask. An open batch is 2."""
    rng = np.random.default_rng(0)
    constants = {tensor.name for tensor in model.graph.initializer}
    feed = {}
    for value in (value for value in model.graph.input if value.name not in constants):
        declared = value.type.tensor_type
        shape = [dim.dim_value or (size if axis else 2) for axis, dim in enumerate(declared.shape.dim)]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
        limit = 2 if "mask" in value.name or "type" in value.name else 16
        data = rng.standard_normal(shape) if dtype.kind == "f" else rng.integers(0, limit, shape)
        feed[value.name] = np.asarray(data).astype(dtype)
    return feed


def error_of(want: np.ndarray, got: np.ndarray) -> float:
    if want.shape != got.shape or not np.array_equal(np.isfinite(want), np.isfinite(got)):
        return float("inf")
    a, b = (array[np.isfinite(want)].astype(np.float64) for array in (want, got))
    return float(np.abs(a - b).max(initial=0) / np.abs(a).max(initial=1e-30))


def measure(path: Path, count: int, seed: int, visible: float) -> Iterator[Result]:
    model = onnx.load(path)
    for size in (32, 4000):
        if want := run(model, feed := feed_at(model, size)):
            break
    else:
        raise SystemExit(f"{path}: ONNX Runtime cannot run it")
    if any(array.dtype == np.float16 for array in want):
        visible = max(visible, 1e-2)  # Less is within what rounding does.
    for kind, change in CHANGES.items():
        rng = random.Random(f"{seed} {path.stem} {kind}")
        found: set[str] = set()
        for _ in range(count * TRIES):
            changed = onnx.ModelProto()
            changed.CopyFrom(model)
            text = change(changed.graph, rng)
            if text is None or len(found) == count:
                break
            got = None if text in found else run(changed, feed)
            if got is None or (error := max(map(error_of, want, got))) <= visible:
                continue
            found.add(text)
            with tempfile.TemporaryDirectory() as folder:
                onnx.save(changed, other := Path(folder) / "changed.onnx")
                done = subprocess.run([UNTWIST, "verify", path, other], capture_output=True, text=True, check=False)
            yield Result(path.stem, kind, text, error, done.returncode == 1, (done.stdout + done.stderr).strip())


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench verify", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--changes", type=int, default=2, help="the most of each kind for each model")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--visible", type=float, default=1e-3, help="the error above which a change is seen")
    args = parser.parse_args()
    models = sorted(args.folder.glob("*.onnx"))
    if not models:
        parser.error(f"{args.folder} has no .onnx file")

    results: list[Result] = []
    for done, model in enumerate(models):
        progress(done, len(models), model.stem)
        results += measure(model, args.changes, args.seed, args.visible)
    groups = {kind: [result for result in results if result.kind == kind] for kind in CHANGES} | {"all": results}
    rows = ([kind, len(group), sum(result.caught for result in group)] for kind, group in groups.items())
    print(markdown_table(["Change", "Seen by ONNX Runtime", "Caught"], rows))
    for result in (result for result in results if not result.caught):
        print(f"\nMissed in {result.model}: {result.change}, with an error of {result.error:.2g}\n{result.verdict}")
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / "verify.json").write_text(json.dumps([asdict(result) for result in results], indent=1) + "\n")


if __name__ == "__main__":
    main()
