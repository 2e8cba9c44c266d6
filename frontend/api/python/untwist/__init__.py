"""Removes transposes, reshapes and unfolded constants from tensor graphs, and says why the others remain."""

from ._core import VERSION as __version__
from ._core import Error
from ._optimize import explain, optimize
from ._simplify import simplify
from ._slim import slim

__all__ = ["Error", "__version__", "explain", "optimize", "simplify", "slim"]
