"""The e-graph engine beside egg and egglog, on one thread each."""

import argparse
import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import tomllib

from bench.common import BUILD, RESULTS, describe_machine, markdown_table, progress, publish, run_measured
from bench.engine.workloads import WORKLOADS, Workload

MANIFEST = Path(__file__).parent / "peers" / "Cargo.toml"
PEERS = BUILD / "cargo" / "release" / "peers"
COMMANDS: dict[str, list[str | Path]] = {
    "untwist": [BUILD / "bench_engine"],
    "egg": [PEERS, "egg"],
    "egglog": [PEERS, "egglog"],
}


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    peak_bytes: int
    classes: int
    nodes: int
    cost: int


def run(engine: str, workload: Workload) -> Run:
    path = RESULTS / "workload.txt"
    path.write_text(workload.egglog() if engine == "egglog" else workload.text())
    usage = run_measured([*COMMANDS[engine], path, str(workload.rounds), *(["fold"] if workload.cost else [])])
    seconds, *counts = usage.output.split()
    return Run(float(seconds), usage.peak_bytes, *map(int, counts))


def compare(name: str, turns: int) -> dict[str, Run]:
    """The fastest run of each engine. They take turns, and all must build the same e-graph."""
    workload = WORKLOADS[name]
    runs = [{engine: run(engine, workload) for engine in COMMANDS} for _ in range(turns)]
    best = {engine: min(turn[engine] for turn in runs) for engine in COMMANDS}
    for engine, one in best.items():
        if (one.nodes, one.classes) != (workload.nodes, workload.classes or best["egg"].classes):
            sys.exit(f"{name}: {engine} has {one.nodes} nodes in {one.classes} classes, which is wrong")
        if one.cost != workload.cost:
            sys.exit(f"{name}: {engine} extracts a term of size {one.cost}, and the smallest has {workload.cost}")
    return best


def row(name: str, runs: dict[str, Run]) -> list[object]:
    ours = runs["untwist"]
    return [
        name,
        f"{ours.nodes:,}",
        *(f"{one.seconds:.3f} s, {one.peak_bytes / 1e6:.0f} MB" for one in runs.values()),
        *(f"{runs[peer].seconds / ours.seconds:.1f}" for peer in ("egg", "egglog")),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench engine", description=__doc__)
    parser.add_argument("--turns", type=int, default=3, help="the time is the least of this many")
    parser.add_argument("--publish", action="store_true", help="rewrite the table in docs/")
    args = parser.parse_args()
    if not shutil.which("cargo"):
        sys.exit("egg and egglog need a current Rust: see https://rustup.rs")
    subprocess.run(
        ["cargo", "build", "--release", "--manifest-path", MANIFEST, "--target-dir", BUILD / "cargo"], check=True
    )

    RESULTS.mkdir(parents=True, exist_ok=True)
    results = {}
    for done, name in enumerate(WORKLOADS):
        progress(done, len(WORKLOADS), name)
        results[name] = compare(name, args.turns)
    seconds = {name: {engine: one.seconds for engine, one in runs.items()} for name, runs in results.items()}
    (RESULTS / "engine.json").write_text(json.dumps(seconds, indent=1) + "\n")

    crates = tomllib.loads(MANIFEST.read_text())["dependencies"]
    versions = f"egg {crates['egg'][1:]} and egglog {crates['egglog']['version'][1:]}"
    header = ["Workload", "E-nodes", *COMMANDS, "egg / untwist", "egglog / untwist"]
    table = markdown_table(header, (row(name, runs) for name, runs in results.items()))
    text = f"Measured on {describe_machine()}, with {versions}.\n\n{table}"
    print(text)
    if args.publish:
        publish("engine", text)


if __name__ == "__main__":
    main()
