"""Time and memory from file to file. Nothing is judged, so a peer counts even if its result is wrong."""

import contextlib
import glob
import json
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.common import RESULTS, UNTWIST, Failure, markdown_table, run_limited
from bench.peers.isolated import call
from bench.peers.optimizers import PEERS

RUNS = 3
ALWAYS_FINISHES = "onnxslim"
PATIENCE = 1.5  # Any other peer is stopped at this many times the best time so far.
MEGABYTE = 1e6


@dataclass(frozen=True)
class Speed:
    file_bytes: int
    peak_bytes: int  # This and the seconds are untwist's.
    seconds: float
    peers: dict[str, float]  # The seconds of those that finished.

    @property
    def memory_share(self) -> float:
        return self.peak_bytes / (2.2 * self.file_bytes + 50 * MEGABYTE)


def optimize_once(name: str, source: Path, target: Path, limit: int, give_up: float = 0) -> dict[str, Any]:
    target.unlink(missing_ok=True)
    if name in PEERS:
        seconds, usage = call("optimizers.time_peer", name, source, target, give_up, seconds=limit)
        return {"seconds": seconds, "peak_bytes": usage.peak_bytes}
    report = target.with_name("report.json")
    usage = run_limited(UNTWIST, "optimize", source, "-o", target, "--report", report, seconds=limit)
    return {"seconds": usage.seconds, "peak_bytes": usage.peak_bytes, "report": json.loads(report.read_text())}


def measure(source: Path, limit: int) -> Speed:
    """Each peer runs once. Then the fastest takes turns with untwist. Raises Failure if either of those two fails."""
    with tempfile.TemporaryDirectory(dir=RESULTS) as scratch:
        target = Path(scratch, "out.onnx")
        peers: dict[str, float] = {}
        for name in PEERS:
            give_up = 0 if name == ALWAYS_FINISHES else PATIENCE * min(peers.values(), default=0)
            with contextlib.suppress(Failure):
                peers[name] = optimize_once(name, source, target, limit, give_up)["seconds"]
        if not peers:
            raise Failure("no peer has a result")
        fastest = min(peers, key=peers.__getitem__)
        ours, theirs = [optimize_once("untwist", source, target, limit)], [peers[fastest]]
        while len(ours) < RUNS:
            theirs.append(optimize_once(fastest, source, target, limit)["seconds"])
            ours.append(optimize_once("untwist", source, target, limit))
    return Speed(
        sum(path.stat().st_size for path in [source, *source.parent.glob(f"{glob.escape(source.name)}?data")]),
        max(run["peak_bytes"] for run in ours),
        statistics.median(run["seconds"] for run in ours),
        peers | {fastest: statistics.median(theirs)},
    )


def details(speeds: dict[str, Speed]) -> str:
    def row(model: str, speed: Speed) -> list[str]:
        return [
            model,
            f"{speed.seconds:.3f}",
            *(f"{speed.peers[name]:.3f}" if name in speed.peers else "-" for name in PEERS),
            f"{min(speed.peers.values()) / speed.seconds:.2f}",
            f"{speed.file_bytes / MEGABYTE:.0f}",
            f"{speed.peak_bytes / MEGABYTE:.0f}",
            f"{speed.memory_share:.2f}",
        ]

    header = ["Seconds", "untwist", *PEERS, "Fastest over untwist", "File, MB", "Peak, MB", "Of its allowance"]
    return markdown_table(header, (row(*each) for each in speeds.items()))


def summary(speeds: dict[str, Speed]) -> str:
    def row(title: str, figures: dict[str, float], *, more_is_better: bool = True) -> list[str]:
        if not figures:
            return [title, "0", "-", "-"]
        worst = (min if more_is_better else max)(figures, key=figures.__getitem__)
        median = statistics.median(figures.values())
        return [title, str(len(figures)), f"{median:.2f}", f"{figures[worst]:.2f}, on {worst}"]

    fastest = {model: min(one.peers.values()) / one.seconds for model, one in speeds.items()}
    slim = {
        model: one.peers[ALWAYS_FINISHES] / one.seconds for model, one in speeds.items() if ALWAYS_FINISHES in one.peers
    }
    memory = {model: one.memory_share for model, one in speeds.items()}
    rows = [
        row("The fastest peer's time over untwist's", fastest),
        row(f"{ALWAYS_FINISHES}'s time over untwist's", slim),
        row("untwist's peak memory over 2.2 times the file plus 50 MB", memory, more_is_better=False),
    ]
    return markdown_table(["From file to file", "Models", "Median", "Worst"], rows)
