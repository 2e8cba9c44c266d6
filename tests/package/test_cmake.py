import json
import re
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def prefix(root, elsewhere):
    path = Path("prefix").resolve()
    subprocess.run(["cmake", "--install", root / "build", "--prefix", path], check=True)
    return path


def build(example, option):
    subprocess.run(["cmake", "-S", f"examples/{example}", "-B", "user", option], check=True)
    subprocess.run(["cmake", "--build", "user"], check=True)


def test_programs_find_the_installed_package(root, prefix):
    build("library", f"-DCMAKE_PREFIX_PATH={prefix}")
    report = json.loads(subprocess.check_output(["user/shrink", "examples/channels-last.json", "small.onnx"]))
    assert report["operators"]["after"]["Transpose"] == 1
    subprocess.run([prefix / "bin/untwist", "verify", "examples/channels-last.json", "small.onnx"], check=True)
    output = subprocess.check_output(["user/in_memory"], text=True)
    assert f"```\n{output}```" in (root / "docs/libraries.md").read_text()


@pytest.mark.parametrize("is_installed", [True, False])
def test_the_tutorial_simplifies(root, prefix, is_installed):
    build("simplifier", f"-DCMAKE_PREFIX_PATH={prefix}" if is_installed else f"-DUNTWIST_SOURCE={root}")
    output = subprocess.check_output(["user/simplify", "(+ (* x 2) (* x -1))"], text=True)
    assert output.startswith("x\n")
    assert output in (root / "docs/egraph.md").read_text()


@pytest.mark.parametrize(("example", "is_installed"), [("lambda", True), ("calculus", True), ("calculus", False)])
def test_an_example_prints_what_the_manual_shows(root, prefix, example, is_installed):
    build(example, f"-DCMAKE_PREFIX_PATH={prefix}" if is_installed else f"-DUNTWIST_SOURCE={root}")
    manual = (root / "docs/egraph.md").read_text()
    term, shown = re.search(rf'^\$ build/{example}/{example} "(.*)"\n([^$`]+)', manual, re.MULTILINE).groups()
    assert subprocess.check_output([f"user/{example}", term], text=True) == shown
