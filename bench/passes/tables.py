"""The results as Markdown."""

from statistics import geometric_mean

from bench.common import markdown_table
from bench.passes.results import OPTIMIZERS, RIVALS, Comparison, by_group


def summary_row(optimizer: str, group: list[Comparison]) -> list[object]:
    margins = [one.cost(optimizer) - one.cost("untwist") for one in group]
    record = [sum(margin > 0 for margin in margins), margins.count(0), sum(margin < 0 for margin in margins)]
    return [
        optimizer,
        f"{geometric_mean(one.ratio(optimizer, 'input') for one in group):.3f}",
        sum(one.results[optimizer].transposes for one in group),
        f"{sum(one.results[optimizer].seconds for one in group):.2f}",
        *([""] * len(record) if optimizer == "untwist" else record),
    ]


def summary(title: str, group: list[Comparison]) -> str:
    header = [title, "Cost over input's", "Transposes", "Seconds", "untwist wins", "Ties", "Loses"]
    return markdown_table(header, (summary_row(optimizer, group) for optimizer in ["input", *OPTIMIZERS]))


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


def report(comparisons: list[Comparison]) -> str:
    total = len(comparisons)
    unchecked = [f"- {one.name} is not checked: {one.unchecked}." for one in comparisons if one.unchecked]
    exact = sum(not one.results["best-order"].cut_short for one in comparisons)
    lost = losses(comparisons)
    parts = [
        "<details><summary>Each graph: cost over the input's, and transposes left</summary>",
        graph_table(comparisons),
        "</details>",
        *(summary(title, group) for title, group in by_group(comparisons).items()),
        f"The search over orders was exact on {exact} of {total} graphs; a + marks the others.\n"
        f"The evaluator checked the results on {total - len(unchecked)} of {total}.\n"
        f"untwist is costlier than another optimizer on {len(lost) or 'none'}.",
        "\n".join([*unchecked, *wrong_results(comparisons), *lost]),
    ]
    return "\n\n".join(filter(None, parts))
