"""What the optimizers made of one graph."""

from dataclasses import dataclass

# By the kind of optimizer, in the order of the tables.
KINDS = {
    "Greedy pipelines": ["glow-earlier", "glow", "xla", "tvm", "nnc", "openvino", "best-order"],
    "Our rules, used otherwise": ["greedy-rules", "phased-rules", "greedy-extractor"],
    "untwist, less one part": ["no-composition", "no-motion", "no-folding"],
    "untwist": ["untwist"],
}
OPTIMIZERS = [name for names in KINDS.values() for name in names]
RIVALS = [name for name in ["input", *OPTIMIZERS] if name != "untwist"]


@dataclass(frozen=True)
class Result:
    cost: int
    transposes: int
    seconds: float
    cut_short: bool  # Whether the search over orders ran out of work.
    wrong: str  # How the outputs differ from the input's, if they do.


@dataclass(frozen=True)
class Comparison:
    name: str
    nodes: int
    unchecked: str  # Why the evaluator cannot run the input, if it cannot.
    results: dict[str, Result]

    @property
    def is_model(self) -> bool:
        return self.name.startswith("model/")

    def cost(self, optimizer: str) -> int:
        return self.results[optimizer].cost

    def ratio(self, optimizer: str, base: str) -> float:
        return max(self.cost(optimizer), 1) / max(self.cost(base), 1)


def by_group(comparisons: list[Comparison]) -> dict[str, list[Comparison]]:
    """The built-in graphs and the models, under a title each."""
    groups = {
        "Built-in graphs": [one for one in comparisons if not one.is_model],
        "Models": [one for one in comparisons if one.is_model],
    }
    return {f"{title} ({len(group)})": group for title, group in groups.items() if group}
