"""How the time of each stage, the e-graph and peak memory grow, on generated graphs of 100 to 100,000 nodes."""

import argparse
import json
import math
import re
import statistics
import subprocess
import sys
import tempfile
from typing import Any

from bench.common import (
    BUILD,
    RESULTS,
    Failure,
    describe_machine,
    markdown_table,
    progress,
    publish,
    run_limited,
    untwist_version,
)

PROGRAM = BUILD / "bench_scale"
FIT_FROM_NODES = 1000
GROWTH_FROM, GROWTH_TO = 10_000, 100_000

Result = dict[str, Any]


def list_cases() -> list[str]:
    """Names such as "deep/100"."""
    listed = subprocess.check_output([PROGRAM, "--benchmark_list_tests"], text=True)
    return [name.removeprefix("Scale/") for name in listed.split()]


def measure(case: str, limit: int) -> Result:
    """Each case has a process of its own, so that the peak memory is its own."""
    with tempfile.NamedTemporaryFile("r") as output:
        flags = [f"--benchmark_filter=^Scale/{case}$", f"--benchmark_out={output.name}"]
        usage = run_limited(PROGRAM, *flags, seconds=limit)
        (run,) = json.load(output)["benchmarks"]
    if run.get("error_occurred"):
        raise Failure(f"the graph was not optimized: {run['error_message']}")
    return {key: round(run[key]) for key in ("nodes", "enodes", "eclasses")} | {
        "seconds": run["real_time"],
        "stages": {key.removeprefix("seconds/"): value for key, value in run.items() if key.startswith("seconds/")},
        "peak_bytes": usage.peak_bytes,
        "cost": {"before": run["cost_before"], "after": run["cost_after"], "lower_bound": run["lower_bound"]},
        "stop_reason": run["label"],
    }


def measure_all(cases: list[str], limit: int) -> tuple[dict[str, list[Result]], dict[str, str]]:
    """The results by kind, and the causes of failure by case."""
    results: dict[str, list[Result]] = {}
    failures = {}
    for done, case in enumerate(cases):
        progress(done, len(cases), case)
        try:
            result = measure(case, limit)
            results.setdefault(case.split("/")[0], []).append(result)
        except Failure as failure:
            failures[case] = str(failure)
    return results, failures


def figures_of(result: Result) -> dict[str, float]:
    """What is tabled and fitted, by its heading."""
    stages = {stage: result["stages"][stage] for stage in ("infer", "load", "saturate", "extract", "price")}
    return stages | {"Total": result["seconds"], "E-nodes": result["enodes"], "Peak, MB": result["peak_bytes"] / 1e6}


def spell(heading: str, figure: float) -> str:
    return f"{figure:,.0f}" if heading in ("E-nodes", "Peak, MB") else f"{figure * 1e3:,.1f}"


def size_table(results: dict[str, list[Result]], headings: list[str]) -> str:
    rows = (
        [
            kind,
            f"{result['nodes']:,}",
            *(spell(*figure) for figure in figures_of(result).items()),
            result["stop_reason"],
            f"{result['cost']['after'] / result['cost']['before']:.3f}",
            f"{result['cost']['lower_bound'] / result['cost']['before']:.3f}",
        ]
        for kind, series in results.items()
        for result in series
    )
    return markdown_table(["Graph; times in ms", "Nodes", *headings, "Stop", "Cost ratio", "Lower bound"], rows)


def exponent(series: list[Result], heading: str) -> str:
    """The slope of a least-squares line on log-log axes: 1 is linear growth."""
    large = [result for result in series if result["nodes"] >= FIT_FROM_NODES]
    if len(large) < 2:
        return "-"
    sizes = [math.log(result["nodes"]) for result in large]
    figures = [math.log(figures_of(result)[heading]) for result in large]
    return f"{statistics.linear_regression(sizes, figures).slope:.2f}"


def exponent_table(results: dict[str, list[Result]], headings: list[str]) -> str:
    rows = ([kind, *(exponent(series, heading) for heading in headings)] for kind, series in results.items())
    return markdown_table(["Exponent of growth", *headings], rows)


def growth_table(results: dict[str, list[Result]]) -> str:
    """Of the kinds that were measured at both sizes. A graph has a few more nodes than its case asks for."""
    rows = []
    for kind, series in results.items():
        by_size = {round(result["nodes"], -2): result for result in series}
        if (small := by_size.get(GROWTH_FROM)) and (large := by_size.get(GROWTH_TO)):
            cost = large["cost"]
            rows.append(
                [
                    kind,
                    f"{small['seconds']:.2f} s",
                    f"{large['seconds']:.2f} s",
                    f"{large['seconds'] / small['seconds']:.1f}",
                    f"{large['peak_bytes'] / 1e6:,.0f}",
                    f"{cost['after'] / cost['before']:.3f}",
                    f"{cost['lower_bound'] / cost['before']:.3f}",
                ]
            )
    sizes = [f"{GROWTH_FROM:,} nodes", f"{GROWTH_TO:,} nodes"]
    return markdown_table(["Graph", *sizes, "Growth", "Peak, MB", "Cost ratio", "Lower bound"], rows) if rows else ""


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench scale", description=__doc__)
    scope = parser.add_mutually_exclusive_group()
    scope.add_argument("--publish", action="store_true", help="rewrite the summary and the plot in docs/")
    scope.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="run the cases that match")
    parser.add_argument("--timeout", type=int, default=600, metavar="N", help="seconds that a case gets (600)")
    args = parser.parse_args()
    cases = list_cases()
    chosen = [case for case in cases if args.only.search(case)]
    if not chosen:
        parser.error(f"--only matches none of: {', '.join(cases)}")

    results, failures = measure_all(chosen, args.timeout)
    RESULTS.mkdir(parents=True, exist_ok=True)
    everything = {"machine": describe_machine(), "version": untwist_version(), "graphs": results, "failures": failures}
    (RESULTS / "scale.json").write_text(json.dumps(everything, indent=1) + "\n")
    faults = "\n".join(f"- {case}: {cause}" for case, cause in failures.items())
    if not results:
        sys.exit(faults)

    curves = {kind: {one["nodes"]: figures_of(one) for one in series} for kind, series in results.items()}
    headings = list(figures_of(next(iter(results.values()))[0]))
    setting = f"Measured on {describe_machine()}, with untwist {untwist_version()}."
    text = "\n\n".join(filter(None, [growth_table(results), faults, setting]))
    print(size_table(results, headings), exponent_table(results, headings), text, sep="\n\n")
    if args.publish:
        publish("scale", f"![Time and memory by size](images/scale.svg)\n\n{text}")

    # Imported late, because a child's peak memory starts at its parent's size.
    from bench.plots import save
    from bench.scale.plot import plot

    save(plot(curves), "scale", publish=args.publish)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
