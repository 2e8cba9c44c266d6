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
    outputs = [helper.make_tensor_value_info("y0", TensorProto.FLOAT, None)]
    graph = helper.make_graph(nodes, kind, inputs, outputs, constants)
    return Case(kind, helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]))


def weight(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, dtype=np.float32)


def ints(*values: int) -> np.ndarray:
    return np.array(values, dtype=np.int64)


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
    for channels, size, kernel in ((32, 56, 3), (128, 14, 3), (256, 14, 1)):
        yield case("Product", "Conv", [(1, channels, size, size), weight(channels, channels, kernel, kernel)])


def all_cases() -> list[Case]:
    cases = [case("Node", op, [(4, 4)], copies=200) for op in ("Relu", "Neg", "Abs")]
    cases += [case("Node", "Reshape", [(4, 4), ints(*shape)], copies=200) for shape in ((16,), (2, 8), (2, 2, 4))]
    for rows in (16, 64, 512):
        cases += movement(rows)
    return [*cases, *products()]
