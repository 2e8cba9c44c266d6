"""The shapes, types and values that untwist gives ONNX Runtime's operators are those that it computes."""

import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

RANDOM = np.random.default_rng(0)


def f(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def u(*shape):
    return RANDOM.integers(256, size=shape, dtype=np.uint8)


def i(values):
    return np.array(values, np.int32)


def case(op, *inputs, outputs="y", **attributes):
    """`outputs` has a letter for each output, and a "-" for one that is left out."""
    return pytest.param(op, inputs, outputs, attributes, id=op)


Q = np.array(0.5, np.float32), np.array(3, np.uint8)
NBITS = {"K": 40, "N": 3, "block_size": 16}
GROUPS = {"num_heads": 4, "kv_num_heads": 2}

EVALUATED = [
    case("Gelu", f(2, 3)),
    case("BiasGelu", f(2, 3), f(3)),
    case("FastGelu", f(2, 3), f(3)),
    case("QuickGelu", f(2, 3)),
    case("FusedMatMul", f(2, 4, 3), f(5, 4), transA=1, transB=1, alpha=0.5),
    case("FusedMatMul", f(3, 2, 6, 4), f(5, 2, 6, 4), transBatchA=1, transBatchB=1, transB=1),
    case("FusedMatMul", f(4), f(4, 5), transA=1),
    case("FusedGemm", f(2, 3), f(4, 3), f(4), transB=1, activation="LeakyRelu", activation_alpha=0.3),
    case("FusedConv", f(1, 2, 5, 6), f(3, 2, 3, 3), f(3), strides=[2, 1], activation="Relu"),
    case("FusedConv", f(1, 2, 5), f(3, 2, 3), None, f(1, 3, 3), activation="Clip", activation_params=[-0.5, 0.7]),
    case("FusedConv", f(1, 2, 5), f(3, 2, 3), activation="HardSigmoid", activation_params=[0.3, 0.4]),
    case(".LayerNormalization", f(2, 3, 4), f(3, 4), f(3, 4), axis=1),
    case(".SimplifiedLayerNormalization", f(2, 3, 4), f(4), epsilon=0.1),
    case("SkipLayerNormalization", f(2, 3, 4), f(3, 4), f(4), f(4), f(4), outputs="y--s"),
    case("SkipLayerNormalization", f(2, 3, 4), f(2, 3, 4), f(4), None, f(4), epsilon=0.1),
    case("SkipSimplifiedLayerNormalization", f(2, 3, 4), f(2, 3, 4), f(4), f(4), outputs="y--s"),
    case("QuantizeLinear", f(2, 3), *Q),
    case("DequantizeLinear", u(2, 3), f(3), u(3)),
    case("MatMulNBits", f(2, 5, 40), u(3, 3, 8), f(3, 3), **NBITS),
    case("MatMulNBits", f(5, 40), u(3, 3, 8), f(3, 3), u(3, 2), None, f(3), **NBITS),
    case("MatMulNBits", f(5, 40), u(3, 3, 8), f(3, 3), f(3, 3), **NBITS),
    case("MatMulNBits", f(5, 40), u(3, 3, 16), f(3, 3), u(3, 3), bits=8, **NBITS),
    case("MatMulNBits", f(5, 40), u(3, 3, 4), f(3, 3), bits=2, **NBITS),
]

SHAPED = [
    case(".LayerNormalization", f(2, 3, 4), f(3, 4), outputs="ymd", axis=1),
    case(".SimplifiedLayerNormalization", f(2, 3, 4), f(4), outputs="yd"),
    case("SkipLayerNormalization", f(2, 3, 4), f(2, 3, 4), f(4), outputs="ymds"),
    case("EmbedLayerNormalization", i([[0, 1, 2]] * 2), None, f(5, 4), f(6, 4), None, f(4), f(4), outputs="yms"),
    case("Attention", f(2, 3, 5), f(5, 20), f(20), num_heads=2, qkv_hidden_sizes=[4, 4, 12]),
    case("Attention", f(1, 3, 5), f(5, 24), f(24), None, f(2, 1, 2, 7, 4), outputs="yp", num_heads=2),
    case(
        "QAttention",
        u(1, 3, 5),
        u(5, 24),
        f(24),
        Q[0],
        Q[0],
        None,
        None,
        None,
        f(2, 1, 2, 7, 4),
        outputs="yp",
        num_heads=2,
    ),
    case("MultiHeadAttention", f(1, 3, 8), f(1, 5, 8), f(1, 5, 12), outputs="ykv", num_heads=2),
    case("MultiHeadAttention", f(1, 3, 8), f(1, 2, 5, 4), f(1, 2, 5, 4), num_heads=2),
    case("MultiHeadAttention", *[f(1, 3, 8)] * 3, None, None, None, *[f(1, 2, 7, 4)] * 2, outputs="ykv", num_heads=2),
    case("GroupQueryAttention", f(1, 3, 64), None, None, None, None, i([2]), i(3), outputs="ykv", **GROUPS),
    case(
        "GroupQueryAttention",
        f(1, 1, 32),
        *[f(1, 1, 16)] * 2,
        *[f(1, 2, 5, 8)] * 2,
        i([5]),
        i(6),
        outputs="ykv",
        **GROUPS,
    ),
    case(
        "GroupQueryAttention",
        f(1, 1, 64),
        None,
        None,
        *[f(1, 2, 9, 8)] * 2,
        i([5]),
        i(6),
        outputs="ykvq",
        qk_output=1,
        **GROUPS,
    ),
    case("RotaryEmbedding", f(1, 3, 8), np.array([0]), f(5, 2), f(5, 2)),
    case("QLinearAdd", u(2, 1), *Q, u(3), *Q, *Q),
    case("QLinearMul", u(3), *Q, u(2, 1), *Q, *Q),
    case("QLinearWhere", u(4, 1, 1) > 99, u(2, 1), *Q, u(3), *Q, *Q),
    case("QLinearConcat", *Q, u(2, 3), *Q, u(2, 4), *Q, axis=-1),
    case("QLinearConv", u(1, 5, 6, 2), *Q, u(3, 2, 3, 3), *Q, *Q, channels_last=1),
    case(
        "QLinearAveragePool", u(1, 5, 6, 2), *Q, *Q, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1, channels_last=1
    ),
    case("QLinearGlobalAveragePool", u(1, 2, 5, 6), *Q, *Q),
    case("QLinearLeakyRelu", u(2, 3), *Q, *Q),
    case("QLinearSigmoid", u(2, 3), *Q, *Q),
    case("QLinearSoftmax", u(2, 3), *Q, *Q, opset=13),
    case("QGemm", u(2, 3), *Q, u(4, 3), *Q, transB=1),
    case("QGemm", u(3, 2), *Q, u(3, 4), *Q, None, *Q, transA=1),
    case("DynamicQuantizeMatMul", f(5, 2, 3), u(3, 4), *Q),
    case("MatMulIntegerToFloat", u(5, 2, 3), u(3, 4), Q[0], Q[0]),
    case(
        "DynamicQuantizeLSTM",
        f(5, 2, 3),
        u(1, 3, 16),
        u(1, 4, 16),
        *[None] * 5,
        *[f(1), u(1)] * 2,
        outputs="yhc",
        hidden_size=4,
    ),
    case("GatherBlockQuantized", u(5, 16), i([[0, 1, 4]]), f(5, 2), block_size=16),
    case("MatMulBnb4", f(2, 16), u(24), f(3), K=16, N=3, block_size=16, quant_type=1),
]


def model_of(nodes, constants, outputs):
    initializers = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "test", [], [onnx.ValueInfoProto(name=name) for name in outputs], initializers)
    return helper.make_model(
        graph, ir_version=8, opset_imports=[helper.make_opsetid("", 16), helper.make_opsetid("com.microsoft", 1)]
    )


def run(op, inputs, outputs, attributes):
    """The model of that one node, and what ONNX Runtime computes for it. A leading dot marks the standard domain."""
    names = ["" if value is None else f"x{index}" for index, value in enumerate(inputs)]
    domain = "" if op.startswith(".") else "com.microsoft"
    node = helper.make_node(op.lstrip("."), names, [name.strip("-") for name in outputs], domain=domain, **attributes)
    outputs = outputs.replace("-", "")
    model = model_of([node], {name: value for name, value in zip(names, inputs, strict=True) if name}, outputs)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    results = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {})
    return model, dict(zip(outputs, results, strict=True))


@pytest.mark.parametrize(("op", "inputs", "outputs", "attributes"), EVALUATED + SHAPED)
def test_shapes_and_types_fold(op, inputs, outputs, attributes):
    model, results = run(op, inputs, outputs, attributes)
    del model.graph.output[:]
    for name in results:
        model.graph.node.append(helper.make_node("Shape", [name], [f"{name}_shape"]))
        model.graph.node.append(helper.make_node("CastLike", [f"{name}_shape", name], [f"{name}_typed"]))
        model.graph.output.add(name=f"{name}_typed")
    onnx.save(model, "in.onnx")
    subprocess.run(["untwist", "optimize", "in.onnx", "-o", "out.onnx"], check=True)
    folded = onnx.load("out.onnx")
    assert op.lstrip(".") not in [node.op_type for node in folded.graph.node]
    shapes = onnxruntime.InferenceSession("out.onnx").run(None, {})
    assert [(shape.dtype, tuple(shape)) for shape in shapes] == [(y.dtype, y.shape) for y in results.values()]


@pytest.mark.parametrize(("op", "inputs", "outputs", "attributes"), EVALUATED)
def test_verify_computes_the_values(op, inputs, outputs, attributes):
    model, results = run(op, inputs, outputs, attributes)
    onnx.save(model, "node.onnx")
    onnx.save(model_of([], results, results), "results.onnx")
    subprocess.run(["untwist", "verify", "node.onnx", "results.onnx"], check=True)
