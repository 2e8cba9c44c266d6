"""The results as Markdown: a table for each figure, and a summary."""

from collections.abc import Callable
from typing import Any

from bench.common import markdown_table, mean_and_median

Row = dict[str, Any]
Rows = dict[str, Row]  # Of one model: "input", each optimizer, and COPY.

COPY = "input again"
MISSING = "-"


def millions(digits: int) -> Callable[[float], str]:
    return lambda count: f"{count / 1e6:,.{digits}f}"


FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "nodes": ("Nodes", "{:,}".format),
    "transposed_bytes": ("Transposed, MB", millions(2)),
    "copied_bytes": ("Copied, MB", millions(2)),
    "file_bytes": ("File, MB", millions(1)),
    "seconds": ("Time to optimize, s", "{:.2f}".format),
    "peak_bytes": ("Peak memory, MB", millions(0)),
    "multiply_adds": ("Multiply-adds, millions", millions(0)),
}


def right_figures(rows: Rows, key: str) -> dict[str, float]:
    return {name: row[key] for name, row in rows.items() if key in row and (name == "input" or "fault" not in row)}


def figure_cells(rows: Rows, key: str, columns: list[str]) -> list[str]:
    """The least figure among the right results is bold, and that of a wrong result is in parentheses."""
    spell, right = FIGURES[key][1], right_figures(rows, key)
    best = spell(min((figure for name, figure in right.items() if name != "input"), default=-1))

    def cell(name: str) -> str:
        if key not in rows.get(name, {}):
            return MISSING
        text = spell(rows[name][key])
        if name not in right:
            return f"({text})"
        return f"**{text}**" if text == best and name != "input" else text

    return [cell(name) for name in columns]


def verdict_cell(row: Row) -> str:
    if "fault" in row:
        return "no" if "seconds" in row else "failed"
    return f"yes, {row['error']:.0e}".replace("0e+00", "0") if row else MISSING


def latency_cell(name: str, row: Row) -> str:
    if "latency" not in row:
        return MISSING
    latency = row["latency"]
    if name == "input":
        return f"{latency['seconds'] * 1e3:,.1f} ms"
    return f"{latency['ratio']:.2f} ±{latency['spread']:.2f}"


def details(results: dict[str, Rows], optimizers: list[str]) -> str:
    def table(title: str, columns: list[str], cells: Callable[[Rows], list[str]]) -> str:
        return markdown_table([title, *columns], ([model, *cells(rows)] for model, rows in results.items()))

    def figure_table(key: str) -> str:
        columns = optimizers if key in ("seconds", "peak_bytes") else ["input", *optimizers]
        return table(FIGURES[key][0], columns, lambda rows: figure_cells(rows, key, columns))

    faults = [
        f"- {model}, {name}: {row['fault']}"
        for model, rows in results.items()
        for name, row in rows.items()
        if "fault" in row
    ]
    parts = [
        table("Right, and error", optimizers, lambda rows: [verdict_cell(rows.get(name, {})) for name in optimizers]),
        "\n".join(faults),
        *map(figure_table, FIGURES),
    ]
    if any(COPY in rows for rows in results.values()):
        timed = ["input", COPY, *optimizers]
        parts.append(table("Latency", timed, lambda rows: [latency_cell(name, rows.get(name, {})) for name in timed]))
    return "\n\n".join(filter(None, parts))


def over_best_peer(results: dict[str, Rows], key: str) -> list[float]:
    """untwist's figure over the least of the other right results, on each model where neither is 0."""
    ratios = []
    for rows in results.values():
        figures = right_figures(rows, key)
        ours = figures.pop("untwist", 0)
        if ours and (best := min((figure for name, figure in figures.items() if name != "input"), default=0)):
            ratios.append(ours / best)
    return ratios


def latency_row(model: str, rows: Rows) -> list[str]:
    timed = {name: row["latency"]["ratio"] for name, row in rows.items() if "latency" in row}
    peer = min(timed.keys() - {"input", COPY, "untwist"}, key=lambda name: (timed[name], name), default="")
    return [model, *(latency_cell(name, rows.get(name, {})) for name in ("input", COPY, "untwist", peer))]


def summary(results: dict[str, Rows], optimizers: list[str]) -> str:
    def is_right(row: Row) -> bool:
        return bool(row) and "fault" not in row

    right = ", ".join(f"{name} {sum(is_right(rows.get(name, {})) for rows in results.values())}" for name in optimizers)
    ratios = {
        title.split(",")[0]: found for key, (title, _) in FIGURES.items() if (found := over_best_peer(results, key))
    }
    figures = [
        ["Mean (median)", *(mean_and_median(found, 2) for found in ratios.values())],
        ["Worst", *(f"{max(found):.2f}" for found in ratios.values())],
    ]
    parts = [markdown_table(["untwist over the best peer", *ratios], figures), f"Right, of {len(results)}: {right}."]
    if any(COPY in rows for rows in results.values()):
        header = ["Latency", "input", COPY, "untwist", "The best peer"]
        parts.insert(0, markdown_table(header, (latency_row(*each) for each in results.items())))
    return "\n\n".join(parts)
