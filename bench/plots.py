"""Writing a plot, with the same bytes for the same figures."""

import sys

import matplotlib
from matplotlib.figure import Figure

from bench.common import RESULTS, ROOT


def save(figure: Figure, name: str, *, publish: bool) -> None:
    """Write `name`.svg among the documentation's images if `publish`, and beside the results if not."""
    path = (ROOT / "docs" / "images" if publish else RESULTS) / f"{name}.svg"
    path.parent.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context({"svg.hashsalt": name, "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
    print(f"Wrote {path}", file=sys.stderr)
