"""Steps that write a plain operator the long way, as exporters do. Now and then a detail is off."""

import itertools
import math

import numpy as np

from tests.differential import layers, moves
from tests.differential.arithmetic import either_way
from tests.differential.builder import Builder, Value, element_type, is_float, is_symbolic, need

BOUNDS = {"starts": "start", "ends": "stop", "steps": "step"}


def assigned(b: Builder, x: Value, addressed: int) -> Value:
    """x[a:b:s, ...] = f(x[a:b:s, ...]), or other updates."""
    ranges = []
    for size in x.shape[:addressed]:
        start = b.random.randrange(size)
        part = range(start, b.random.randint(start + 1, size), b.pick(1, 1, 1, 2))
        ranges.append(part if b.chance(1.2 / addressed) else range(size))
    counts = [len(one) for one in ranges]
    tuples = np.array(list(itertools.product(*ranges)), np.int64)
    if b.chance(0.2):
        b.draft.numbers.shuffle(tuples)
    if b.chance(0.15):
        tuples -= x.shape[:addressed]
    if b.chance(0.5):
        bounds = {key: [getattr(one, field) for one in ranges] for key, field in BOUNDS.items()}
        updates = b.op("Neg", b.op("Slice", x, axes=list(range(addressed)), **bounds))
    else:
        updates = b.operand(x.dtype, (*counts, *x.shape[addressed:]))
    reduction = b.pick("add", "mul") if b.opset >= 16 and x.dtype.itemsize >= 4 and b.chance(0.15) else None
    y = b.op("ScatterND", x, b.constant(tuples.reshape(*counts, addressed)), updates, reduction=reduction)
    if reduction and is_float(y.dtype):
        b.draft.rounded.add(y.name)
    return Value(y.name, y.dtype, y.shape, y.name in b.draft.rounded)


def assignments(b: Builder, x: Value) -> Value:
    addressed = b.axis(x) + 1
    need(all(x.shape) and math.prod(x.shape[:addressed]) <= 200)
    for _ in range(b.pick(1, 2, 2, 3, 4)):
        x = assigned(b, x, addressed if b.chance(0.9) else 1)
    return moves.select(b, x) if b.chance(0.3) else x


def conv_of_phases(b: Builder, x: Value) -> Value:
    """TensorFlow's SpaceToBatch, Conv and BatchToSpace."""
    need(is_float(x.dtype))
    batch, channels, outputs = b.pick(1, 2), b.size(), b.size()
    rates, sizes = [b.pick(2, 2, 3), b.pick(1, 2, 2)], [b.pick(2, 3), b.pick(2, 3)]
    cut = b.input(x.dtype, (batch, channels, sizes[0], rates[0], sizes[1], rates[1]))
    perm = [*b.random.sample([0, 3, 5], 3), 1, *b.pick([2, 4], [2, 4], [2, 4], [4, 2])]
    phases = b.op("Transpose", cut, perm=perm)
    y = b.op(
        "Conv",
        moves.reshaped(b, phases, (math.prod(phases.shape[:3]), *phases.shape[3:])),
        layers.weight(b, x, (outputs, channels, b.pick(1, 2), 2)),
        layers.weight(b, x, (outputs,)) if b.chance(0.5) else None,
        pads=[b.pick(0, 1) for _ in range(4)] if b.chance(0.4) else None,
        strides=[b.pick(1, 2), b.pick(1, 2)] if b.chance(0.2) else None,
    )
    y = moves.reshaped(b, y, (*phases.shape[:3], *y.shape[1:]))
    return b.op("Transpose", y, perm=np.argsort(perm).tolist() if b.chance(0.8) else b.random.sample(range(6), 6))


def copied_wider(b: Builder, x: Value) -> Value:
    wide = b.op("Cast", x, to=b.pick(1, 1, 11, 6, 7) if not is_float(x.dtype) else b.pick(1, 11, 10))
    need(not x.rounded and x.dtype.kind != "u")
    for _ in range(b.pick(1, 2, 3)):
        wide = b.pick(moves.transpose, moves.select, moves.select, moves.concat, moves.tile, moves.expand)(b, wide)
    need(not wide.rounded)
    return b.op("Cast", wide, to=b.pick(*[element_type(x.dtype)] * 5, 1))


def bounded(b: Builder, x: Value) -> Value:
    need(b.opset >= 8 and x.dtype.kind in "fi")
    for op in b.pick(("Max", "Min"), ("Min", "Max"), ("Relu", "Min"), ("Min", "Relu"), ("Max", "Max")):
        shape = b.pick((), (), (1,), (1,) * (x.rank + 1), x.shape[-1:])
        x = b.op(op, x) if op == "Relu" else either_way(b, op, x, b.weight(x.dtype, shape))
    return x


def resized_by_shape(b: Builder, x: Value) -> Value:
    need(b.opset >= 13 and x.dtype == np.float32 and any(map(is_symbolic, x.shape)) and all(x.shape))
    factors = [b.pick(1, 2, 2, 3) for _ in x.shape]
    more = [b.pick(*[0] * 9, 1) for _ in x.shape]
    sizes = b.op("Add", b.op("Mul", b.op("Shape", x), b.constant(factors)), b.constant(more))
    return b.op(
        "Resize",
        x,
        sizes=sizes,
        coordinate_transformation_mode=b.pick(None, "asymmetric", "align_corners", "pytorch_half_pixel"),
        nearest_mode=b.pick(None, "floor", "ceil", "round_prefer_ceil"),
        gives=tuple(size * factor + extra for size, factor, extra in zip(x.shape, factors, more, strict=True)),
    )


def packed(b: Builder, x: Value) -> Value:
    """Cuts an open axis in pairs, which runs only at even sizes, and puts it together again."""
    axis = b.axis(x)
    need(b.opset >= 14 and is_symbolic(x.shape[axis]) and x.shape[axis] % 2 == 0)
    shape = (*x.shape[:axis], x.shape[axis] // 2, 2, *x.shape[axis + 1 :])
    y = b.op("Reshape", x, moves.computed_shape(b, x, shape), allowzero=1, gives=shape)
    perm = b.random.sample(range(y.rank), y.rank)
    y = b.op("Transpose", y, perm=perm)
    for _ in range(b.pick(0, 1, 2)):
        y = b.op("Abs", y) if b.chance(0.5) else b.op("Sub", y, b.weight(y.dtype, b.pick((), y.shape[-1:])))
    y = b.op("Transpose", y, perm=np.argsort(perm).tolist() if b.chance(0.85) else perm)
    return b.op("Reshape", y, b.op("Shape", x), allowzero=1, gives=x.shape)


def unread_results(b: Builder, x: Value) -> Value:
    if b.chance(0.5):
        return b.ops("Dropout", 2, x, gives=x.shape)[0]
    need(x.rank > 2 and all(x.shape) and b.opset >= 8)
    return b.ops("MaxPool", 2, x, kernel_shape=[1 + (size > 1 and not is_symbolic(size)) for size in x.shape[2:]])[0]


STEPS = {
    assignments: 4,
    conv_of_phases: 1,
    copied_wider: 2,
    bounded: 2,
    resized_by_shape: 2,
    packed: 2,
    unread_results: 1,
}
