"""Runs the `sh` and `python` blocks of the docs, and holds the examples against the schema."""

import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import untwist

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/graph.schema.json").read_text()))


def commented_json(path):
    return json.loads(re.sub(r"(?m)(^|\s)//.*", "", path.read_text()))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "(?:sh|python)")], ids=lambda page: page.name)
def test_examples_run(page):
    Path("build").mkdir()
    for block in blocks(page, "sh"):
        # `./dev test` has run before these tests.
        script = block.replace("./dev test", "").replace("./dev", str(ROOT / "dev"))
        subprocess.run(["bash", "-e", "-c", script], check=True)
    for block in blocks(page, "python"):
        subprocess.run([sys.executable, "-c", block], check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.json")), ids=lambda path: path.name)
def test_examples_and_their_results_fit_the_schema(path):
    graph = commented_json(path)
    SCHEMA.validate(graph)
    SCHEMA.validate(untwist.optimize(graph)[0])


def test_the_manuals_graph_fits_the_schema_and_a_misspelt_one_does_not():
    graph, function, node = map(json.loads, blocks(ROOT / "docs/json-format.md", "json"))
    untwist.optimize(graph, verify=True)
    SCHEMA.validate({**graph, "functions": [function], "nodes": [node]})
    assert not SCHEMA.is_valid({**graph, "nodes": [{**node, "atrs": {}}]})


def test_the_shipped_targets_fit_their_schema_and_a_misspelt_one_does_not():
    schema = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/target.schema.json").read_text()))
    (manuals,) = map(json.loads, blocks(ROOT / "docs/targets.md", "json"))
    paths = [*ROOT.glob("examples/targets/*.json"), *ROOT.glob("frontend/formats/targets/*.json")]
    assert paths
    for target in [manuals, *map(commented_json, paths)]:
        schema.validate(target)
    assert not schema.is_valid({**manuals, "maxrank": 4})
