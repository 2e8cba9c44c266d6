"""Each optimizer's cost over untwist's: a dot for each graph, and a bar to their geometric mean."""

from statistics import geometric_mean

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullFormatter

from bench.passes.results import KINDS, RIVALS, Comparison, by_group

COLORS = dict(zip([kind for kind in KINDS if kind != "untwist"], ["C1", "C0", "C2"], strict=True))


def color_of(optimizer: str) -> str:
    return next((color for kind, color in COLORS.items() if optimizer in KINDS[kind]), "0.45")


def draw(axes: Axes, title: str, group: list[Comparison]) -> None:
    for row, optimizer in enumerate(RIVALS):
        ratios = [one.ratio(optimizer, "untwist") for one in group]
        mean = geometric_mean(ratios)
        heights = [row + 0.5 * (index + 0.5) / len(ratios) - 0.25 for index in range(len(ratios))]
        axes.barh(row, mean - 1, left=1, height=0.7, color=color_of(optimizer), alpha=0.35)
        axes.plot(ratios, heights, ".", markersize=3, color=color_of(optimizer))
        axes.text(1.01, row, f"{mean:.3f}", transform=axes.get_yaxis_transform(), va="center", fontsize="small")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    is_wide = axes.get_xlim()[1] > 3
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5) if is_wide else (1, 1.2, 1.5, 2, 2.5, 3, 8, 9)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlabel("Cost over untwist's: each graph, and the geometric mean")
    axes.set_title(title, fontsize="medium")
    axes.spines[["top", "right"]].set_visible(False)


def plot(comparisons: list[Comparison]) -> Figure:
    groups = by_group(comparisons)
    figure = Figure(figsize=(3 + 4 * len(groups), 5), layout="constrained")
    panels = figure.subplots(1, len(groups), sharey=True, squeeze=False)[0]
    for axes, (title, group) in zip(panels, groups.items(), strict=True):
        draw(axes, title, group)
    panels[0].set_yticks(range(len(RIVALS)), RIVALS)
    panels[0].set_ylim(len(RIVALS) - 0.5, -0.5)
    keys = [Patch(color=color, alpha=0.6, label=kind) for kind, color in COLORS.items()]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False, fontsize="small")
    return figure
