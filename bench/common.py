"""What the benchmarks share: where things are, timing of a process, and tables."""

import os
import platform
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
RESULTS = BUILD / "bench"
UNTWIST = BUILD / "untwist"
TIMED_OUT = 124  # The exit status of timeout(1).


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int
    output: str


def run_measured(command: Sequence[str | Path]) -> Usage:
    """Run a command to its end. Raises CalledProcessError if it fails.

    A child's peak starts at its parent's size, so call this before loading anything large.
    """
    start = time.perf_counter()
    with tempfile.TemporaryFile() as file, subprocess.Popen(command, stdout=file, stderr=subprocess.PIPE) as process:
        assert process.stderr is not None
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        file.seek(0)
        output = file.read().decode(errors="replace")
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command, stderr=errors.decode(errors="replace"))
    return Usage(seconds, usage.ru_maxrss * 1024, output)


class Failure(Exception):
    """The process ended badly. The text says how, in one line."""


def run_limited(*command: str | Path, seconds: int) -> Usage:
    """As `run_measured`, but raises Failure, and also if the command outlasts `seconds`."""
    try:
        return run_measured(["timeout", "--foreground", "--kill-after=5", str(seconds), *command])
    except subprocess.CalledProcessError as error:
        if error.returncode == TIMED_OUT:
            raise Failure(f"no result after {seconds} s") from None
        if error.returncode < 0:
            raise Failure(signal.strsignal(-error.returncode)) from None
        lines = error.stderr.strip().splitlines() or [f"exit status {error.returncode}"]
        raise Failure(lines[-1][:300]) from None


def describe_machine() -> str:
    named = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{named[1] if named else platform.machine()} ({os.cpu_count()} logical cores)"


def untwist_version() -> str:
    return subprocess.check_output([UNTWIST, "--version"], text=True).split()[-1]


def progress(done: int, total: int, what: str) -> None:
    print(f"[{done + 1}/{total}] {what}", file=sys.stderr, flush=True)


def publish(name: str, text: str) -> None:
    """Replace the summary of the benchmark `name` in the manual. The details are only printed."""
    document = ROOT / "docs" / "benchmarks.md"
    begin, end = f"<!-- ./dev bench {name} --publish writes from here -->", "<!-- to here -->"
    before, rest = document.read_text().split(begin)
    document.write_text(f"{before}{begin}\n{text}\n{rest[rest.index(end) :]}")


def mean_and_median(ratios: Sequence[float], digits: int = 3) -> str:
    """The mean is geometric."""
    return f"{statistics.geometric_mean(ratios):.{digits}f} ({statistics.median(ratios):.{digits}f})"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The first column is aligned left and the others right."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in cells)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
