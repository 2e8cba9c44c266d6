"""Steps that spell out a layer as any exporter might. Now and then a detail is off, so that no rule may fire."""

import math

import numpy as np

from tests.differential import moves
from tests.differential.arithmetic import either_way, partner
from tests.differential.builder import Builder, Value, is_float, need
from tests.differential.layers import per_channel


def number(b: Builder, x: Value, value: float) -> Value:
    shape = b.pick((), (), (), (1,), (1,) * x.rank)
    return b.constant(np.full(shape, value * (1.5 if b.chance(0.02) else 1), x.dtype))


def again(b: Builder, x: Value) -> Value:
    """`x`, or now and then something that is only like it."""
    if b.chance(0.95):
        return x
    return moves.reshaped(b, moves.transpose(b, x), x.shape) if b.chance(0.7) else partner(b, x)


def scaled(b: Builder, x: Value, factor: float) -> Value:
    return b.op("Div", x, number(b, x, 1 / factor)) if b.chance(0.4) else either_way(b, "Mul", x, number(b, x, factor))


def shifted(b: Builder, x: Value, term: float) -> Value:
    return b.op("Sub", x, number(b, x, -term)) if b.chance(0.1) else either_way(b, "Add", x, number(b, x, term))


def product(b: Builder, *given: Value | float) -> Value:
    """In any order and grouping. At most one factor is a number."""
    factors = list(given)
    while len(factors) > 1:
        b.random.shuffle(factors)
        x, y = sorted((factors.pop(), factors.pop()), key=lambda factor: not isinstance(factor, Value))
        assert isinstance(x, Value)
        factors.append(b.op("Mul", x, y) if isinstance(y, Value) else scaled(b, x, y))
    assert isinstance(factors[0], Value)
    return factors[0]


def power(b: Builder, x: Value, exponent: int) -> list[Value]:
    """Its factors."""
    if b.chance(0.5):
        return [b.op("Pow", x, b.constant(exponent, x.dtype))]
    return [x, *(again(b, x) for _ in range(exponent - 1))]


def gelu(b: Builder, x: Value) -> Value:
    need(is_float(x.dtype))
    slope, bend = math.sqrt(2 / math.pi), 0.044715
    if b.chance(0.5):
        curve = b.op("Erf", scaled(b, x, 0.5**0.5))
    elif b.chance(0.6):
        need(x.dtype != np.float16)
        curve = b.op("Tanh", scaled(b, either_way(b, "Add", again(b, x), product(b, bend, *power(b, x, 3))), slope))
    else:
        need(x.dtype != np.float16)
        curve = b.op("Tanh", product(b, slope, again(b, x), shifted(b, product(b, bend, *power(b, x, 2)), 1)))
    if b.chance(0.6):
        return product(b, again(b, x), shifted(b, curve, 1), 0.5)
    if b.chance(0.6):
        return product(b, again(b, x), shifted(b, scaled(b, curve, 0.5), 0.5))
    half = scaled(b, again(b, x), 0.5)
    return either_way(b, "Add", half, product(b, half, curve))


def clipped(b: Builder, x: Value, high: float) -> Value:
    low = b.pick(*[0] * 9, 1)
    if b.chance(0.7):
        return b.op("Clip", x, min=np.array(low, x.dtype), max=np.array(high, x.dtype))
    need(b.opset >= 8)
    above = b.op("Relu", x) if b.chance(0.5) else either_way(b, "Max", x, number(b, x, low))
    return either_way(b, "Min", above, number(b, x, high))


def hard_swish(b: Builder, x: Value) -> Value:
    need(is_float(x.dtype))
    if b.chance(0.3):
        gate = b.op("HardSigmoid", x, alpha=b.pick(1 / 6, 1 / 6, None), beta=b.pick(None, None, 0.5, 0.25))
        return product(b, again(b, x), gate)
    if b.chance(0.3):
        return product(b, again(b, x), clipped(b, shifted(b, scaled(b, x, 1 / 6), 0.5), 1))
    return product(b, again(b, x), clipped(b, shifted(b, x, 3), 6), 1 / 6)


def layer_norm(b: Builder, x: Value) -> Value:
    need(is_float(x.dtype) and x.rank and all(x.shape))
    axes = [x.rank - 1] if b.chance(0.6) else moves.some_axes(b, x)

    def mean(y: Value) -> Value:
        along = [b.spelt(axis, x.rank) for axis in axes] if b.chance(0.93) else [b.axis(x)]
        return b.op("ReduceMean", y, axes=along, keepdims=b.pick(None, 1) if b.chance(0.95) else 0)

    uncentred = b.chance(0.15)
    centred = x if uncentred else b.op("Sub", again(b, x), mean(x))
    square = b.op("Pow", centred, b.constant(2, x.dtype)) if b.chance(0.5) else b.op("Mul", centred, centred)
    variance = shifted(b, mean(square), 0.25)
    centred = b.op("Sub", x, mean(x)) if b.chance(0.2) and not uncentred else again(b, centred)
    if b.chance(0.2):
        return per_channel(b, product(b, centred, b.op("Pow", variance, b.constant(-0.5, x.dtype))), axes[0])
    deviation = b.op("Sqrt", variance) if b.chance(0.8) else b.op("Pow", variance, b.constant(0.5, x.dtype))
    if b.chance(0.6):
        return per_channel(b, b.op("Div", centred, deviation), axes[0])
    inverse = b.op("Reciprocal", deviation) if b.chance(0.6) else b.op("Div", number(b, x, 1), deviation)
    return per_channel(b, product(b, centred, inverse), axes[0])


STEPS = {gelu: 3, hard_swish: 2, layer_norm: 3}
