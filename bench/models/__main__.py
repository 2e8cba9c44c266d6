"""Time and peak memory of `untwist optimize` on each ONNX file of a folder, and how its search ended."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

from bench.common import RESULTS, UNTWIST, markdown_table, progress, run_measured

MEGABYTE = 1e6


def measure(model: Path, runs: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        output, report = Path(folder) / "out.onnx", Path(folder) / "report.json"
        usages = [run_measured([UNTWIST, "optimize", model, "-o", output, "--report", report]) for _ in range(runs)]
        return {
            "file_bytes": model.stat().st_size,
            "output_bytes": output.stat().st_size,
            "seconds": statistics.median(usage.seconds for usage in usages),
            "peak_bytes": max(usage.peak_bytes for usage in usages),
            "report": json.loads(report.read_text()),
        }


def row(name: str, result: dict[str, Any]) -> list[object]:
    report = result["report"]
    return [
        name,
        f"{result['file_bytes'] / MEGABYTE:.1f}",
        f"{result['seconds']:.2f}",
        f"{result['peak_bytes'] / MEGABYTE:.0f}",
        report["egraph"]["nodes"],
        report["stop_reason"],
        "yes" if report["layout_cap_reached"] else "no",
        "yes" if report["optimal"] else "no",
        f"{report['cost']['after'] / max(report['cost']['before'], 1):.3f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench models", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="the time is the median of this many")
    args = parser.parse_args()
    models = sorted(args.folder.glob("*.onnx"))
    if not models:
        parser.error(f"{args.folder} has no .onnx file")

    results = {}
    for done, model in enumerate(models):
        progress(done, len(models), model.stem)
        results[model.stem] = measure(model, args.runs)
    header = ["Model", "File, MB", "Seconds", "Peak, MB", "E-nodes", "Stop", "Capped", "Optimal", "Cost ratio"]
    print(markdown_table(header, (row(name, result) for name, result in results.items())))
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / "models.json").write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
