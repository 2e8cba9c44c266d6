"""The results as a dot plot: a panel for each figure, and a line for each model."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bench.peers.tables import Rows, right_figures

PANELS = {
    "nodes": "Nodes left",
    "transposed_bytes": "Transposed bytes left",
    "copied_bytes": "Copied bytes left",
    "multiply_adds": "Multiply-adds left",
    "seconds": "Seconds to optimize",
}
MARKERS = "os^Dv"


def plot(results: dict[str, Rows], optimizers: list[str]) -> Figure:
    """Only results that are right are drawn."""
    figure = Figure(figsize=(13, 1.2 + 0.45 * len(results)), layout="constrained")
    panels = figure.subplots(1, len(PANELS), sharey=True)
    for axes, (key, title) in zip(panels, PANELS.items(), strict=True):
        lines = [right_figures(rows, key) for rows in results.values()]
        for place, name in enumerate(optimizers):
            drawn = {y: line for y, line in enumerate(lines) if name in line and line.get("input") != 0}
            shift = 0.15 * (place - (len(optimizers) - 1) / 2)
            xs = [line[name] / line.get("input", 1) for line in drawn.values()]
            axes.plot(
                xs,
                [y + shift for y in drawn],
                MARKERS[place],
                markersize=4.5,
                label=name,
                clip_on=False,
                in_layout=False,
            )
        for y in range(0, len(results), 2):
            axes.axhspan(y - 0.5, y + 0.5, color="0.95", zorder=0)
        if key == "seconds":
            axes.set_xscale("log")
        else:
            axes.axvline(1, color="0.6", linewidth=0.8, zorder=1)
            axes.set_xlim(0, max(1.05, axes.get_xlim()[1]))
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set_title(title, fontsize="medium")
    panels[0].set_yticks(range(len(results)), list(results))
    panels[0].set_ylim(len(results) - 0.5, -0.5)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    return figure
