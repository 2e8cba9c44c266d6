"""Builds a random graph node by node, and refuses a node that ONNX or ONNX Runtime would not take."""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.capi import _pybind_state as registry

Shape = tuple[int, ...]

# While a graph is built, a symbol is a number so large that any size derived from it stands out.
SYMBOLS = {200006: "N", 130003: "M"}
LEAST_SYMBOLIC = 10000

# What these compute has the same bits wherever and whenever it is computed.
EXACT = {
    *("Abs", "Cast", "CastLike", "Ceil", "Clip", "Concat", "DepthToSpace", "Dropout", "Expand", "Flatten", "Floor"),
    *("Gather", "GatherElements", "Hardmax", "Identity", "Max", "Min", "Neg", "Pad", "ReduceMax", "ReduceMin", "Relu"),
    *("Reshape", "Round", "Sign", "Slice", "SpaceToDepth", "Split", "Squeeze", "Tile", "Transpose", "Trilu"),
    *("Unsqueeze", "Where", "ConstantOfShape", "MaxPool", "TopK", "ScatterElements", "GatherND", "ScatterND"),
}
ARITHMETIC = {"Add", "Sub", "Mul", "Div"}

# What ONNX Runtime makes of NaN or infinity in these depends on the kernel, or on the element's position.
FINITE_ONLY = {
    *("ArgMax", "ArgMin", "Clip", "Hardmax", "LogSoftmax", "Softmax", "Max", "Min", "MaxPool", "GlobalMaxPool", "TopK"),
    *("ReduceMax", "ReduceMin", "ReduceLogSumExp", "QuantizeLinear", "Sign", "HardSigmoid", "HardSwish", "Resize"),
    *("Celu", "Elu", "Selu", "Softplus", "Mish", "Shrink", "ThresholdedRelu", "Erf", "Gelu", "Tanh", "Sigmoid"),
}


class Unfit(Exception):
    """The step that was drawn does not apply here."""


def need(condition: object) -> None:
    if not condition:
        raise Unfit


def is_symbolic(size: int) -> bool:
    return size >= LEAST_SYMBOLIC


def is_float(dtype: np.dtype) -> bool:
    return dtype.kind == "f"


def element_type(dtype: np.dtype) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def random_array(rng: np.random.Generator, dtype: np.dtype, shape: Shape, wild: bool = False) -> np.ndarray:
    """Floats are multiples of 1/32 from -2 to 2. `wild` adds NaN and infinity, or integers from the whole range."""
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if not is_float(dtype):
        low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if wild and dtype.itemsize < 4 else (-9, 9)
        return np.asarray(rng.integers(max(low, np.iinfo(dtype).min), high, shape, endpoint=True), dtype)
    values = rng.integers(-64, 65, shape) / 32
    if wild:
        values = np.where(rng.random(shape) < 0.08, rng.choice([np.nan, np.inf, -np.inf, 0.0], shape), values)
    return np.asarray(values, dtype)


@dataclass(frozen=True)
class Value:
    name: str
    dtype: np.dtype
    shape: Shape
    rounded: bool = False  # Whether a right optimizer may change its last digits.

    @property
    def rank(self) -> int:
        return len(self.shape)

    def declared(self, named: bool = False) -> onnx.ValueInfoProto:
        dims = [(SYMBOLS.get(size) if named else None) if is_symbolic(size) else size for size in self.shape]
        return helper.make_tensor_value_info(self.name, element_type(self.dtype), dims)


@cache
def kernels() -> dict[str, list[Any]]:
    by_name = defaultdict(list)
    for kernel in registry.get_all_opkernel_def():
        if kernel.domain == "" and kernel.provider == "CPUExecutionProvider":
            by_name[kernel.op_name].append(kernel)
    return by_name


@cache
def schema_of(op: str, opset: int) -> onnx.defs.OpSchema | None:
    return onnx.defs.get_schema(op, opset) if onnx.defs.has(op, opset) else None


@cache
def has_kernel(op: str, opset: int, index: int, dtype: np.dtype) -> bool:
    """Whether ONNX Runtime runs `op` with this type of input. It runs float16 wherever it runs float32."""
    schema = schema_of(op, opset)
    assert schema is not None
    parameter = schema.inputs[min(index, len(schema.inputs) - 1)].type_str
    name = {"float16": "float", "float32": "float", "float64": "double"}.get(dtype.name, dtype.name)
    found = [k for k in kernels()[op] if k.version_range[0] <= schema.since_version <= k.version_range[1]]
    if not found:
        return name == "float" and schema.has_function
    return any(f"tensor({name})" in k.type_constraints.get(parameter, [f"tensor({name})"]) for k in found)


@dataclass
class Draft:
    """What a graph shares with its subgraphs."""

    random: random.Random
    numbers: np.random.Generator
    opset: int
    exact: bool  # Whether it will be optimized with --exact.
    wild: bool  # Whether NaN and infinity may occur.
    most_elements: int
    inputs: list[onnx.ValueInfoProto] = field(default_factory=list)
    fed: dict[str, Value] = field(default_factory=dict)  # What the inputs get, whatever they declare.
    functions: list[onnx.FunctionProto] = field(default_factory=list)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    rounded: set[str] = field(default_factory=set)
    serials: Any = field(default_factory=itertools.count)


class Builder:
    def __init__(self, draft: Draft, outer: "Builder | None" = None) -> None:
        self.draft = draft
        self.random = draft.random
        self.opset = draft.opset
        self.depth: int = outer.depth + 1 if outer else 0
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.declarations: list[onnx.ValueInfoProto] = []
        self.values: list[Value] = list(outer.values) if outer else []  # Those that a step may read.
        self.last_words: list[Value] = []  # Outputs whose sizes are not known, so that no step reads them.

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def size(self) -> int:
        return self.pick(1, 2, 2, 3, 3, 4, 4, 5, 6)

    def axis(self, x: Value) -> int:
        need(x.rank)
        return self.random.randrange(x.rank)

    def spelt(self, axis: int, rank: int) -> int:
        """`axis`, at times counted from the end."""
        return axis - rank if self.opset >= 11 and self.chance(0.3) else axis

    def new_name(self) -> str:
        """Like the names that the optimizer makes up, so that they may collide."""
        return f"value_{next(self.draft.serials)}"

    def new_value(self, dtype: np.dtype, shape: Sequence[int], rounded: bool = False) -> Value:
        typical = math.prod(3 * size / min(SYMBOLS) if is_symbolic(size) else size for size in shape if size)
        need(len(shape) <= 6 and typical <= self.draft.most_elements)
        value = Value(self.new_name(), np.dtype(dtype), tuple(shape), rounded and is_float(dtype))
        if value.rounded:
            self.draft.rounded.add(value.name)
        return value

    def input(self, dtype: np.dtype, shape: Sequence[int]) -> Value:
        need(all(size in SYMBOLS for size in shape if is_symbolic(size)))
        value = self.new_value(dtype, shape)
        self.draft.inputs.append(value.declared(named=True))
        self.draft.fed[value.name] = value
        return value

    def constant(self, data: Any, dtype: Any = np.int64) -> Value:
        array = data if isinstance(data, np.ndarray) else np.array(data, dtype)
        value = self.new_value(array.dtype, array.shape)
        self.draft.arrays[value.name] = array
        tensor = numpy_helper.from_array(array, value.name)
        if self.opset >= 9 and self.chance(0.15):
            self.nodes.append(helper.make_node("Constant", [], [value.name], value=tensor))
        else:
            self.constants.append(tensor)
        return value

    def array(self, dtype: np.dtype, shape: Sequence[int]) -> np.ndarray:
        need(math.prod(shape) <= self.draft.most_elements and not any(map(is_symbolic, shape)))
        return random_array(self.draft.numbers, dtype, tuple(shape), self.draft.wild and self.chance(0.15))

    def positive(self, dtype: np.dtype, shape: Sequence[int]) -> Value:
        need(dtype.kind != "b" and math.prod(shape) <= self.draft.most_elements)
        numbers = self.draft.numbers.integers(1, 7, shape)
        return self.constant(np.asarray(numbers / 3 if is_float(dtype) else numbers, dtype))

    def weight(self, dtype: np.dtype, shape: Sequence[int]) -> Value:
        return self.constant(self.array(dtype, shape))

    def operand(self, dtype: np.dtype, shape: Sequence[int]) -> Value:
        """A value that exists, a new input or a constant."""
        known = [value for value in self.values if value.dtype == dtype and value.shape == tuple(shape)]
        if known and self.chance(0.6):
            return self.random.choice(known)
        if any(map(is_symbolic, shape)) or self.chance(0.4):
            return self.input(dtype, shape)
        return self.weight(dtype, shape)

    def raw(self, op: str, inputs: Sequence[str], outputs: int = 1, **attributes: Any) -> list[str]:
        """A node that is neither checked nor inferred."""
        names = [self.new_name() for _ in range(outputs)]
        self.nodes.append(helper.make_node(op, inputs, names, **attributes))
        return names

    def adopt(self, name: str, like: Value) -> Value:
        """The result `name` of a raw node."""
        if like.rounded:
            self.draft.rounded.add(name)
        return replace(like, name=name)

    def unrounded(self, x: Value) -> Value:
        """Says that `x` must keep its bits, whatever it was computed from."""
        self.draft.rounded.discard(x.name)
        return replace(x, rounded=False)

    def op(self, op: str, *inputs: Value | None, **arguments: Any) -> Value:
        return self.ops(op, 1, *inputs, **arguments)[0]

    def ops(self, op: str, count: int, *inputs: Value | None, gives: Shape | None = None, **given: Any) -> list[Value]:
        """An argument becomes an attribute or an input, as the opset has it. `gives` is for what ONNX cannot infer."""
        schema = schema_of(op, self.opset)
        need(schema is not None and not schema.deprecated and not (self.draft.wild and op in FINITE_ONLY))
        assert schema is not None
        operands, attributes = self._place(schema, list(inputs), given)
        need(all(has_kernel(op, self.opset, i, x.dtype) for i, x in enumerate(operands) if x))
        present = [x for x in operands if x]
        node = helper.make_node(op, [x.name if x else "" for x in operands], map(str, range(count)), **attributes)
        types = self._infer(schema, node, present)
        keeps_bits = op in EXACT or (op in ARITHMETIC and self.draft.exact and present[0].dtype != np.float16)
        results = []
        for i in range(count):
            tensor = types[str(i)].tensor_type
            dims = tensor.shape.dim
            need(gives is not None or (tensor.HasField("shape") and all(d.HasField("dim_value") for d in dims)))
            shape = tuple(d.dim_value for d in dims) if gives is None else gives
            need(min(shape, default=0) >= 0)
            dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            results.append(self.new_value(dtype, shape, not keeps_bits or any(x.rounded for x in present)))
            node.output[i] = results[-1].name
        self.nodes.append(node)
        return results

    def _place(
        self, schema: onnx.defs.OpSchema, operands: list[Value | None], given: dict[str, Any]
    ) -> tuple[list[Value | None], dict[str, Any]]:
        attributes = {}
        for name, argument in given.items():
            if argument is None:
                continue
            if name in schema.attributes:
                need(not isinstance(argument, Value) and not (isinstance(argument, list) and not argument))
                attributes[name] = float(argument) if isinstance(argument, np.ndarray) else argument
                continue
            names = [parameter.name for parameter in schema.inputs]
            need(name in names)
            operands += [None] * (names.index(name) + 1 - len(operands))
            operands[names.index(name)] = argument if isinstance(argument, Value) else self.constant(argument)
        while operands and operands[-1] is None:
            operands.pop()
        return operands, attributes

    def _infer(self, schema: onnx.defs.OpSchema, node: onnx.NodeProto, operands: list[Value]) -> dict[str, Any]:
        arrays = self.draft.arrays
        types = {x.name: helper.make_tensor_type_proto(element_type(x.dtype), x.shape) for x in operands}
        data = {x.name: numpy_helper.from_array(arrays[x.name]) for x in operands if x.name in arrays and x.rank < 2}
        try:
            opsets = [helper.make_opsetid("", self.opset)]
            return onnx.shape_inference.infer_node_outputs(schema, node, types, data, opset_imports=opsets)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
            raise Unfit from error

    def graph(self, inputs: Sequence[onnx.ValueInfoProto], outputs: Sequence[onnx.ValueInfoProto]) -> onnx.GraphProto:
        name = f"g{next(self.draft.serials)}"
        return helper.make_graph(self.nodes, name, inputs, outputs, self.constants, value_info=self.declarations)
