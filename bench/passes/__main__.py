"""untwist against greedy pass orders, and against its own rules used greedily, all under one cost model."""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from bench.common import BUILD, RESULTS, ROOT, describe_machine, progress, publish, untwist_version
from bench.passes.plot import plot
from bench.passes.results import Comparison, Result
from bench.passes.tables import details, losses, summary, wrong_results
from bench.plots import save

PROGRAM = BUILD / "bench_passes"

# All but the larger networks and the larger random graphs.
QUICK = re.compile(r"example/.*|trap/.*|network/.*-[1-4]|random/1?\d")


def list_graphs(models: list[Path]) -> dict[str, str]:
    """By name, what to pass to the program."""
    built_in = subprocess.run([PROGRAM], stdout=subprocess.PIPE, text=True, check=True).stdout.split()
    return {
        **{f"example/{path.stem}": str(path) for path in sorted((ROOT / "examples").glob("*.json"))},
        **{name: name for name in built_in},
        **{f"model/{path.stem}": str(path.resolve()) for path in models},
    }


def compare(name: str, graph: str, *, shows: bool) -> Comparison | None:
    """None if the program fails, in which case it has said why."""
    process = subprocess.run([PROGRAM, graph, *(["--show"] if shows else [])], stdout=subprocess.PIPE, check=False)
    if process.returncode:
        return None
    fields = json.loads(process.stdout)
    results = {optimizer: Result(**result) for optimizer, result in fields["results"].items()}
    return Comparison(name, fields["nodes"], fields["unchecked"], results)


def parse_arguments() -> tuple[argparse.Namespace, dict[str, str]]:
    parser = argparse.ArgumentParser(prog="./dev bench passes", description=__doc__)
    parser.add_argument("--models", type=Path, metavar="DIR", help="add the ONNX files of this folder")
    parser.add_argument("--show", action="store_true", help="print the nodes of every result")
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--quick", action="store_true", help="run a subset, and fail where untwist loses")
    scope.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="run the graphs that match")
    scope.add_argument("--publish", action="store_true", help="rewrite the summary and the plot in docs/")
    args = parser.parse_args()
    models = sorted(args.models.glob("*.onnx")) if args.models else []
    if args.models and not models:
        parser.error(f"{args.models} has no .onnx file")
    is_chosen = QUICK.fullmatch if args.quick else args.only.search
    graphs = {name: graph for name, graph in list_graphs(models).items() if is_chosen(name)}
    if not graphs:
        parser.error("--only matches no graph")
    if args.quick and args.models:
        parser.error("--quick runs no models")
    return args, graphs


def main() -> None:
    args, graphs = parse_arguments()
    comparisons, faults = [], []
    for done, (name, graph) in enumerate(graphs.items()):
        progress(done, len(graphs), name)
        if comparison := compare(name, graph, shows=args.show):
            comparisons.append(comparison)
        else:
            faults.append(f"- {name}: the program failed.")
    if not comparisons:
        sys.exit("\n".join(faults))

    RESULTS.mkdir(parents=True, exist_ok=True)
    costs = {one.name: {optimizer: one.cost(optimizer) for optimizer in one.results} for one in comparisons}
    (RESULTS / "passes.json").write_text(json.dumps(costs, indent=1) + "\n")
    text = f"{summary(comparisons)}\nMeasured with untwist {untwist_version()}."
    print(f"{details(comparisons)}\n\nTimes are on {describe_machine()}.\n\n{text}")

    faults += wrong_results(comparisons)
    if args.quick:
        faults += [*losses(comparisons), *(f"- {one.name} is not checked." for one in comparisons if one.unchecked)]
    save(plot(comparisons), "passes", publish=args.publish and not faults)
    if faults:
        sys.exit("\n".join(["Failed:", *faults]))
    if args.publish:
        publish("passes", f"![Each optimizer's cost over untwist's](images/passes.svg)\n\n{text}")


if __name__ == "__main__":
    main()
