"""Runs work in a process of its own, so that a crash or a hang costs one figure and peak memory can be told apart."""

import importlib
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench.common import Usage, run_limited


def call(function: str, *arguments: object, seconds: int) -> tuple[Any, Usage]:
    """Call `function`, which is "module.name" in this package. Arguments and result travel as JSON, paths as text."""
    with tempfile.NamedTemporaryFile("r") as result:
        encoded = json.dumps(arguments, default=str)
        usage = run_limited(sys.executable, "-m", __name__, function, encoded, result.name, seconds=seconds)
        return json.load(result), usage


def serve(function: str, arguments: str, result: str) -> None:
    module, name = function.split(".")
    try:
        value = getattr(importlib.import_module(f"{__package__}.{module}"), name)(*json.loads(arguments))
    except Exception as error:
        sys.exit(" ".join([f"{type(error).__name__}:", *str(error).split()]))
    Path(result).write_text(json.dumps(value))


if __name__ == "__main__":
    serve(*sys.argv[1:])
