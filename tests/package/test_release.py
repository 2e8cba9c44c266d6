"""What users copied from the first release runs unchanged. release.txt holds its examples and its docs' code."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import untwist

_, *SECTIONS = re.split(r"(?m)^-- (\S+) --\n", Path(__file__).with_name("release.txt").read_text())
FILES = dict(zip(SECTIONS[::2], SECTIONS[1::2], strict=True))
GRAPHS = [name for name in FILES if re.fullmatch(r"examples/[^/]*\.json", name)]


def blocks(page, language="[a-z]*"):
    found = re.findall(r"^```(\w*)\n(.*?)^```", FILES[page], re.MULTILINE | re.DOTALL)
    return [text for kind, text in found if re.fullmatch(language, kind)]


def shell(script):
    """Standard output. A warning would be news to the user, so it fails too."""
    done = subprocess.run(["bash", "-e", "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not re.search(r"(?m)^warning:|not used by the project", done.stderr), done.stderr
    return done.stdout


def python(script):
    subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", script], check=True)


@pytest.fixture(autouse=True)
def old_examples(elsewhere):
    shutil.rmtree("examples")
    Path("build").mkdir()
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def test_the_copy_is_whole():
    assert (len(GRAPHS), len(FILES)) == (6, 23)


@pytest.mark.parametrize("graph", GRAPHS)
def test_graphs_get_cheaper(graph):
    costs = json.loads(shell(f"untwist optimize {graph} -o out.json --verify --report -"))["cost"]
    assert costs["after"] < costs["before"]


@pytest.mark.parametrize("page", [page for page in FILES if page.endswith(".md") and blocks(page, "sh|python")])
def test_commands_and_scripts_run(page, root):
    for block in blocks(page, "sh"):
        # `./dev test` has run before these tests.
        shell(block.replace("./dev test", "").replace("./dev", str(root / "dev")))
    for block in blocks(page, "python"):
        python(block)


def test_the_readme_runs_on_a_model():
    commands, script = blocks("README.md", "")
    untwist.optimize("examples/channels-last.json", "model.onnx")
    shell(commands)
    python(f"import onnx\nmodel = onnx.load('small.onnx')\n{script}assert ok")
    assert "<html" in Path("model.html").read_text()


@pytest.mark.filterwarnings("error")
def test_the_json_formats_samples_are_read():
    graph, function, transform = map(json.loads, blocks("docs/json-format.md"))
    untwist.optimize(graph, verify=True)
    call = {"op": "Leak", "domain": "local", "inputs": ["x"], "outputs": ["y"]}
    untwist.optimize({**graph, "functions": [function], "nodes": [call]}, verify=True)
    image = {"name": "x", "type": "float32", "shape": [1, 2, 3, 8]}
    result, _ = untwist.optimize({"inputs": [image], "nodes": [transform], "outputs": ["y"]})
    assert result["outputs"][0]["shape"] == [1, 2, 2, 3, 4]


def test_the_library_installs_and_its_example_builds(root):
    configure, _, install = blocks("docs/libraries.md")[-1].splitlines()
    shell(configure.replace("-S .", f"-S {root}"))
    # A second build would take many minutes, so the one at hand is installed.
    shell(install.replace("build/package", str(root / "build")).replace("~/.local", "prefix"))
    shell('cmake -S examples/library -B user -DCMAKE_PREFIX_PATH="$PWD/prefix" && cmake --build user')
    report = json.loads(shell("user/shrink examples/channels-last.json small.onnx"))
    assert report["operators"]["after"]["Transpose"] == 1


def test_the_tutorial_prints_what_it_did(root):
    (session,) = blocks("docs/egraph.md")
    _, build, rest = session.split("$ ")
    run, printed = rest.split("\n", 1)
    shell(build.replace("$PWD", str(root)))
    assert shell(run) == printed


def test_the_benchmarks_have_their_options(root):
    """They take minutes, and environments of their own."""
    usages = re.findall(r"\./dev bench (\w+)(.*)", "".join(FILES.values()))
    assert len(usages) == 5
    for name, options in usages:
        source = (root / "bench" / name / "__main__.py").read_text()
        assert [option for option in re.findall(r"--[\w-]+", options) if f'"{option}"' not in source] == []
