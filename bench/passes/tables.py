"""The results as Markdown."""

from bench.common import markdown_table, mean_and_median
from bench.passes.results import OPTIMIZERS, RIVALS, Comparison, by_group

# The rivals in the manual. Its plot has the others.
HEADLINES = {
    "input": "the input",
    "best-order": "best-order",
    "greedy-rules": "greedy-rules: saturation alone",
    "phased-rules": "phased-rules",
    "greedy-extractor": "greedy-extractor",
}


def record(group: list[Comparison], optimizer: str, rival: str) -> str:
    margins = [one.cost(rival) - one.cost(optimizer) for one in group]
    return f"{sum(margin > 0 for margin in margins)}, {margins.count(0)}, {sum(margin < 0 for margin in margins)}"


def gain(group: list[Comparison], optimizer: str, rival: str) -> list[str]:
    ratios = [one.ratio(optimizer, rival) for one in group]
    return [mean_and_median(ratios), f"{min(ratios):.3f}", record(group, optimizer, rival)]


def group_table(title: str, group: list[Comparison]) -> str:
    def row(optimizer: str) -> list[object]:
        return [
            optimizer,
            mean_and_median([one.ratio(optimizer, "input") for one in group]),
            sum(one.results[optimizer].transposes for one in group),
            f"{sum(one.results[optimizer].seconds for one in group):.2f}",
            *gain(group, "untwist", optimizer),
        ]

    header = [title, "Cost over input's", "Transposes", "Seconds", "untwist's over it", "Least", "Wins, ties, losses"]
    return markdown_table(header, map(row, ["input", *OPTIMIZERS]))


def graph_table(comparisons: list[Comparison]) -> str:
    def cell(one: Comparison, optimizer: str) -> str:
        result = one.results[optimizer]
        return f"{one.ratio(optimizer, 'input'):.3f}{'+' if result.cut_short else ''} ({result.transposes})"

    columns = ["input", *OPTIMIZERS]
    rows = ([one.name, one.nodes, *(cell(one, optimizer) for optimizer in columns)] for one in comparisons)
    return markdown_table(["Graph", "Nodes", *columns], rows)


def losses(comparisons: list[Comparison]) -> list[str]:
    lines = []
    for one in comparisons:
        best = min(RIVALS, key=one.cost)
        if one.cost(best) < one.cost("untwist"):
            lines.append(f"- {one.name}: untwist costs {one.cost('untwist'):,} and {best} {one.cost(best):,}.")
    return lines


def wrong_results(comparisons: list[Comparison]) -> list[str]:
    return [
        f"- {one.name}: the result of {optimizer} is wrong: {result.wrong}."
        for one in comparisons
        for optimizer, result in one.results.items()
        if result.wrong
    ]


def details(comparisons: list[Comparison]) -> str:
    unchecked = [f"- {one.name} is not checked: {one.unchecked}." for one in comparisons if one.unchecked]
    parts = [
        "Cost over the input's, and transposes left. A + marks a search over orders that was cut short.",
        graph_table(comparisons),
        *(group_table(title, group) for title, group in by_group(comparisons).items()),
        "\n".join([*unchecked, *wrong_results(comparisons), *losses(comparisons)]),
    ]
    return "\n\n".join(filter(None, parts))


def summary(comparisons: list[Comparison]) -> str:
    groups = by_group(comparisons)
    header = [heading for title in groups for heading in (title, "Least", "Wins, ties, losses")]

    def row(title: str, optimizer: str, rival: str) -> list[str]:
        return [title, *(cell for group in groups.values() for cell in gain(group, optimizer, rival))]

    rows = [row(f"untwist over {title}", "untwist", rival) for rival, title in HEADLINES.items()]
    rows.append(row("greedy-rules over best-order: the extra rules alone", "greedy-rules", "best-order"))
    excesses = {one.name: max(one.ratio("untwist", rival) for rival in RIVALS) - 1 for one in comparisons}
    lost = [f"{name} by {excess:.2%}" for name, excess in excesses.items() if excess > 0]
    exact = sum(not one.results["best-order"].cut_short for one in comparisons)
    checked = sum(not one.unchecked for one in comparisons)
    return (
        f"{markdown_table(['Cost: mean (median)', *header], rows)}\n\n"
        f"Of {len(comparisons)} graphs, the evaluator checked {checked}, and best-order was exact on {exact}.\n"
        f"untwist is costlier than another optimizer on {', '.join(lost) or 'none'}."
    )
