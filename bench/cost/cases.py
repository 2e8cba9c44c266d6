"""Small graphs, each of which shows one kind of cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

Shape = Sequence[int]
Operand = Shape | np.ndarray  # An input of that shape, or a constant.


@dataclass(frozen=True)
class Case:
    kind: str
    model: onnx.ModelProto
    is_optimized: bool = False  # Whether the runtime may fuse nodes, and keep channels in blocks between them.


def case(kind: str, op: str, operands: Sequence[Operand], copies: int = 4, **attributes: Any) -> Case:
    """Several copies of one node, so that the cost of calling the runtime is spread."""
    names = [f"x{i}" for i in range(len(operands))]
    inputs, constants = [], []
    for name, operand in zip(names, operands, strict=True):
        if isinstance(operand, np.ndarray):
            constants.append(numpy_helper.from_array(operand, name))
        else:
            inputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, operand))
    nodes = [helper.make_node(op, names, [f"y{i}"], **attributes) for i in range(copies)]
    return Case(kind, model_of(nodes, inputs, "y0", constants))


def model_of(
    nodes: list[onnx.NodeProto], inputs: list[onnx.ValueInfoProto], output: str, constants: list[TensorProto]
) -> onnx.ModelProto:
    outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
    graph = helper.make_graph(nodes, "case", inputs, outputs, constants)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def chain(kind: str, op: str, shape: Shape, weight_shape: Shape, then: str = "", **attributes: Any) -> Case:
    """Layers that keep their shape, each with its own weight and perhaps an activation, as a network has them."""
    nodes, constants, last = [], [], "x"
    fan_in = np.prod(weight_shape) // shape[1]
    for layer in range(8):
        values = np.random.default_rng(layer).standard_normal(weight_shape) / np.sqrt(fan_in)
        constants.append(numpy_helper.from_array(values.astype(np.float32), f"w{layer}"))
        nodes.append(helper.make_node(op, [last, f"w{layer}"], [last := f"y{layer}"], **attributes))
        if then:
            nodes.append(helper.make_node(then, [last], [last := f"z{layer}"]))
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)]
    return Case(kind, model_of(nodes, inputs, last, constants), is_optimized=True)


def weight(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, dtype=np.float32)


def ints(*values: int) -> np.ndarray:
    return np.array(values, dtype=np.int64)


# Its time is that of calling the runtime.
IDLE = case("Node", "Identity", [(1,)], copies=1)


def movement(rows: int) -> Iterator[Case]:
    for width in (4, 16, 32, 64, 256):
        yield case("Transpose", "Transpose", [(rows, 1024 // width, width)], perm=[1, 0, 2])
        yield case("Transpose", "Transpose", [(rows // 8, 8, 8, 128 // min(width, 64), width)], perm=[0, 3, 2, 1, 4])
        yield case("Elementwise", "Add", [(rows * 1024 // width, width), weight(width)])
        yield case("Copy", "Concat", [(rows * 512 // width, width)] * 2, axis=1)
        yield case("Copy", "Slice", [(rows * 1024 // width, 3 * width), ints(width), ints(2 * width), ints(1)])
    for width in (32, 96, 384):
        yield case("Transpose", "Transpose", [(rows * 1024 // width, width)], perm=[1, 0])
        yield case("Transpose", "Transpose", [(8, width, rows * 128 // width)], perm=[0, 2, 1])
        yield case("Transpose", "Transpose", [(rows, 1024 // width, width)], perm=[2, 1, 0])
    yield case("Elementwise", "Relu", [(rows, 1024)])
    yield case("Elementwise", "Mul", [(rows, 1024)] * 2)
    for axis in (1, 2):
        yield case("Reduction", "ReduceMean", [(rows // 8, 64, 128)], axes=[axis])
        yield case("Reduction", "Softmax", [(rows // 8, 64, 128)], axis=axis)


def products() -> Iterator[Case]:
    for m, (k, n) in product((16, 64, 196), ((256, 256), (192, 768), (768, 192))):
        yield case("Product", "MatMul", [(m, k), weight(k, n)])
        yield case("Product", "MatMul", [(m, k), (k, n)])
        yield case("Product", "MatMul", [(m, k), weight(n // 64, k, 64)])
        yield case("Product", "MatMul", [weight(n, k), (k, m)])
        yield case("Product", "Gemm", [(k, m), weight(k, n)], transA=1)
        yield case("Product", "Gemm", [weight(n, k), (m, k)], transB=1)
    for rows, width in product((1, 2, 4), (256, 576, 1024)):
        yield chain("Product", "MatMul", (rows, width), (width, width))


def convolutions() -> Iterator[Case]:
    for channels, size in ((32, 112), (64, 56), (128, 28), (256, 14), (512, 7)):
        for kernel, groups, then in (
            (1, 1, ""),
            (1, 1, "Relu"),
            (3, 1, ""),
            (3, 2, ""),
            (3, channels // 4, ""),
            (3, channels, ""),
            (3, channels, "Relu"),
            (7, channels, ""),
        ):
            shapes = (1, channels, size, size), (channels, channels // groups, kernel, kernel)
            yield chain("Conv", "Conv", *shapes, then, group=groups, pads=[kernel // 2] * 4)
        yield chain("Conv", "Conv", (1, channels, size * size), (channels, channels, 3), pads=[1, 1])


def windows() -> Iterator[Case]:
    for shape in ((1, 32, 112, 112), (1, 128, 28, 28), (1, 512, 8, 8)):
        for mode, scale in product(("nearest", "linear"), (2, 4)):
            scales = np.array([1, 1, scale, scale], dtype=np.float32)
            yield case("Resize", "Resize", [shape, np.zeros(0, np.float32), scales], mode=mode)
        for op, kernel in product(("MaxPool", "AveragePool"), (2, 3)):
            yield case("Pool", op, [shape], kernel_shape=[kernel] * 2, strides=[2, 2])
        yield case("Pool", "GlobalAveragePool", [shape])


def all_cases() -> list[Case]:
    cases = [case("Node", op, [(4, 4)], copies=200) for op in ("Relu", "Neg", "Abs")]
    cases += [case("Node", "Reshape", [(4, 4), ints(*shape)], copies=200) for shape in ((16,), (2, 8), (2, 2, 4))]
    for rows in (16, 64, 512):
        cases += movement(rows)
    return [*cases, *products(), *convolutions(), *windows()]
