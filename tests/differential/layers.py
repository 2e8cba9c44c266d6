"""Steps with weights."""

import string
from collections.abc import Sequence

import numpy as np

from tests.differential import moves
from tests.differential.arithmetic import by_constant, perhaps_moved, quantizer
from tests.differential.builder import Builder, Value, is_symbolic, need


def weight(b: Builder, x: Value, shape: Sequence[int]) -> Value:
    """Mostly a constant, at times a transposed or quantized one."""
    if any(map(is_symbolic, shape)) or b.chance(0.15):
        return b.operand(x.dtype, shape)
    if len(shape) == 2 and b.chance(0.15):
        return b.op("Transpose", weight(b, x, shape[::-1]))
    if x.dtype == np.float32 and b.opset >= 10 and b.chance(0.1):
        stored = b.weight(np.dtype("i1"), shape)
        parameters, attributes = quantizer(b, stored, stored.dtype)
        return b.op("DequantizeLinear", stored, *parameters, **attributes)
    return b.weight(x.dtype, shape)


def per_channel(b: Builder, x: Value, axis: int) -> Value:
    """A few steps of arithmetic with constants along `axis`."""
    for _ in range(b.pick(0, 1, 1, 2, 3) if x.rank else 0):
        along = axis % x.rank if b.chance(0.9) else b.axis(x)
        size = 1 if is_symbolic(x.shape[along]) or b.chance(0.15) else x.shape[along]
        if along == 1 and size == x.shape[1] and b.chance(0.3):
            x = batch_norm(b, x)
        else:
            x = by_constant(b, x, (size, *[1] * (x.rank - along - 1)))
        if b.chance(0.1):
            b.values.append(x)
    return x


def batch_norm(b: Builder, x: Value) -> Value:
    need(x.rank > 1)
    scale, bias, mean = (b.weight(x.dtype, x.shape[1:2]) for _ in range(3))
    variance = b.positive(x.dtype, x.shape[1:2])
    return b.op("BatchNormalization", x, scale, bias, mean, variance, epsilon=b.pick(None, 0.25))


def after_product(b: Builder, y: Value, axis: int) -> Value:
    y = per_channel(b, y, axis)
    if y.rank == 0 or b.chance(0.6):
        return y
    if b.chance(0.3):
        y = b.op("Mul", y, b.op("Sigmoid", y)) if b.chance(0.5) else b.op("Relu", y)
    if b.chance(0.5):
        parts = moves.parts_of(b, y, axis % y.rank)
        b.values += parts[1:]
        return parts[0]
    return moves.select(b, perhaps_moved(b, moves.reshape(b, y)) if b.chance(0.5) else y)


def matmul(b: Builder, x: Value) -> Value:
    need(x.rank and x.dtype.itemsize > 1)
    batch = [size if b.chance(0.7) else 1 for size in x.shape[:-2]] if b.chance(0.3) else []
    columns = b.pick(b.size(), 6, 12, x.shape[-1])
    if x.rank > 1 and b.chance(0.25):
        shape = (x.shape[-2],) if b.chance(0.1) else (*batch, columns, x.shape[-2])
        return after_product(b, b.op("MatMul", weight(b, x, shape), x), -2)
    if x.rank > 1 and b.chance(0.15):
        other = b.op("Transpose", b.operand(x.dtype, x.shape), perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
        return b.op("MatMul", x, other)
    other = weight(b, x, (x.shape[-1],) if b.chance(0.1) else (*batch, x.shape[-1], columns))
    if x.rank > 2 and other.rank == 2 and b.chance(0.15):
        shape = (*x.shape[:-2], *other.shape)
        other = b.op("Expand", other, moves.computed_shape(b, x, shape), gives=shape)
    return after_product(b, b.op("MatMul", x, other), -1)


def gemm(b: Builder, x: Value) -> Value:
    x = moves.with_rank(b, x, 2)
    flags = [b.pick(0, 1), b.pick(0, 1)]
    side = b.pick(0, 0, 0, 1)
    inner, outer = (x.shape[::-1] if flags[side] == side else x.shape)[:2]
    columns = b.pick(b.size(), 6, inner)
    other = weight(b, x, (inner, columns) if flags[1 - side] == side else (columns, inner))
    m, n = (columns, outer) if side else (outer, columns)
    bias = weight(b, x, b.pick((n,), (n,), (1, n), (m, 1), (m, n), (1,))) if b.opset < 11 or b.chance(0.7) else None
    alpha, beta = b.pick(None, None, 0.5), b.pick(None, None, None, 2.0)
    operands = (other, x) if side else (x, other)
    y = b.op("Gemm", *operands, bias, transA=flags[0], transB=flags[1], alpha=alpha, beta=beta)
    return after_product(b, y, 1 - side)


def einsum(b: Builder, x: Value) -> Value:
    need(all(x.shape) and x.rank)
    left = b.random.sample(string.ascii_lowercase[:8], x.rank)
    sizes = dict(zip(left, x.shape, strict=True)) | {"y": b.size(), "z": b.size()}
    operands, terms, result = [x], [left], list(left)
    if b.chance(0.8):
        shared = b.random.sample(left, b.random.randint(0, x.rank))
        right = shared + ["y", "z"][: b.pick(0, 1, 1, 2)]
        b.random.shuffle(right)
        result = [label for label in sizes if label in left + right and not (label in shared and b.chance(0.6))]
        operands.append(weight(b, x, [sizes[label] for label in right]))
        terms.append(right)
    result = b.random.sample(result, max(len(result) - b.chance(0.1), 0))
    equation = ",".join(map("".join, terms)) + "->" + "".join(result)
    return b.op("Einsum", *operands, equation=equation, gives=tuple(sizes[label] for label in result))


def with_margins(b: Builder, x: Value) -> Value:
    """A Pad around an image, at times as a quantized unit."""
    margins = [[0, int(b.chance(0.03))] + [b.pick(0, 1, 1, 1, 2, -(n > 2)) for n in x.shape[2:]] for _ in range(2)]
    if b.chance(0.3):
        margins = [[0, 0] + [1] * (x.rank - 2)] * 2
    fill = b.pick(None, None, None, 0, 0, 1, -1)
    if x.dtype != np.float32 or x.rounded or b.chance(0.7):
        mode = b.pick("edge", "reflect") if b.chance(0.1) and 2 < min(x.shape[2:]) <= max(x.shape) < 1000 else None
        return moves.padded(b, x, [abs(n) if mode else n for n in margins[0] + margins[1]], mode, fill)
    dtype = np.dtype(b.pick("u1", "i1"))
    parameters, attributes = quantizer(b, x, dtype)
    x = b.op("DequantizeLinear", b.op("QuantizeLinear", x, *parameters, **attributes), *parameters, **attributes)
    x = moves.padded(b, x, margins[0] + margins[1], None, fill)
    if attributes or b.chance(0.2):
        parameters, attributes = quantizer(b, x, dtype)
    return b.op("DequantizeLinear", b.op("QuantizeLinear", x, *parameters, **attributes), *parameters, **attributes)


def conv(b: Builder, x: Value) -> Value:
    x = moves.with_rank(b, x, b.pick(3, 4, 4))
    channels, spatial = x.shape[1], x.rank - 2
    need(all(x.shape) and not is_symbolic(channels))
    x = per_channel(b, x, 1) if b.chance(0.5) else x
    x = b.op("Relu", x) if b.chance(0.3) else x
    pointwise = b.chance(0.3)
    x = with_margins(b, x) if b.chance(0.1 if pointwise else 0.5) else x
    group = b.pick(1, 1, 1, channels, 2 - channels % 2)
    outputs = group * b.pick(1, 2, 3, 4)
    kernel = [1 if pointwise else b.random.randint(1, min(size, 3)) for size in x.shape[2:]]
    auto_pad = b.pick(None, None, None, None, "VALID", "SAME_UPPER", "SAME_LOWER")
    transposed = b.chance(0.2)
    shape = (channels, outputs // group) if transposed else (outputs, channels // group)
    y = b.op(
        "ConvTranspose" if transposed else "Conv",
        x,
        weight(b, x, (*shape, *kernel)),
        weight(b, x, (outputs,)) if b.chance(0.6) else None,
        group=group,
        auto_pad=None if transposed else auto_pad,
        pads=[b.pick(0, 1) for _ in range(2 * spatial)] if not auto_pad and b.chance(0.4) else None,
        strides=[b.pick(1, 2) for _ in kernel] if b.chance(0.3) else None,
        dilations=[b.pick(1, 2) for _ in kernel] if not auto_pad and b.chance(0.2) else None,
        kernel_shape=kernel if b.chance(0.5) else None,
    )
    need(all(y.shape))
    return after_product(b, y, 1)


def channels_last(b: Builder, x: Value) -> Value:
    x = moves.with_rank(b, x, b.pick(3, 4))
    y = b.pick(conv, conv, pool)(b, b.op("Transpose", x, perm=[0, x.rank - 1, *range(1, x.rank - 1)]))
    need(y.rank == x.rank)
    return per_channel(b, b.op("Transpose", y, perm=[0, *range(2, x.rank), 1]), -1)


def pool(b: Builder, x: Value) -> Value:
    x = moves.with_rank(b, x, b.pick(3, 4, 4, 5))
    need(all(x.shape))
    x = b.op("Relu", x) if b.chance(0.4) else x
    x = with_margins(b, x) if b.chance(0.8) else x
    if b.chance(0.1):
        return b.op(b.pick("GlobalAveragePool", "GlobalMaxPool"), x)
    op = b.pick("MaxPool", "AveragePool")
    kernel = [min(size, b.pick(1, 2, 3, 3, 3, 4)) for size in x.shape[2:]]
    auto_pad = b.pick("VALID", "SAME_UPPER") if b.chance(0.15) else None
    return b.op(
        op,
        x,
        kernel_shape=kernel,
        strides=[b.pick(1, min(size, 2)) for size in kernel],
        auto_pad=auto_pad,
        pads=[b.random.randrange(min(size, 2)) for size in kernel * 2] if not auto_pad and b.chance(0.3) else None,
        ceil_mode=1 if b.opset >= 22 and not auto_pad and b.chance(0.2) else None,
        dilations=[b.pick(1, 2) for _ in kernel] if not auto_pad and b.chance(0.1) else None,
        count_include_pad=b.pick(None, 1) if op == "AveragePool" else None,
    )


def normalization(b: Builder, x: Value) -> Value:
    need(all(x.shape))
    op = b.pick("LayerNormalization", "LayerNormalization", "RMSNormalization", "InstanceNormalization", "Batch")
    if op == "Batch":
        return per_channel(b, batch_norm(b, x), 1)
    if op == "InstanceNormalization":
        need(x.rank > 2)
        return b.op(op, x, weight(b, x, x.shape[1:2]), weight(b, x, x.shape[1:2]), epsilon=0.25)
    axis = x.rank - 1 if x.rank and b.chance(0.7) else b.axis(x)
    bias = weight(b, x, x.shape[axis:]) if op == "LayerNormalization" and b.chance(0.6) else None
    y = b.op(op, x, weight(b, x, x.shape[axis:]), bias, axis=b.spelt(axis, x.rank), epsilon=0.25)
    return per_channel(b, y, -1)


STEPS = {matmul: 6, gemm: 3, einsum: 2, conv: 7, channels_last: 4, pool: 4, normalization: 3}
