import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
import untwist
from graphs import ops

TWISTED = """
<ir_version: 8, opset_import: ["": 17]>
g (float[n, 3, 4] x) => (float[n, 3, 4] y) {
  t = Transpose<perm = [0, 2, 1]>(x)
  a = Tanh(t)
  y = Transpose<perm = [0, 2, 1]>(a)
}"""


@pytest.fixture
def model():
    return onnx.parser.parse_model(TWISTED)


def test_a_message_comes_back_as_a_message_that_runs(model):
    result, report = untwist.optimize(model)
    assert ops(result) == ["Tanh"]
    assert len(model.graph.node) == 3
    assert report["cost"]["after"] < report["cost"]["before"]
    x = np.linspace(-1, 1, 24, dtype=np.float32).reshape(2, 3, 4)
    (y,) = onnxruntime.InferenceSession(result.SerializeToString()).run(None, {"x": x})
    np.testing.assert_allclose(y, np.tanh(x), atol=1e-6)


def test_paths_and_json_keep_their_kind(model):
    onnx.save(model, "m.onnx")
    assert untwist.optimize("m.onnx")[0] == "m.untwist.onnx"
    assert untwist.optimize(Path("m.onnx"), "m.json")[0] == Path("m.json")
    text = Path("m.json").read_text()
    assert json.loads(untwist.optimize(text)[0]) == untwist.optimize(json.loads(text))[0]
    assert ops(onnx.load("m.untwist.onnx")) == ["Tanh"]


def test_errors_name_their_cause(model):
    with pytest.raises(untwist.Error, match=r"missing\.onnx"):
        untwist.optimize("missing.onnx")
    with pytest.raises(untwist.Error, match="batch"):
        untwist.optimize(model, dims={"batch": 1})
    with pytest.raises(TypeError, match="exactly"):
        untwist.optimize(model, exactly=True)


def test_simplify_takes_onnxsims_arguments(model):
    result, ok = untwist.simplify(model, overwrite_input_shapes={"x": [5, 3, 4]})
    assert ok
    assert ops(result) == ["Tanh"]
    assert result.graph.output[0].type.tensor_type.shape.dim[0].dim_value == 5


def test_simplify_is_not_ok_with_what_it_could_not_compare(model):
    with pytest.warns(UserWarning, match="not compared"):
        _, ok = untwist.simplify(model, 1, input_data={"x": np.full((1, 3, 4), np.nan, np.float32)})
    assert not ok


@pytest.mark.parametrize("order", ["untwist, onnx, onnxruntime", "onnxruntime, onnx, untwist", "onnx, untwist"])
def test_any_order_of_imports(order):
    script = f"import {order}, onnx.parser; assert untwist.simplify(onnx.parser.parse_model({TWISTED!r}))[1]"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_command_takes_the_options_of_the_peers(model):
    onnx.save(model, "m.onnx")
    subprocess.run(["untwist", "m.onnx", "o.onnx", "3", "--overwrite-input-shape", "2,3,4"], check=True)
    assert ops(onnx.load("o.onnx")) == ["Tanh"]
