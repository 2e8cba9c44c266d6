"""Steps with the operators of ONNX Runtime's own domain. ONNX cannot infer their shapes, so each step states them."""

import math
from typing import Any

import numpy as np

from tests.differential import moves
from tests.differential.builder import Builder, Shape, Value, is_symbolic, need

DOMAIN = "com.microsoft"


def vendor(b: Builder, op: str, shape: Shape, *inputs: Value | None, **attributes: Any) -> Value:
    assert inputs[0]
    need(not b.draft.wild and all(inputs[0].shape))
    like = b.new_value(inputs[0].dtype, shape, rounded=True)
    y = b.adopt(b.raw(op, [x.name if x else "" for x in inputs], domain=DOMAIN, **attributes)[0], like)
    if b.chance(0.4):
        b.declarations.append(y.declared(named=True))
    return y


def fixed_last(x: Value) -> int:
    need(x.rank and not is_symbolic(x.shape[-1]))
    return x.shape[-1]


def activation(b: Builder, x: Value) -> Value:
    op = b.pick("Gelu", "QuickGelu", "FastGelu", "BiasGelu")
    need(x.rank)
    has_bias = op == "BiasGelu" or (op == "FastGelu" and b.chance(0.5))
    return vendor(b, op, x.shape, x, *[b.weight(x.dtype, (fixed_last(x),))] if has_bias else [])


def rare(b: Builder, x: Value) -> Value:
    """These stand for a user's own operators, which the optimizer does not know."""
    if x.rank > 1 and b.chance(0.5):
        return vendor(b, "Trilu", x.shape, x, upper=b.pick(0, 1))
    axis = b.random.randint(0, x.rank)
    return vendor(b, "ExpandDims", (*x.shape[:axis], 1, *x.shape[axis:]), x, b.constant(axis, np.int32))


def fused_matmul(b: Builder, x: Value) -> Value:
    need(x.rank > 1)
    flags = {"transA": b.pick(0, 1), "transB": b.pick(0, 1)}
    rows, inner = x.shape[-2:][:: 1 - 2 * flags["transA"]]
    columns = b.size()
    other = b.operand(x.dtype, (inner, columns)[:: 1 - 2 * flags["transB"]])
    return vendor(b, "FusedMatMul", (*x.shape[:-2], rows, columns), x, other, alpha=b.pick(1.0, 0.5), **flags)


def fused_conv(b: Builder, x: Value) -> Value:
    x = moves.with_rank(b, x, 4)
    outputs, side = b.size(), b.pick(1, 3)
    weights = b.weight(x.dtype, (outputs, x.shape[1], side, side)), b.weight(x.dtype, (outputs,))
    shape = (x.shape[0], outputs, *x.shape[2:])
    return vendor(b, "FusedConv", shape, x, *weights, activation=b.pick("Relu", "Tanh"), pads=[side // 2] * 4)


def matmul_4_bits(b: Builder, x: Value) -> Value:
    inner, columns, block = fixed_last(x), b.size(), 16
    blocks = math.ceil(inner / block)
    packed = b.constant(b.draft.numbers.integers(0, 256, (columns, blocks, block // 2), np.uint8))
    scales = b.constant(np.full(columns * blocks, 0.25, x.dtype))
    shape = (*x.shape[:-1], columns)
    return vendor(b, "MatMulNBits", shape, x, packed, scales, K=inner, N=columns, bits=4, block_size=block)


def skip_normalization(b: Builder, x: Value) -> Value:
    x = moves.with_rank(b, x, 3)
    op = b.pick("SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
    return vendor(b, op, x.shape, x, b.operand(x.dtype, x.shape), b.weight(x.dtype, (fixed_last(x),)), epsilon=0.25)


def attention(b: Builder, x: Value) -> Value:
    need(not x.rounded)  # Large scores magnify a difference in rounding.
    x = moves.with_rank(b, x, 3)
    heads = b.pick(1, 2 - fixed_last(x) % 2)
    length, width = b.pick(x.shape[1], b.size()), heads * b.size()
    keys, values = (b.input(x.dtype, (x.shape[0], length, size)) for size in (x.shape[2], width))
    return vendor(b, "MultiHeadAttention", (*x.shape[:2], width), x, keys, values, num_heads=heads)


def quantized(b: Builder, x: Value) -> Value:
    need(not x.rounded)
    dtype = np.dtype(b.pick("u1", "i1"))
    parameters = b.constant(2.0**-5, x.dtype), b.weight(dtype, ())
    q = b.op("QuantizeLinear", x, *parameters)
    if b.chance(0.5):
        q = vendor(b, "QLinearSigmoid", q.shape, q, *parameters, *parameters)
    else:
        q = vendor(b, "QLinearAdd", q.shape, q, *parameters, b.operand(dtype, q.shape), *parameters, *parameters)
    return b.op("DequantizeLinear", q, *parameters)


def any_operator(b: Builder, x: Value) -> Value:
    need(x.dtype == np.float32)
    steps = (activation, activation, rare, rare, fused_matmul, fused_conv, matmul_4_bits, skip_normalization)
    return b.pick(*steps, attention, quantized)(b, x)


STEPS = {any_operator: 7}
