"""untwist beside ONNX Runtime, onnxslim, onnxsim and onnxscript, on real models."""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bench.common import RESULTS, Failure, describe_machine, progress, publish, untwist_version
from bench.peers import models, speed, tables
from bench.peers.isolated import call
from bench.peers.optimizers import PEERS
from bench.peers.speed import optimize_once

OPTIMIZERS = ["untwist", *PEERS]
MOST_RUNS = 3
REPEAT_BELOW_SECONDS = 3
JUDGE_SECONDS = 600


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
    parser.add_argument("--models", type=Path, nargs="+", metavar="DIR", help="run on their ONNX files instead")
    parser.add_argument("--speed", action="store_true", help="measure only time and memory from file to file")
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="run on the models that match")
    parser.add_argument("--no-latency", action="store_true", help="do not time the results in ONNX Runtime")
    parser.add_argument("--latency-seconds", type=int, default=12, metavar="N", help="for each model (12)")
    parser.add_argument("--timeout", type=int, default=180, metavar="N", help="seconds that an optimizer gets (180)")
    parser.add_argument("--publish", action="store_true", help="rewrite the summary and the plot in docs/")
    args = parser.parse_args()
    paths = [] if args.models else models.PATHS
    for folder in args.models or []:
        if not (found := sorted(folder.absolute().glob("*.onnx"))):
            parser.error(f"{folder} has no .onnx file")
        paths += found
    if len({path.stem for path in paths}) < len(paths):
        parser.error("two models have the same name")
    chosen = [path for path in paths if args.only.search(path.stem)]
    if not chosen:
        parser.error(f"--only matches none of: {', '.join(path.stem for path in paths)}")
    return args, chosen


def setting_of(versions: dict[str, str]) -> str:
    return f"Measured on {describe_machine()}, with {', '.join(map(' '.join, versions.items()))}."


def compare_speed(paths: list[Path], args: argparse.Namespace, versions: dict[str, str]) -> None:
    speeds, faults = {}, []
    for done, path in enumerate(paths):
        progress(done, len(paths), path.stem)
        try:
            speeds[path.stem] = speed.measure(path, args.timeout)
        except Failure as failure:
            faults.append(f"- {path.stem}: {failure}")
    (RESULTS / "speed.json").write_text(
        json.dumps({name: asdict(one) for name, one in speeds.items()}, indent=1) + "\n"
    )
    text = f"{speed.summary(speeds)}\n\n{setting_of(versions)}"
    print(f"{speed.details(speeds)}\n\n{text}")
    if faults:
        sys.exit("\n".join(["Failed:", *faults]))
    if args.publish:
        publish("peers --speed", text)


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
    if args.speed:
        compare_speed(paths, args, versions)
        return
    results: dict[str, tables.Rows] = {}
    for done, path in enumerate(paths):
        progress(done, len(paths), path.stem)
        results[path.stem] = measure_model(path, args)
        everything = {"machine": describe_machine(), "versions": versions, "models": results}
        (RESULTS / "peers.json").write_text(json.dumps(everything, indent=1) + "\n")

    text = f"{tables.summary(results, OPTIMIZERS)}\n{setting_of(versions)}"
    print(f"{tables.details(results, OPTIMIZERS)}\n\n{text}")
    if args.publish:
        publish("peers", f"![Each figure, by optimizer](images/peers.svg)\n\n{text}")

    # Imported late, because a child's peak memory starts at its parent's size.
    from bench.peers.plot import plot
    from bench.plots import save

    save(plot(results, OPTIMIZERS), "peers", publish=args.publish)
    sys.exit(any("fault" in rows.get("untwist", {}) for rows in results.values()))


if __name__ == "__main__":
    main()
