"""Linear maps that follow one another, run side by side, or meet a Resize, a pool or a Concat."""

import numpy as np

from tests.differential import layers, moves
from tests.differential.builder import Builder, Value, is_float, is_symbolic, need


def image(b: Builder, x: Value) -> Value:
    x = moves.with_rank(b, x, b.pick(3, 4, 4))
    need(not b.draft.wild)  # Merged weights may give an infinity where there was NaN.
    need(is_float(x.dtype) and x.shape[1] and not is_symbolic(x.shape[1]))
    return x


def conv(b: Builder, x: Value, outputs: int, kernel: int = 1, stride: int = 1) -> Value:
    """Mostly it keeps the positions. Now and then its pads are uneven."""
    axes, inputs = x.rank - 2, x.shape[1]
    groups = b.pick(1, 1, *(count for count in range(1, inputs + 1) if inputs % count == outputs % count == 0))
    dilation = b.pick(1, 1, 1, 2)
    reach = (kernel - 1) * dilation
    before = b.pick(*[reach // 2] * 5, 0, reach)
    weight = layers.weight(b, x, (outputs, inputs // groups, *[kernel] * axes))
    bias = b.weight(x.dtype, (outputs,)) if b.chance(0.6) else None
    window = {"pads": [before] * axes + [reach - before] * axes, "strides": [stride] * axes}
    y = b.op("Conv", x, weight, bias, group=groups, dilations=[dilation] * axes, **window)
    return layers.per_channel(b, y, 1) if b.chance(0.3) else y


def dense(b: Builder, x: Value, outputs: int) -> Value:
    need(x.rank > 1 and x.dtype.itemsize > 1 and not b.draft.wild)
    y = b.op("MatMul", x, layers.weight(b, x, (x.shape[-1], outputs)))
    return layers.per_channel(b, y, -1) if b.chance(0.6) else y


def in_a_row(b: Builder, x: Value) -> Value:
    if b.chance(0.5):
        return dense(b, dense(b, x, b.pick(2, 8)), b.size())
    return conv(b, conv(b, image(b, x), b.pick(2, 4, 6), b.pick(1, 1, 3)), b.pick(2, 4), b.pick(1, 3), b.pick(1, 1, 2))


def side_by_side(b: Builder, x: Value) -> Value:
    if b.chance(0.4):
        need(x.rank)
        terms = [dense(b, x, x.shape[-1]), b.pick(x, dense(b, dense(b, x, 1), x.shape[-1]))]
    else:
        x, stride = image(b, x), b.pick(1, 1, 1, 2)
        terms = [conv(b, x, x.shape[1], kernel, stride) for kernel in (3, b.pick(1, 1, 2, 3))]
        if stride == 1 and b.chance(0.6):
            terms.append(b.pick(x, layers.batch_norm(b, x)))
    b.random.shuffle(terms)
    total = terms[0]
    for term in terms[1:]:
        total = b.op(b.pick("Add", "Add", "Sub"), total, term)
    return total


def mixed(b: Builder, x: Value) -> Value:
    """Mixes positions, and now and then channels too."""
    axes = x.rank - 2
    kind = b.pick("Resize", "Resize", "AveragePool", "GlobalAveragePool", "ReduceMean", "ReduceSum")
    if kind == "Resize":
        need(not any(map(is_symbolic, x.shape)))
        scales = b.constant([1, b.pick(1, 1, 1, 1, 2), *[b.pick(2, 2, 0.5)] * axes], np.float32)
        mode = b.pick("nearest", "linear") if b.draft.arrays[scales.name][1] == 1 else "nearest"
        return b.op(kind, x, roi=b.constant([], np.float32) if b.opset in (11, 12) else None, scales=scales, mode=mode)
    if kind == "AveragePool":
        window = {"kernel_shape": [2] * axes, "strides": [b.pick(1, 2)] * axes, "pads": [b.pick(0, 0, 1)] * 2 * axes}
        return b.op(kind, x, count_include_pad=b.pick(0, 1), **window)
    need(all(x.shape) and (kind == "ReduceSum" or not any(map(is_symbolic, x.shape[2:]))))
    return b.op(kind, x) if kind == "GlobalAveragePool" else b.op(kind, x, axes=[b.pick(1, 2, 2, x.rank - 1)])


def around_a_mix(b: Builder, x: Value) -> Value:
    x, kernel = image(b, x), b.pick(1, 1, 1, 3)
    return mixed(b, conv(b, x, b.size(), kernel)) if b.chance(0.5) else conv(b, mixed(b, x), b.size(), kernel)


def over_a_concat(b: Builder, x: Value) -> Value:
    x = image(b, x)
    joined = b.op("Concat", x, conv(b, x, x.shape[1]), axis=b.pick(1, 1, 1, 2))
    return conv(b, joined, b.size(), b.pick(1, 1, 3))


STEPS = {in_a_row: 3, side_by_side: 4, around_a_mix: 4, over_a_concat: 2}
