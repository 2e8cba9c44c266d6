"""The JSON Schema says what the reader does, and the reader's warnings reach the user."""

import json
import subprocess
from pathlib import Path

import jsonschema
import pytest
import untwist

EXTRAS = {"doc": "", "metadata": {"key": "value"}, "unknown": ""}
TENSOR = {"type": "int8", "shape": [1]}
RELU = {"op": "Relu", "inputs": ["x"], "outputs": ["y"]}
SIZE = {"size": 1, "denotation": "", "unknown": ""}

# It is verbatim, so that only the form of a member decides whether it is read.
EVERYTHING = {
    "version": 1,
    "verbatim": True,
    "ir_version": 8,
    "opset": 17,
    "opsets": [{"domain": "my", "version": 17, "unknown": ""}],
    **dict.fromkeys(["name", "producer_name", "producer_version", "domain", "graph_doc", "graph_unknown"], ""),
    **{"model_version": 1, "external_data": False, "training": False, "graph_metadata": {}, **EXTRAS},
    "inputs": [{"name": "x", "type": "float32", "shape": [SIZE], "denotation": "", **EXTRAS}],
    "constants": [
        {"name": "a", **TENSOR, "values": [1], "base64": None, "data": None, **EXTRAS},
        {"name": "b", **TENSOR, "base64": "AA=="},
        {"name": "c", **TENSOR, "data": {"file": "byte", "offset": 0, "length": 1}},
    ],
    "sparse_constants": [{"name": "s", "encoded": ""}],
    "nodes": [{**RELU, "op": "Elu", "name": {"base64": "AA=="}, "domain": "", "overload": "", "attrs": {"alpha": 1}}],
    "outputs": ["y"],
    "value_info": [],
    "annotations": [{"name": "x", "parameters": {}, "unknown": ""}],
    "functions": [
        {"name": "F", "domain": "my", "overload": "", "opset": 17, "opsets": [], "inputs": ["x"], "outputs": ["y"]}
        | {"parameters": [], "defaults": {}, "nodes": [RELU | EXTRAS], "value_info": [], **EXTRAS}
    ],
}


def members(value):
    """Each object inside, with each of its keys."""
    if isinstance(value, dict):
        yield from ((value, key) for key in value)
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else []:
        yield from members(inner)


def is_read(graph):
    Path("graph.json").write_text(json.dumps(graph))
    try:
        untwist._core.Model.read(b"graph.json")
    except untwist.Error:
        return False
    return True


@pytest.mark.filterwarnings("ignore")
def test_the_schema_admits_null_where_the_reader_does(root):
    schema = jsonschema.Draft202012Validator(json.loads((root / "docs/graph.schema.json").read_text()))
    Path("byte").write_bytes(b"\0")
    graph = json.loads(json.dumps(EVERYTHING))
    assert graph.keys() == schema.schema["properties"].keys()
    refused = set()
    for holder, key in list(members(graph)):
        kept, holder[key] = holder[key], None
        assert schema.is_valid(graph) == is_read(graph), (key, holder)
        refused |= set() if is_read(graph) else {key}
        holder[key] = kept
    assert refused == {"base64", "data", "encoded", "file", "op", "outputs", "shape", "type", "values", "version"}


def test_warnings_reach_python_and_the_command():
    graph = {"inputs": [{"name": "x", "type": "float32"}], "nodes": [RELU | {"op": "Tranpose"}], "outputs": ["y"]}
    cause = 'node 0 (Tranpose): ONNX has no such operator, so it passes through; did you mean "Transpose"?'
    Path("graph.json").write_text(json.dumps(graph))
    for model, prefix in (graph, ""), ("graph.json", "graph.json: "):
        with pytest.warns(UserWarning) as caught:
            untwist.optimize(model)
        assert [(str(each.message), each.filename) for each in caught] == [(prefix + cause, __file__)]
    for command in "optimize", "convert":
        done = subprocess.run(["untwist", command, "graph.json", "-o", "out.onnx"], capture_output=True, check=True)
        assert done.stderr.decode().startswith(f"warning: graph.json: {cause}\n")
