"""Steps that compute more than is read, or the same thing several times."""

import numpy as np
from onnx import numpy_helper

from tests.differential import arithmetic, layers, moves, spellings
from tests.differential.builder import SYMBOLS, Builder, Value, is_float, is_symbolic, need


def some_work(b: Builder, x: Value) -> Value:
    steps = (arithmetic.unary, arithmetic.binary, arithmetic.binary, arithmetic.where, arithmetic.along_axis)
    others = (arithmetic.reduce, layers.matmul, layers.normalization, moves.transpose, moves.concat, moves.pad)
    for _ in range(b.pick(1, 2, 3)):
        x = b.pick(*steps, *others)(b, x)
    return x


def partly_read(b: Builder, x: Value) -> Value:
    y = some_work(b, x)
    if b.chance(0.2):
        b.last_words.append(moves.select(b, y))
    if b.chance(0.5):
        axis = b.axis(y)
        need(y.shape[axis])
        return b.op("Gather", y, b.constant(b.pick(0, -1) if b.opset >= 11 else 0), axis=axis)
    return moves.select(b, y)


def repeated(b: Builder, x: Value) -> Value:
    axis = b.axis(x)
    column = b.op("Unsqueeze", x, axes=[axis])
    return some_work(b, b.pick(moves.expand, moves.tile)(b, column))


def shared_keys(b: Builder, x: Value) -> Value:
    """Now and then the repeat is along the axis that is summed over."""
    keys = moves.with_rank(b, x, 3)
    axis, times = b.pick(0, 0, 0, 1, 2), b.pick(2, 3)
    column = b.op("Unsqueeze", keys, axes=[axis + b.pick(0, 1, 1)])
    counts = [1] * 4
    counts[column.shape.index(1, axis)] = times
    shape = [size * times if i == axis else size for i, size in enumerate(keys.shape)]
    keys = b.op("Transpose", moves.reshaped(b, b.op("Expand", column, b.constant(counts)), shape), perm=[0, 2, 1])
    queries = b.operand(x.dtype, (shape[0], b.size(), shape[2]))
    factors = [spellings.scaled(b, y, 0.5) if is_float(x.dtype) and b.chance(0.5) else y for y in (queries, keys)]
    scores = b.op("MatMul", *factors)
    return spellings.scaled(b, scores, b.pick(0.25, 4, -1)) if is_float(x.dtype) and b.chance(0.5) else scores


def filled_like(b: Builder, x: Value, shape: tuple[int, ...], value: float) -> Value:
    sizes = moves.computed_shape(b, x, shape)
    fill = np.array([value], x.dtype)
    if b.chance(0.5):
        return b.op("Expand", b.constant(fill), sizes, gives=shape)
    return b.op("ConstantOfShape", sizes, value=numpy_helper.from_array(fill), gives=shape)


def default_mask(b: Builder, x: Value) -> Value:
    need(is_float(x.dtype) and x.rank)
    mask = filled_like(b, x, tuple(size if b.chance(0.7) else 1 for size in x.shape), b.pick(1, 1, 1, 0))
    bias = spellings.scaled(b, b.op("Sub", spellings.number(b, x, 1), mask), b.pick(-8, 8))
    return arithmetic.either_way(b, "Add", x, bias)


def recurrence(b: Builder, x: Value) -> Value:
    x = moves.with_rank(b, x, 3)
    need(x.dtype == np.float32 and all(x.shape) and not b.draft.wild and not any(map(is_symbolic, x.shape)))
    op, gates, states = b.pick(("RNN", 1, 1), ("GRU", 3, 1), ("LSTM", 4, 2))
    weights = [b.weight(x.dtype, (1, 2 * gates, size)) for size in (x.shape[2], 2)]
    starts = [filled_like(b, x, (1, x.shape[1], 2), b.pick(0, 0, 1)) for _ in range(states)]
    return b.pick(*b.ops(op, b.pick(1, 2), x, *weights, None, None, *starts, hidden_size=2))


def crops(b: Builder, x: Value) -> Value:
    for _ in range(b.pick(2, 2, 3)):
        x = moves.sliced(b, x, b.axis(x), b.pick(0, 1, -2), b.pick(-1, 2, moves.LARGEST))
    return x


def positions(b: Builder, x: Value) -> Value:
    axis = b.axis(x)
    need(x.shape[axis] in SYMBOLS)
    first, step = b.pick(0, 0, 2, -1), b.pick(1, 1, 1, 2)
    count = b.op("Gather", b.op("Shape", x), b.constant(axis))
    last = b.op("Add", count if step == 1 else b.op("Mul", count, b.constant(step)), b.constant(first))
    indices = b.op("Range", b.constant(first), last, b.constant(step), gives=(x.shape[axis],))
    return b.op("Add", x, b.op("Gather", b.weight(x.dtype, (32, *[1] * (x.rank - axis - 1))), indices))


STEPS = {partly_read: 6, repeated: 3, shared_keys: 2, default_mask: 1, recurrence: 1, crops: 1, positions: 2}
