"""Each kind of call that scripts make of onnxsim and onnxslim, under the name of a project that makes it."""

import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
import untwist
from graphs import detect, detector, model_of, ops, shapes

pytestmark = pytest.mark.filterwarnings("error")

FUSED = ["Conv", "Relu", "Reshape", "Mul", "Sigmoid"]


@pytest.fixture
def path(elsewhere):
    onnx.save(detector(), "model.onnx")
    return "model.onnx"


def assert_same(model):
    onnx.checker.check_model(model, full_check=True)
    assert sorted(ops(model)) == sorted(FUSED)
    for got, want in zip(detect(model), detect(detector()), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-5)


def test_ultralytics_slims_a_message_and_netron_shows_its_shapes():
    model = detector()
    result = untwist.slim(model)
    assert model == detector()
    assert_same(result)
    assert shapes(result.graph.output) == {"boxes": ["batch", 4, 64], "scores": ["batch", 4, 8, 8]}
    assert shapes(result.graph.value_info)["features"] == ["batch", 4, 8, 8]


def test_optimum_slims_a_path(path):
    assert_same(untwist.slim(path))


def test_rknn_scripts_slim_from_file_to_file(path):
    assert untwist.slim(path, output_model="slim.onnx", skip_fusion_patterns=["EliminationSlice"]) is None
    assert_same(onnx.load("slim.onnx"))
    assert untwist.slim(Path(path), Path("second.onnx"), model_check=True) is None
    assert_same(onnx.load("second.onnx"))


@pytest.mark.parametrize("given", [["images:1,3,16,16", "factor:1,1,1"], {"images": [1, 3, 16, 16]}])
def test_a_head_is_cut_off_before_the_size_changes(given):
    result = untwist.slim(detector(), outputs=["features:fp32"], input_shapes=given, model_check=True)
    assert shapes(result.graph.input) == {"images": [1, 3, 16, 16]}
    assert shapes(result.graph.output) == {"features": [1, 4, 16, 16]}


def test_yolox_asserts_the_check():
    result, check = untwist.simplify(detector())
    assert check
    assert_same(result)


@pytest.mark.parametrize(("dynamic", "batch"), [(True, "batch"), (False, 2)])
def test_yolov5_gives_shapes_that_may_be_only_for_the_check(dynamic, batch):
    result, check = untwist.simplify(detector(), dynamic_input_shape=dynamic, input_shapes={"images": [2, 3, 8, 8]})
    assert check
    assert shapes(result.graph.input)["images"] == [batch, 3, 8, 8]


@pytest.mark.parametrize("library", ["", "libmmdeploy_onnxruntime_ops.so"])
def test_openmmlab_gives_a_path_data_and_a_library_for_its_operators(library):
    model = model_of("(float[1, 4] input) => (float[1, 4] y) { a = Identity(input) b = mmdeploy.Warp(a) y = Relu(b) }")
    model.opset_import.add(domain="mmdeploy", version=1)
    onnx.save(model, "model.onnx")
    data = {"input": np.ones((1, 4), np.float32)}
    result, ok = untwist.simplify("model.onnx", input_data=data, custom_lib=library, dynamic_input_shape=True)
    assert ok
    assert ops(result) == ["Warp", "Relu"]


def test_onnx2tf_runs_the_command_in_place_three_times(path):
    options = ["--overwrite-input-shape", "images:1,3,8,8", "factor:1,1,1", "--no-large-tensor", "10MB"]
    for _ in range(3):
        subprocess.run(["untwist", path, path, *options], check=True)
    assert_same(onnx.load(path))
    assert shapes(onnx.load(path).graph.output)["boxes"] == [1, 4, 64]


def test_paddleocr_has_sizes_of_minus_one_and_fixes_some():
    model = model_of(
        "(float[1, 3, 1, 1] x) => (float[?, ?, ?, ?] y) { c = Conv(x, w) y = Identity(c) }", w=(2, 3, 1, 1)
    )
    for axis in (0, 2, 3):
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_value = -1
    onnx.save(model, "model.onnx")
    subprocess.run(["untwist", "model.onnx", "slim.onnx"], check=True)
    assert ops(onnx.load("slim.onnx")) == ["Conv"]
    subprocess.run(["untwist", "model.onnx", "rec.onnx", "1", "--overwrite-input-shape", "x:1,3,48,-1"], check=True)
    assert shapes(onnx.load("rec.onnx").graph.input) == {"x": [1, 3, 48, -1]}
    assert shapes(onnx.load("rec.onnx").graph.output)["y"][:3] == [1, 2, 48]


def test_sherpa_onnx_needs_its_metadata():
    model = detector()
    onnx.helper.set_model_props(model, {"model_type": "zipformer", "vocab_size": "500"})
    assert untwist.slim(model).metadata_props == model.metadata_props
    assert untwist.simplify(model)[0].metadata_props == model.metadata_props
