"""Growth on log-log axes: the stages of each kind of graphs, and below them the kinds side by side."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

Curves = dict[int, dict[str, float]]  # By the number of nodes, and then by heading.

TOTALS = {"Total": "Total seconds", "E-nodes": "E-nodes", "Peak, MB": "Peak memory, MB"}


def draw(axes: Axes, title: str, lines: dict[str, dict[int, float]], colors: list[str]) -> None:
    for (label, line), color in zip(lines.items(), colors, strict=False):
        axes.loglog(list(line), list(line.values()), "o-", markersize=3, label=label, color=color)
    first = next(iter(lines.values()))
    smallest, largest = min(first), max(first)
    ends = [first[largest] * smallest / largest, first[largest]]
    axes.loglog([smallest, largest], ends, "--", color="0.6", label="linear", zorder=0)
    axes.set_title(title, fontsize="medium")
    axes.set_xlabel("Nodes")
    axes.grid(color="0.92")


def line_of(curves: Curves, heading: str) -> dict[int, float]:
    return {nodes: figures[heading] for nodes, figures in curves.items()}


def plot(kinds: dict[str, Curves]) -> Figure:
    figure = Figure(figsize=(11, 7), layout="constrained")
    upper, lower = figure.subfigures(2)
    by_kind = upper.subplots(1, len(kinds), sharey=True, squeeze=False)[0]
    for axes, (kind, curves) in zip(by_kind, kinds.items(), strict=True):
        stages = {heading: line_of(curves, heading) for heading in curves[min(curves)] if heading not in TOTALS}
        draw(axes, f"Seconds of each stage: {kind}", stages, ["C0", "C1", "C2", "C3", "C4"])
    by_total = lower.subplots(1, len(TOTALS))
    for axes, (heading, title) in zip(by_total, TOTALS.items(), strict=True):
        lines = {kind: line_of(curves, heading) for kind, curves in kinds.items()}
        draw(axes, title, lines, ["black", "C9", "C6"])
    for row in (by_kind, by_total):
        row[0].legend(fontsize="small", frameon=False)
    return figure
