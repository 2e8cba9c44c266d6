"""The options of onnxsim and onnxslim, in the command and in Python."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import untwist
from graphs import detect, detector, model_of, ops, run, shapes


@pytest.fixture(autouse=True)
def saved(elsewhere):
    onnx.save(detector(), "m.onnx")


def command(words, code=0):
    done = subprocess.run(["untwist", *words.split()], capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    return done.stdout + done.stderr


def result_of(options):
    command(f"m.onnx o.onnx 1 {options}")
    return onnx.load("o.onnx")


def test_each_interface_cuts_alike():
    command("optimize m.onnx -o long.onnx --verify --inputs normalized --outputs rows scores")
    cut = {"inputs": ["normalized"], "outputs": ["rows", "scores"]}
    for result in [
        onnx.load("long.onnx"),
        result_of("--inputs normalized:fp32 --outputs rows scores"),
        untwist.optimize(detector(), verify=True, **cut)[0],
        untwist.slim(detector(), **cut),
    ]:
        assert list(shapes(result.graph.input)) == ["normalized"]
        rows, scores = run(result, normalized=np.full((1, 4, 8, 8), -1, np.float32))
        np.testing.assert_array_equal(rows, np.zeros((1, 4, 64)))
        np.testing.assert_allclose(scores, 0.5)


def test_each_interface_drops_an_output():
    command("optimize m.onnx -o long.onnx --verify --unused-output boxes")
    for result in [
        onnx.load("long.onnx"),
        result_of("--unused-output boxes"),
        untwist.optimize(detector(), unused_outputs=["boxes"])[0],
        untwist.simplify(detector(), unused_output=["boxes"])[0],
    ]:
        assert list(shapes(result.graph.output)) == ["scores"]
        assert ops(result) == ["Conv", "Relu", "Sigmoid"]


def test_a_cut_at_no_value_writes_nothing_and_an_input_cut_off_is_no_constant():
    assert 'm.onnx: output "feature"' in command("m.onnx o.onnx --outputs feature", 2)
    assert not Path("o.onnx").exists()
    assert "Made constants" not in command("m.onnx o.onnx --outputs features")


def test_minus_one_keeps_a_size():
    wanted = {"images": ["batch", 3, 16, 8]}
    assert shapes(result_of("--outputs features --overwrite-input-shape -1,-1,16,-1").graph.input) == wanted
    assert (
        shapes(untwist.slim(detector(), outputs=["scores"], input_shapes=["images:-1,3,16,-1"]).graph.input) == wanted
    )
    assert "size -2" in command("optimize m.onnx -o o.onnx --input-shape images:-2,3,8,8", 2)


def test_the_opset_changes():
    for result in [result_of("--target-opset 11"), untwist.simplify(detector(), target_opset_version=11)[0]]:
        assert result.opset_import[0].version == 11
    assert result_of("--target-opset latest").opset_import[0].version > 23
    assert untwist.simplify(detector(), target_opset_version="latest")[0].opset_import[0].version > 23


def test_floats_become_halves_and_back():
    assert "before the conversion to float16" in command("m.onnx o.onnx 1 --dtype fp16")
    for half in [onnx.load("o.onnx"), untwist.slim(detector(), dtype="fp16", model_check=True)]:
        for results in [detect(half, np.float16), detect(untwist.slim(half, dtype="fp32"))]:
            for got, want in zip(results, detect(detector()), strict=True):
                np.testing.assert_allclose(got, want, atol=0.03)
    Path("target.json").write_text('{"version": 1, "forbid_types": ["float16"]}')
    assert "does not allow float16" in command("m.onnx p.onnx --dtype fp16 --target target.json", 2)
    assert "quantizer" in command("m.onnx p.onnx --dtype int8", 2)


def test_inspecting_writes_nothing(capsys):
    result_of("")
    before = Path("o.onnx").stat().st_mtime_ns
    first, second = command("--inspect m.onnx o.onnx").split("o.onnx\n")
    assert "BatchNormalization" in first
    assert "images" in second and "BatchNormalization" not in second
    assert Path("o.onnx").stat().st_mtime_ns == before
    assert untwist.slim(["m.onnx"], inspect=True) is None
    assert capsys.readouterr().out.strip() in first


def test_functions_are_inlined_on_request():
    model = model_of("(float[2, 2] x) => (float[2, 2] y) { y = local.Square(x) }")
    model.opset_import.add(domain="local", version=1)
    text = '<domain: "local", opset_import: ["": 17]> Square (a) => (b) { b = MatMul(a, a) }'
    model.functions.append(onnx.parser.parse_function(text))
    assert ops(untwist.simplify(model)[0]) == ["Square"]
    assert ops(untwist.simplify(model, inline_functions=True)[0]) == ["MatMul"]


def test_an_absolute_tolerance_excuses_what_the_relative_one_does_not():
    model = model_of("(float[99] x) => (float[99] y) { a = Mul(x, s) y = Mul(a, t) }", s=(99,), t=(99,))
    onnx.save(model, "m.onnx")
    np.save("x.npy", np.linspace(-1, 1, 99, dtype=np.float32))
    check = "m.onnx o.onnx 1 --input-data-path x:x.npy --check-rtol 0 --check-atol"
    command(f"{check} 1e-12", 1)
    command(f"{check} 1e-6")
    data = {"x": np.load("x.npy")}
    assert untwist.simplify(model, input_data=data, check_rtol=0, check_atol=1e-6)[1]
    with pytest.warns(UserWarning, match="differ"):
        assert not untwist.simplify(model, input_data=data, check_rtol=0)[1]


@pytest.mark.parametrize("name", ["model", "model.onnx.tmp", "model.ort2"])
def test_a_file_may_have_any_extension(name):
    command(f"m.onnx {name}")
    assert ops(onnx.load_from_string(Path(name).read_bytes()))[0] == "Conv"
    assert ops(untwist.slim(name))[0] == "Conv"
    Path("examples/pass-order.json").rename(name)
    command(f"{name} o.onnx 1")


def test_the_result_is_written_on_request():
    result, _ = untwist.simplify("m.onnx", output_path="o.onnx")
    assert onnx.load("o.onnx") == result
    heavy = model_of("(float[1, 64] x) => (float[1, 64] y) { y = MatMul(x, w) }", w=(64, 64))
    untwist.slim(heavy, "p.onnx", save_as_external_data=True)
    assert Path("p.onnx.data").stat().st_size >= 64 * 64 * 4


def test_a_model_above_two_gibibytes():
    rows = 2**21 + 1
    model = model_of("(int64[2] i) => (float[2, 256] y) { a = Gather(table, i) y = Identity(a) }")
    table = model.graph.initializer.add(name="table", data_type=onnx.TensorProto.FLOAT, dims=[rows, 256])
    table.data_location = onnx.TensorProto.EXTERNAL
    table.external_data.add(key="location", value="table")
    onnx.save(model, "m.onnx")
    with open("table", "wb") as file:
        file.seek(rows * 1024 - 4)
        file.write(b"last")
    result, ok = untwist.simplify("m.onnx")
    assert ok
    assert ops(result) == ["Gather"]
    assert result.graph.initializer[0].raw_data[-4:] == b"last"
    untwist.slim(result, "/dev/null")


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("--fp16-quantize", "--dtype fp16"),
        ("--static-quantize", "onnxruntime.quantization"),
        ("--emit-tflite", "converter"),
        ("--graph-diff", "--html"),
        ("--ort-profile=p", "--report"),
        ("--inspect --dump-to-disk", "untwist convert"),
    ],
)
def test_the_command_says_what_to_use_instead(option, advice):
    assert advice in command(f"m.onnx o.onnx {option}", 2)
    assert not Path("o.onnx").exists()


def test_python_and_optimize_say_so_too():
    assert "`untwist IN OUT` takes it" in command("optimize m.onnx -o o.onnx --dtype fp16", 2)
    with pytest.raises(untwist.Error, match="custom_rewriter.*target"):
        untwist.simplify(detector(), custom_rewriter=print)
    with pytest.raises(TypeError, match="chek_n"):
        untwist.simplify(detector(), chek_n=1)
    assert untwist.simplify(detector(), certify=False, providers=["CPUExecutionProvider"])[1]


def beyond_the_evaluator(last="Relu"):
    """untwist knows nothing of what ExpandDims gives, and guessing that it is like `x` fails."""
    return model_of(
        f"""(float[n, 3] x) => (float[n, 3, 2] y) {{
          column = com.microsoft.ExpandDims(x, axis)
          product = MatMul(column, w)
          y = {last}(product)
        }}""",
        axis=np.array(2, np.int32),
        w=(1, 2),
    )


@pytest.mark.filterwarnings("error")
def test_onnx_runtime_compares_what_the_evaluator_cannot():
    onnx.save(beyond_the_evaluator(), "m.onnx")
    command("m.onnx o.onnx 1", 2)
    assert untwist.simplify("m.onnx", check_n=1)[1]
    assert untwist.slim("m.onnx", model_check=True, model_check_inputs=["x:5,3"])
    untwist.optimize("m.onnx", verify=True)


def test_onnx_runtime_finds_a_difference():
    model = beyond_the_evaluator()
    model.graph.node[0].input[0] = "erf"
    model.graph.node.insert(0, onnx.helper.make_node("Erf", ["x"], ["erf"]))
    target = {"version": 1, "forbid": ["Erf"]}
    Path("rough.json").write_text(json.dumps({**target, "approximate": ["Erf"]}))
    assert untwist.simplify(model, 1, target="rough.json")[1]
    with pytest.warns(UserWarning, match='in ONNX Runtime, output "y" is off'):
        assert not untwist.simplify(model, target="rough.json", check_rtol=2e-5)[1]

    rules = [{"name": "npu-erf", "from": "Erf(x)", "to": "npu.Erf(x)"}]
    Path("npu.json").write_text(json.dumps({**target, "domains": {"npu": 1}, "rules": rules}))
    with pytest.warns(UserWarning, match="loads only the input"):
        untwist.slim(model, "o.onnx", target="npu.json", model_check=True)
    assert not Path("o.onnx").exists()


@pytest.mark.parametrize("check_n", [0, 1])
def test_what_nothing_can_compare_is_ok_only_if_no_check_was_asked_for(check_n, monkeypatch):
    def ok(cause, model, **arguments):
        with pytest.warns(UserWarning, match=cause):
            return untwist.simplify(model, check_n, **arguments)[1]

    nans = {"x": np.full((1, 3), np.nan, np.float32)}
    answers = [
        ok("missing.so", beyond_the_evaluator(), custom_lib="missing.so"),
        ok("no finite element", beyond_the_evaluator("Tanh"), input_data=nans),
    ]
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    answers.append(ok("With onnxruntime installed", beyond_the_evaluator()))
    assert answers == [check_n == 0] * 3
