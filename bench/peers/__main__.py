"""untwist beside ONNX Runtime, onnxslim, onnxsim and onnxscript, on real models."""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bench.common import RESULTS, UNTWIST, Failure, describe_machine, progress, publish, run_limited, untwist_version
from bench.peers import models, tables
from bench.peers.isolated import call
from bench.peers.optimizers import PEERS

OPTIMIZERS = ["untwist", *PEERS]
MOST_RUNS = 3
REPEAT_BELOW_SECONDS = 3
JUDGE_SECONDS = 600


def optimize_once(name: str, source: Path, target: Path, limit: int) -> dict[str, Any]:
    target.unlink(missing_ok=True)
    if name in PEERS:
        seconds, usage = call("optimizers.time_peer", name, source, target, seconds=limit)
        return {"seconds": seconds, "peak_bytes": usage.peak_bytes}
    report = target.with_name("report.json")
    usage = run_limited(UNTWIST, "optimize", source, "-o", target, "--report", report, seconds=limit)
    return {"seconds": usage.seconds, "peak_bytes": usage.peak_bytes, "report": json.loads(report.read_text())}


def measure_optimizer(name: str, source: Path, target: Path, limit: int) -> dict[str, Any]:
    try:
        runs = [optimize_once(name, source, target, limit)]
        while len(runs) < MOST_RUNS and runs[0]["seconds"] < REPEAT_BELOW_SECONDS:
            runs.append(optimize_once(name, source, target, limit))
    except Failure as failure:
        return {"fault": f"it failed: {failure}"}
    figures = runs[-1] | {key: statistics.median(one[key] for one in runs) for key in ("seconds", "peak_bytes")}
    try:
        return figures | call("verdict.judge", target, target.parent, seconds=JUDGE_SECONDS)[0]
    except Failure as failure:
        return figures | {"fault": f"its result does not run: {failure}"}


def measure_model(source: Path, args: argparse.Namespace) -> tables.Rows:
    with tempfile.TemporaryDirectory(dir=RESULTS) as scratch:
        try:
            rows = {"input": call("verdict.record_input", source, scratch, seconds=JUDGE_SECONDS)[0]}
        except Failure as failure:
            return {"input": {"fault": f"it does not run: {failure}"}}
        targets = {name: Path(scratch, f"{name}.onnx") for name in OPTIMIZERS}
        for name, target in targets.items():
            rows[name] = measure_optimizer(name, source, target, args.timeout)
            print(f"  {name}: {rows[name].get('fault', 'right')}", file=sys.stderr, flush=True)
        if not args.no_latency:
            others = {tables.COPY: source} | {name: targets[name] for name in targets if "fault" not in rows[name]}
            add_latencies(rows, source, others, args.latency_seconds)
    return rows


def add_latencies(rows: tables.Rows, source: Path, others: dict[str, Path], seconds: int) -> None:
    try:
        latencies, _ = call("runtime.latencies", source, others, seconds, seconds=JUDGE_SECONDS + seconds)
    except Failure as failure:
        rows["input"]["fault"] = f"latency could not be measured: {failure}"
        return
    for name, latency in latencies.items():
        rows.setdefault(name, {})["latency"] = latency


def parse_arguments() -> tuple[argparse.Namespace, list[Path]]:
    parser = argparse.ArgumentParser(prog="./dev bench peers", description=__doc__)
    parser.add_argument("--models", type=Path, metavar="DIR", help="run on the ONNX files of this folder instead")
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="run on the models that match")
    parser.add_argument("--no-latency", action="store_true", help="do not time the results in ONNX Runtime")
    parser.add_argument("--latency-seconds", type=int, default=12, metavar="N", help="for each model (12)")
    parser.add_argument("--timeout", type=int, default=180, metavar="N", help="seconds that an optimizer gets (180)")
    parser.add_argument("--publish", action="store_true", help="rewrite the tables and the plot in docs/")
    args = parser.parse_args()
    paths = sorted(args.models.absolute().glob("*.onnx")) if args.models else models.PATHS
    if not paths:
        parser.error(f"{args.models} has no .onnx file")
    chosen = [path for path in paths if args.only.search(path.stem)]
    if not chosen:
        parser.error(f"--only matches none of: {', '.join(path.stem for path in paths)}")
    return args, chosen


def main() -> None:
    args, paths = parse_arguments()
    RESULTS.mkdir(parents=True, exist_ok=True)
    missing = [] if args.models else [path for path in paths if not path.exists()]
    for done, path in enumerate(missing):
        progress(done, len(missing), f"fetching {path.stem}")
        try:
            models.fetch(path)
        except subprocess.CalledProcessError:
            sys.exit(f"Could not fetch {path.stem}. Run again to resume, or leave it out with --only.")

    versions = {"untwist": untwist_version()} | {name: version(name) for name in [*PEERS, "onnx"]}
    results: dict[str, tables.Rows] = {}
    for done, path in enumerate(paths):
        progress(done, len(paths), path.stem)
        results[path.stem] = measure_model(path, args)
        everything = {"machine": describe_machine(), "versions": versions, "models": results}
        (RESULTS / "peers.json").write_text(json.dumps(everything, indent=1) + "\n")

    text = f"Measured on {describe_machine()}, with {', '.join(map(' '.join, versions.items()))}.\n\n"
    text += tables.render(results, OPTIMIZERS)
    print(text)
    if args.publish:
        publish("peers", f"![Each figure, by optimizer](images/peers.svg)\n\n{text}")

    # Imported late, because a child's peak memory starts at its parent's size.
    from bench.peers.plot import plot
    from bench.plots import save

    save(plot(results, OPTIMIZERS), "peers", publish=args.publish)
    sys.exit(any("fault" in rows.get("untwist", {}) for rows in results.values()))


if __name__ == "__main__":
    main()
