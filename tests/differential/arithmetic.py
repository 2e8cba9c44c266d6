"""Steps that compute element by element, or along axes."""

import math

import numpy as np

from tests.differential import moves
from tests.differential.builder import Builder, Value, element_type, is_float, is_symbolic, need

SMOOTH = (
    *(
        "Relu",
        "Relu",
        "Relu",
        "Abs",
        "Neg",
        "Sigmoid",
        "Tanh",
        "Erf",
        "Sin",
        "Cos",
        "Atan",
        "Asinh",
        "Softplus",
        "Mish",
    ),
    *("Softsign", "Elu", "Selu", "Celu", "LeakyRelu", "HardSigmoid", "HardSwish", "Gelu", "Swish", "Not", "BitwiseNot"),
)
# These and the next magnify a difference in rounding without bound.
STEPPED = ("Floor", "Ceil", "Round", "Sign", "IsNaN", "IsInf", "ThresholdedRelu", "Shrink")
PARTIAL = ("Sqrt", "Log", "Reciprocal", "Exp", "Tan", "Acos", "Asin", "Acosh", "Atanh", "Sinh", "Cosh")

COMPARISONS = ("Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual")
REDUCTIONS = ("Sum", "Sum", "Mean", "Mean", "Max", "Min", "L1", "L2", "SumSquare", "LogSumExp", "Prod")
TYPES = [np.dtype(name) for name in ("f4", "f4", "f4", "f2", "f8", "i8", "i4", "i2", "i1", "u1", "u2", "u4", "u8", "?")]


def unary(b: Builder, x: Value) -> Value:
    steep = STEPPED + (PARTIAL if b.draft.wild and x.dtype != np.float16 else ())
    op = b.pick(*steep) if not x.rounded and b.chance(0.3) else b.pick(*SMOOTH)
    return b.op(op, x, alpha=0.25 if op in ("LeakyRelu", "Elu", "HardSigmoid") and b.chance(0.5) else None)


def twice(b: Builder, x: Value) -> Value:
    op = "Not" if x.dtype == bool else b.pick("Neg", "Relu", "Abs")
    return b.op(op if b.chance(0.8) else "Neg", perhaps_moved(b, b.op(op, x)))


def perhaps_moved(b: Builder, x: Value) -> Value:
    if b.chance(0.2):
        b.values.append(x)
    return b.pick(moves.transpose, moves.reshape)(b, x) if x.rank > 1 and b.chance(0.25) else x


def broadcast_shape(b: Builder, x: Value, constant: bool = False) -> tuple[int, ...]:
    """One that broadcasts to that of `x`."""
    keep = b.pick(0, 0.3, 0.5, 1)
    shape = [size if b.chance(keep) and not (constant and is_symbolic(size)) else 1 for size in x.shape]
    while shape and shape[0] == 1 and b.chance(0.7):
        shape.pop(0)
    return tuple(shape)


def partner(b: Builder, x: Value, dtype: np.dtype | None = None) -> Value:
    """An operand that broadcasts with `x`, at times through a Transpose or an Expand."""
    dtype = dtype or x.dtype
    shape = x.shape if b.chance(0.4) else broadcast_shape(b, x)
    if b.chance(0.15):
        shape = tuple(b.size() if size == 1 else size for size in (1, *x.shape)[b.pick(0, 1, 1) :])
    if len(shape) > 1 and b.chance(0.4):
        perm = b.random.sample(range(len(shape)), len(shape))
        return b.op("Transpose", b.operand(dtype, [shape[perm.index(i)] for i in range(len(shape))]), perm=perm)
    y = b.operand(dtype, shape)
    if b.chance(0.25) and np.broadcast_shapes(x.shape, shape) == x.shape:
        return b.op("Expand", y, moves.computed_shape(b, x, x.shape), gives=x.shape)
    return y


def either_way(b: Builder, op: str, x: Value, y: Value) -> Value:
    return b.op(op, *b.random.sample([x, y], 2))


def binary(b: Builder, x: Value) -> Value:
    if x.dtype == bool:
        return either_way(b, b.pick("And", "Or", "Xor", "Equal"), x, partner(b, x))
    if b.chance(0.15):
        op = "Div" if is_float(x.dtype) else b.pick("Div", "Mod")
        return b.op(op, x, b.positive(x.dtype, broadcast_shape(b, x, constant=True)))
    y = partner(b, x)
    if b.chance(0.2) and not x.rounded and not y.rounded:
        return either_way(b, b.pick(*COMPARISONS, "Div" if b.draft.wild and is_float(x.dtype) else "Less"), x, y)
    if b.chance(0.15):
        need(b.opset >= 8)
        return b.op(b.pick("Sum", "Mean", "Max", "Min"), x, *[y, b.operand(x.dtype, x.shape)][: b.pick(0, 1, 2)])
    if b.chance(0.1):
        return b.op("PRelu", x, b.weight(x.dtype, broadcast_shape(b, x, constant=True)))
    others = ("Max", "Min") if is_float(x.dtype) else ("BitwiseAnd", "BitwiseOr", "BitwiseXor")
    return either_way(b, b.pick("Add", "Add", "Mul", "Mul", "Sub", b.pick(*others)), x, y)


def where(b: Builder, x: Value) -> Value:
    if x.dtype == bool:
        return b.op("Where", x, partner(b, x, np.dtype("f4")), b.weight(np.dtype("f4"), ()))
    condition = partner(b, x, np.dtype(bool))
    if b.chance(0.3):
        condition = b.constant(np.full(broadcast_shape(b, x, constant=True), b.chance(0.5)))
    return b.op("Where", condition, *b.random.sample([x, b.operand(x.dtype, broadcast_shape(b, x))], 2))


def neutral(b: Builder, x: Value) -> Value:
    shape = (b.pick(1, 1, 2), *x.shape)[b.pick(0, 1) :] if b.chance(0.3) else broadcast_shape(b, x, constant=True)
    need(not any(map(is_symbolic, shape)))
    op = b.pick("And", "Or", "Xor") if x.dtype == bool else b.pick("Mul", "Add", "Sub", "Div")
    constant = b.constant(np.full(shape, 1 if op == "Div" else b.pick(0.0, -0.0, 1.0)).astype(x.dtype))
    return b.op(op, x, constant) if op == "Div" else either_way(b, op, x, constant)


def cast(b: Builder, x: Value) -> Value:
    for _ in range(b.pick(1, 2, 2, 3)):
        dtype = b.pick(x.dtype, *TYPES)
        if is_float(x.dtype) and not is_float(dtype):
            # Out of range the result is undefined.
            need(not x.rounded and not b.draft.wild and dtype.kind != "u" and dtype.itemsize != 1 or dtype.kind == "b")
            need(not x.rounded)
        need(not x.rounded or np.float16 not in (x.dtype, dtype))
        like = b.opset >= 15 and b.chance(0.15)
        x = b.op("CastLike", x, b.operand(dtype, ())) if like else b.op("Cast", x, to=element_type(dtype))
        # ONNX Runtime drops a Cast that loses digits from a chain, unless its result is an output.
        b.last_words.append(x)
        x = perhaps_moved(b, x)
    return x


def clips(b: Builder, x: Value) -> Value:
    for _ in range(b.pick(1, 2, 2, 3)):
        bounds = [None if b.chance(0.25) else b.array(x.dtype, ()) for _ in range(2)]
        if bounds[0] is not None and bounds[1] is not None and bounds[0] > bounds[1] and b.chance(0.9):
            bounds.reverse()
        x = perhaps_moved(b, b.op("Clip", x, min=bounds[0], max=bounds[1]))
    return x


def by_constant(b: Builder, x: Value, shape: tuple[int, ...]) -> Value:
    op = b.pick("Mul", "Mul", "Add", "Add", "Sub", "Div")
    constant = b.positive(x.dtype, shape) if op == "Div" or b.chance(0.4) else b.weight(x.dtype, shape)
    return b.op(op, x, constant) if op == "Div" else either_way(b, op, x, constant)


def affine(b: Builder, x: Value) -> Value:
    for _ in range(b.pick(2, 2, 3, 4)):
        x = perhaps_moved(b, by_constant(b, x, broadcast_shape(b, x, constant=True)))
        x = b.op("Relu", x) if is_float(x.dtype) and b.chance(0.3) else x
    return x


def reduce(b: Builder, x: Value) -> Value:
    axes = moves.some_axes(b, x)
    # Kernels disagree on reductions of nothing.
    need(all(x.shape[axis] for axis in axes))
    keepdims = b.pick(None, 0, 1)
    if b.chance(0.15):
        need(not x.rounded and not is_symbolic(x.shape[axes[0]]))
        last = b.pick(None, 1) if b.opset >= 12 else None
        axis = b.spelt(axes[0], x.rank)
        return b.op(b.pick("ArgMax", "ArgMin"), x, axis=axis, keepdims=keepdims, select_last_index=last)
    op = b.pick(*REDUCTIONS) if is_float(x.dtype) else b.pick("Sum", "Max", "Min")
    need(op != "Prod" or (math.prod(x.shape[axis] for axis in axes) <= 4 and not x.rounded))
    need(op == "Sum" or not any(is_symbolic(x.shape[axis]) for axis in axes) or b.chance(0.3))
    if b.chance(0.1):
        return b.op("Reduce" + op, x, keepdims=keepdims, noop_with_empty_axes=b.pick(None, 1))
    return b.op("Reduce" + op, x, axes=[b.spelt(axis, x.rank) for axis in axes], keepdims=keepdims)


def along_axis(b: Builder, x: Value) -> Value:
    axis = b.spelt(b.axis(x), x.rank)
    op = b.pick("Softmax", "Softmax", "LogSoftmax", "Hardmax", "CumSum", "LpNormalization", "TopK")
    need(not x.rounded or op not in ("Hardmax", "LpNormalization", "TopK"))
    if op == "CumSum":
        return b.op(op, x, b.constant(axis), exclusive=b.pick(None, 1), reverse=b.pick(None, 1))
    if op == "TopK":
        need(x.shape[axis])
        return b.ops(op, 2, x, b.constant([1]), axis=axis)[b.pick(0, 1)]
    return b.op(op, x, axis=axis if x.rank < 2 or b.chance(0.8) else None)


def quantizer(b: Builder, x: Value, dtype: np.dtype) -> tuple[list[Value], dict[str, int]]:
    """A scale and a zero point: for the tensor, along an axis, or for blocks."""
    shape: tuple[int, ...] = b.pick((), (), (1,))
    attributes = {}
    axis = b.axis(x)
    if b.opset >= 13 and 1 < x.shape[axis] < 100 and b.chance(0.5):
        shape, attributes = (x.shape[axis],), {"axis": b.spelt(axis, x.rank)}
        if b.opset >= 21 and b.chance(0.4):
            shape = tuple((size + 1) // 2 if i == axis else size for i, size in enumerate(x.shape))
            attributes["block_size"] = 2
    need(not any(map(is_symbolic, shape)))
    scale = b.constant(np.asarray(2.0 ** b.draft.numbers.integers(-6, -2, shape), np.float32))
    return [scale] if dtype == np.uint8 and b.chance(0.3) else [scale, b.weight(dtype, shape)], attributes


def quantized(b: Builder, x: Value) -> Value:
    """Scales are powers of 2, so that nothing but QuantizeLinear rounds."""
    need(x.dtype == np.float32 and not x.rounded)
    dtype = np.dtype(b.pick("u1", "i1"))
    parameters, attributes = quantizer(b, x, dtype)
    for _ in range(b.pick(1, 2, 2, 3)):
        q = b.op("QuantizeLinear", x, *parameters, **attributes)
        y = b.op("DequantizeLinear", q if attributes else perhaps_moved(b, q), *parameters, **attributes)
        x = b.pick(moves.transpose, moves.reshape, moves.select, clips, perhaps_moved, perhaps_moved)(b, y)
        x = Value(x.name, x.dtype, x.shape)
        if attributes or b.chance(0.3):
            parameters, attributes = quantizer(b, x, dtype)
    return x


def quantized_unit(b: Builder, x: Value) -> Value:
    """As quantizers leave a Transpose or a Reshape: between two equal pairs, and before an operator in floats."""
    need(x.dtype == np.float32 and not x.rounded)
    parameters = b.constant(2.0 ** -b.pick(4, 5), np.float32), b.weight(np.dtype(b.pick("u1", "i1")), ())

    def pair(y: Value) -> Value:
        return b.unrounded(b.op("DequantizeLinear", b.op("QuantizeLinear", y, *parameters), *parameters))

    x = pair(x)
    for _ in range(b.pick(1, 1, 2)):
        x = pair(b.pick(moves.transpose, moves.transpose, moves.reshape, moves.squeeze)(b, x))
    return b.pick(unary, unary, binary, along_axis)(b, x)


STEPS = {
    **{unary: 6, twice: 1, binary: 8, where: 2, neutral: 2, cast: 3, clips: 2, affine: 4, reduce: 4, along_axis: 3},
    **{quantized: 3, quantized_unit: 3},
}
