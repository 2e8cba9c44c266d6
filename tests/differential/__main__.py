"""Optimizes seeded random graphs, and compares each with its result in ONNX Runtime, which shares no code with us."""

import argparse
import contextlib
import random
import shlex
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field, replace
from pathlib import Path

import onnx

from tests.differential.builder import Unfit
from tests.differential.cases import Case, draw
from tests.differential.check import Fault, Run, check, passes, probe, runs_of, write
from tests.differential.shrink import shrink
from tests.differential.sizes import declare_as_traced

BUILD = Path(__file__).parents[2] / "build"
VERDICTS = ("changed", "unchanged", "refused", "skipped", "failed")


@dataclass
class Outcome:
    verdict: str
    rules: dict[str, int] = field(default_factory=dict)
    message: str = ""
    opset: int = 0


def traced(rng: random.Random, case: Case) -> Case:
    try:
        values = probe(case.model)(case.sample)
    except Exception as error:  # The runtime's exceptions share no other base.
        raise Unfit from error
    declare_as_traced(rng, case.model.graph, values)
    return replace(case, kinds=[*case.kinds, "traced"])


def case_of(seed: int) -> tuple[Case, list[Run]]:
    rng = random.Random(seed)
    while True:
        with contextlib.suppress(Unfit):
            case = draw(rng)
            if rng.random() < (0.7 if "sizes.measured" in case.kinds else 0.1):
                case = traced(rng, case)
            if runs := runs_of(case):
                return case, runs


def fault_of(case: Case, program: Path, folder: Path) -> Fault | None:
    try:
        if runs := runs_of(case):
            check(case, runs, program, folder)
    except Fault as fault:
        return fault
    return None


def explain(case: Case, fault: Fault, program: Path, folder: Path) -> str:
    """Leaves the smallest case with a fault of the same kind in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    if fault.kind != "hang":
        case = shrink(case, lambda less: getattr(fault_of(less, program, folder), "kind", None) == fault.kind)
        (folder / "out.onnx").unlink(missing_ok=True)
        fault = fault_of(case, program, folder) or fault
    command = shlex.join([str(program), *write(case, folder)])
    graphs = [onnx.printer.to_text(onnx.load(path)) for path in sorted(folder.glob("*.onnx"))]
    (folder / "fault.txt").write_text("\n".join([str(fault), command, *graphs, ""]))
    return f"{fault} ({len(case.model.graph.node)} nodes, in {folder})"


def try_seed(seed: int, program: Path, failures: Path | None) -> Outcome:
    """A fault is shrunk into a folder in `failures`, if that is given."""
    case, runs = case_of(seed)
    opset = case.model.opset_import[0].version
    try:
        with tempfile.TemporaryDirectory() as folder:
            report = check(case, runs, program, Path(folder))
    except Fault as fault:
        message = explain(case, fault, program, failures / str(seed)) if failures else str(fault)
        return Outcome("failed", message=f"{message} [opset {opset}, {case.target}, {', '.join(case.kinds)}]")
    if report is None:
        return Outcome("refused")
    return Outcome("unchanged" if report["unchanged"] else "changed", report["rules"], opset=opset)


def run_input(seed: int, folder: Path) -> list[str]:
    """Leaves the case in `folder`, and returns the arguments that optimize it."""
    case, runs = case_of(seed)
    passes(case, case.model, runs)
    folder.mkdir(parents=True, exist_ok=True)
    return write(case, folder)


def after_crash(seed: int, folder: Path) -> Outcome:
    try:
        with ProcessPoolExecutor(1) as pool:
            arguments = pool.submit(run_input, seed, folder).result()
    except BrokenProcessPool:
        return Outcome("skipped", message="ONNX Runtime crashes on the input")
    return Outcome("failed", message=f"ONNX Runtime crashes on the result of {shlex.join(arguments)}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    parser.add_argument("--seeds", default="0:500", metavar="A:B", help="from A up to B (%(default)s)")
    parser.add_argument("--program", type=Path, default=BUILD / "untwist")
    parser.add_argument("--failures", type=Path, default=BUILD / "differential", help="where shrunk cases go")
    parser.add_argument("--shrink", type=int, default=10, metavar="N", help="how many to shrink (%(default)s)")
    args = parser.parse_args()

    verdicts: Counter[str] = Counter()
    fired: Counter[str] = Counter()
    by_opset: defaultdict[int, Counter[str]] = defaultdict(Counter)
    pool = ProcessPoolExecutor(1)
    for seed in range(*map(int, args.seeds.split(":"))):
        failures = args.failures if verdicts["failed"] < args.shrink else None
        try:
            outcome = pool.submit(try_seed, seed, args.program, failures).result()
        except BrokenProcessPool:
            pool = ProcessPoolExecutor(1)
            outcome = after_crash(seed, args.failures / str(seed))
        verdicts[outcome.verdict] += 1
        by_opset[outcome.opset][outcome.verdict] += 1
        fired.update({rule: int(count > 0) for rule, count in outcome.rules.items()})
        if outcome.message:
            print(f"seed {seed} {outcome.verdict}: {outcome.message}", flush=True)
        if verdicts.total() % 5000 == 0:
            print(f"{verdicts.total()} done", file=sys.stderr)
    pool.shutdown()

    print("Graphs in which each rule fired:", ", ".join(f"{rule} {count}" for rule, count in fired.most_common()))
    print(", ".join(f"{verdicts[verdict]} {verdict}" for verdict in VERDICTS))
    # Nine graphs in ten change, so this is no chance.
    idle = sorted(opset for opset, seen in by_opset.items() if seen["unchanged"] >= 12 + seen["changed"])
    if idle:
        print(f"Few graphs changed at the opsets {idle}")
    return 1 if verdicts["failed"] or idle or verdicts["changed"] <= 3 * verdicts["refused"] else 0


if __name__ == "__main__":
    sys.exit(main())
