"""Steps that only move data. A step adds a few nodes that read `x`, and returns their result."""

import math
from collections.abc import Sequence

import numpy as np
from onnx import numpy_helper

from tests.differential.builder import LEAST_SYMBOLIC, Builder, Value, is_float, is_symbolic, need

LARGEST = 2**63 - 1


def transpose(b: Builder, x: Value) -> Value:
    need(x.rank > 1)
    return b.op("Transpose", x, perm=None if b.chance(0.1) else b.random.sample(range(x.rank), x.rank))


def size_of(b: Builder, x: Value, axis: int) -> Value:
    """One size of `x`, as a list."""
    if b.opset >= 15 and b.chance(0.3):
        return b.op("Shape", x, start=axis, end=axis + 1)
    if b.chance(0.3):
        return b.op("Slice", b.op("Shape", x), starts=[axis], ends=[axis + 1])
    if b.chance(0.5):
        return b.op("Unsqueeze", b.op("Gather", b.op("Shape", x), b.constant(axis)), axes=[0])
    return b.op("Gather", b.op("Shape", x), b.constant([axis]))


def computed_size(b: Builder, x: Value, size: int) -> Value:
    if not is_symbolic(size):
        return b.constant([size])
    axes = [axis for axis in range(x.rank) if is_symbolic(x.shape[axis])]
    if size in x.shape:
        return size_of(b, x, x.shape.index(size))
    for axis in axes:
        if x.shape[axis] % size == 0:
            return b.op("Div", size_of(b, x, axis), b.constant([x.shape[axis] // size]))
        if size % x.shape[axis] == 0:
            return b.op("Mul", size_of(b, x, axis), computed_size(b, x, size // x.shape[axis]))
    need(False)
    return x


def computed_shape(b: Builder, x: Value, shape: Sequence[int]) -> Value:
    """`shape`, with its symbolic sizes taken from `x`."""
    if not shape or (not any(map(is_symbolic, shape)) and b.chance(0.9)):
        return b.constant(list(shape))
    return b.op("Concat", *[computed_size(b, x, size) for size in shape], axis=0)


def reshaped(b: Builder, x: Value, shape: Sequence[int]) -> Value:
    need(math.prod(shape) == math.prod(x.shape))
    if 0 in shape:
        return b.op("Reshape", x, computed_shape(b, x, shape), allowzero=1, gives=tuple(shape))
    target = [0 if x.shape[i : i + 1] == (size,) and b.chance(0.4) else size for i, size in enumerate(shape)]
    if target and b.chance(0.5):
        target[target.index(max(target))] = -1
    allowzero = 1 if b.opset >= 14 and min(target, default=1) > 0 and b.chance(0.3) else None
    return b.op("Reshape", x, computed_shape(b, x, target), allowzero=allowzero, gives=tuple(shape))


def reshape(b: Builder, x: Value) -> Value:
    shape = list(x.shape) or [1]
    for _ in range(b.pick(1, 1, 2, 3)):
        i = b.random.randrange(len(shape))
        if i + 1 < len(shape) and b.chance(0.5):
            shape[i : i + 2] = [shape[i] * shape[i + 1]]
        else:
            factor = b.pick(*([n for n in (2, 3, 4, 5) if shape[i] % n == 0] or [1]))
            shape[i : i + 1] = b.random.sample([factor, shape[i] // factor], 2)
    return reshaped(b, x, shape)


def with_rank(b: Builder, x: Value, rank: int) -> Value:
    shape = list(x.shape)
    while len(shape) > rank:
        i = b.random.randrange(len(shape) - 1)
        shape[i : i + 2] = [shape[i] * shape[i + 1]]
    while len(shape) < rank:
        shape.insert(b.random.randint(0, len(shape)), 1)
    return x if x.rank == rank else reshaped(b, x, shape)


def squeeze(b: Builder, x: Value) -> Value:
    ones = [b.spelt(axis, x.rank) for axis in range(x.rank) if x.shape[axis] == 1]
    if ones and b.chance(0.7):
        everything = b.chance(0.2) and not any(map(is_symbolic, x.shape))
        return b.op("Squeeze", x, axes=None if everything else b.random.sample(ones, b.random.randint(1, len(ones))))
    if b.chance(0.3):
        return b.op("Flatten", x, axis=b.random.randint(-x.rank if b.opset >= 11 else 0, x.rank))
    rank = x.rank + b.pick(1, 1, 2)
    return b.op("Unsqueeze", x, axes=[b.spelt(axis, rank) for axis in b.random.sample(range(rank), rank - x.rank)])


def blocks(b: Builder, x: Value) -> Value:
    x = with_rank(b, x, 4)
    if x.shape[1] % 4 == 0 and b.chance(0.7):
        return b.op("DepthToSpace", x, blocksize=2, mode=b.pick(None, "DCR", "CRD"))
    need(x.shape[2] % 2 == 0 and x.shape[3] % 2 == 0)
    return b.op("SpaceToDepth", x, blocksize=2)


def some_axes(b: Builder, x: Value) -> list[int]:
    need(x.rank)
    return b.random.sample(range(x.rank), min(x.rank, b.pick(1, 1, 1, 2, 2, 6)))


def sliced(b: Builder, x: Value, axis: int, start: int, end: int) -> Value:
    return b.op("Slice", x, starts=[start], ends=[end], axes=[b.spelt(axis, x.rank)])


def slice_(b: Builder, x: Value) -> Value:
    axes = some_axes(b, x)
    bounds = []
    for axis in axes:
        size = x.shape[axis]
        step = b.pick(1, 1, 1, 1, 2, 3, -1, -2) if b.opset >= 10 else 1
        if is_symbolic(size) or b.chance(0.25):
            start, end = b.pick(0, 0, 1, -2, -100), b.pick(LARGEST, 2**31 - 1, -1, 2, 100 * (size < 100))
        else:
            start = b.random.randint(0, max(size - 1, 0))
            end = b.random.randint(start + b.chance(0.97), size + 1)
        bounds.append((start, end, step) if step > 0 else (min(end, 2**20) - 1, start - 1 if start else -LARGEST, step))
    starts, ends, steps = map(list, zip(*bounds, strict=True))
    if b.opset >= 10 and len(axes) == 1 and steps == [1] and b.chance(0.1):
        end_list = b.op("Sub", size_of(b, x, axes[0]), b.constant([1]))
        shape = tuple(max(size - (i == axes[0]), 0) for i, size in enumerate(x.shape))
        return b.op("Slice", x, starts=[0], ends=end_list, axes=axes, gives=shape)
    leading = axes == list(range(len(axes))) and b.chance(0.5)
    listed = None if leading else [b.spelt(axis, x.rank) for axis in axes]
    return b.op("Slice", x, starts=starts, ends=ends, axes=listed, steps=steps if set(steps) != {1} else None)


def parts_of(b: Builder, x: Value, axis: int) -> list[Value]:
    size, count = x.shape[axis], b.pick(1, 2, 2, 2, 3, 3)
    spelt = b.spelt(axis, x.rank)
    if is_symbolic(size) or b.chance(0.3):
        need(size % count == 0 or (b.opset >= 18 and size > count * (count - 1)))
        return b.ops("Split", count, x, axis=spelt, num_outputs=count if b.opset >= 18 else None)
    places = range(size + 1) if b.chance(0.1) else range(1, size)
    cuts = [0, *sorted(b.random.sample(places, min(count - 1, len(places)))), size]
    return b.ops("Split", len(cuts) - 1, x, axis=spelt, split=np.diff(cuts).tolist())


def split(b: Builder, x: Value) -> Value:
    parts = parts_of(b, x, b.axis(x))
    b.random.shuffle(parts)
    b.values += parts[1:]
    return parts[0]


def gather(b: Builder, x: Value) -> Value:
    axis = b.axis(x)
    size = 2 if is_symbolic(x.shape[axis]) else x.shape[axis]
    need(size)
    shape = b.pick((), (), (1,), (2,), (3,), (size,), (2, 2), (2, 3))
    indices = b.draft.numbers.integers(-size if b.opset >= 11 else 0, size, shape)
    if shape == (size,) and b.chance(0.7):
        indices = b.pick(np.arange(size), b.draft.numbers.permutation(size))
    given = b.constant(np.asarray(indices, b.pick(np.int32, np.int64)))
    if b.chance(0.15):
        given = b.op("Mod", b.input(given.dtype, shape), b.constant(size, given.dtype))
    return b.op("Gather", x, transpose(b, given) if given.rank > 1 and b.chance(0.5) else given, axis=axis)


def select(b: Builder, x: Value) -> Value:
    return b.pick(slice_, slice_, split, gather)(b, x)


def selections(b: Builder, x: Value) -> Value:
    for _ in range(b.pick(2, 2, 3)):
        x = b.pick(select, select, select, concat, transpose, reshape)(b, x)
    return select(b, x)


def concat(b: Builder, x: Value) -> Value:
    axis = b.axis(x)
    for _ in range(b.pick(1, 1, 2)):
        parts = [x]
        for _ in range(b.pick(0, 1, 1, 1, 2, 3)):
            size = b.pick(x.shape[axis], x.shape[axis], b.size(), b.size(), b.pick(0, 1))
            parts.append(x if b.chance(0.2) else b.operand(x.dtype, (*x.shape[:axis], size, *x.shape[axis + 1 :])))
        b.random.shuffle(parts)
        x = b.op("Concat", *parts, axis=b.spelt(axis, x.rank))
        axis = axis if b.chance(0.8) else b.axis(x)
    return x


def roll(b: Builder, x: Value) -> Value:
    for axis in some_axes(b, x)[:2]:
        shift = b.pick(1, 2, -1, -2)
        parts = [sliced(b, x, axis, shift, LARGEST), sliced(b, x, axis, 0, shift)]
        parts = parts if b.chance(0.6) else parts_of(b, x, axis)
        parts = b.random.choices(parts, k=3) if b.chance(0.2) else b.random.sample(parts, len(parts))
        x = b.op("Concat", *parts, axis=axis if b.chance(0.8) else b.axis(x))
    return x


def padded(b: Builder, x: Value, pads: list[int], mode: str | None, fill: float | None) -> Value:
    value = None if fill is None else np.array(fill).astype(x.dtype)
    if b.opset < 11:
        return b.op("Pad", x, pads=pads, mode=mode, value=value)
    axes = [axis for axis in range(x.rank) if pads[axis] or pads[axis + x.rank]]
    if b.opset >= 18 and axes and b.chance(0.5):
        b.random.shuffle(axes)
        pads = [pads[axis + side] for side in (0, x.rank) for axis in axes]
        return b.op("Pad", x, pads=pads, mode=mode, constant_value=value, axes=[b.spelt(i, x.rank) for i in axes])
    return b.op("Pad", x, pads=pads, mode=mode, constant_value=value)


def pad(b: Builder, x: Value) -> Value:
    mode = b.pick(None, None, "constant", "edge", "reflect", "wrap" if b.opset >= 19 else None)
    fills = mode in (None, "constant")
    pads = [0] * (2 * x.rank)
    for axis in some_axes(b, x):
        # ONNX Runtime reads out of bounds where it mirrors or repeats more than there is.
        if fills or 1 < x.shape[axis] < 1000:
            for side in (0, x.rank):
                pads[axis + side] = b.pick(0, 0, 1, 2, -1 if x.shape[axis] > 2 else 2) if fills else b.pick(0, 1)
    return padded(b, x, pads, mode, b.pick(None, 0, 1) if fills else None)


def tile(b: Builder, x: Value) -> Value:
    need(x.rank)
    return b.op("Tile", x, b.constant([b.pick(1, 1, 2, 3) for _ in x.shape]))


def expand(b: Builder, x: Value) -> Value:
    shape = [b.size() for _ in range(b.pick(0, 0, 1))] + [b.size() if size == 1 else size for size in x.shape]
    given = [1 if x.shape[i - len(shape) :][:1] == (n,) and i and b.chance(0.5) else n for i, n in enumerate(shape)]
    gives = tuple(np.broadcast_shapes(x.shape, given))
    return b.op("Expand", x, computed_shape(b, x, given), gives=gives)


def resize(b: Builder, x: Value) -> Value:
    need(x.rank and all(x.shape) and not any(map(is_symbolic, x.shape)))
    linear = x.rank == 4 and is_float(x.dtype) and b.chance(0.5)
    axes = b.pick([2, 3], [1, 2], [3]) if linear else some_axes(b, x)
    scales = np.array([b.pick(2, 2, 3, 1.5, 0.5) if axis in axes else 1 for axis in range(x.rank)], np.float32)
    sizes = (scales * x.shape).astype(np.int64)
    need(sizes.all())
    mode = "linear" if linear else "nearest"
    if b.opset < 11:
        need(scales.min() >= 1)
        return b.op("Resize" if b.opset == 10 else "Upsample", x, b.constant(scales), mode=mode)
    nothing = np.zeros(0, np.float32) if b.opset < 13 else None
    listed = axes if b.opset >= 18 and b.chance(0.4) else None
    by_sizes = b.chance(0.4)
    return b.op(
        "Resize",
        x,
        roi=nothing,
        scales=nothing if by_sizes else scales[listed or slice(None)],
        sizes=sizes[listed or slice(None)] if by_sizes else None,
        axes=listed,
        mode=mode,
        coordinate_transformation_mode=b.pick(None, "asymmetric", "align_corners", "pytorch_half_pixel"),
        nearest_mode=b.pick(None, "floor", "ceil", "round_prefer_ceil"),
    )


def filled(b: Builder, x: Value) -> Value:
    fill = numpy_helper.from_array(np.array([b.pick(0, 1, 1, 2)], x.dtype))
    other = b.op("ConstantOfShape", b.op("Shape", x), value=fill, gives=x.shape)
    return b.op("And" if x.dtype == bool else b.pick("Add", "Mul"), x, other)


def positions(b: Builder, x: Value) -> Value:
    axis = b.axis(x)
    size = b.op("Gather", b.op("Shape", x), b.constant(axis))
    steps = b.op("Range", b.constant(0), size, b.constant(1), gives=(x.shape[axis],))
    return b.op("Gather", x, steps, axis=axis)


def sizes(b: Builder, x: Value) -> Value:
    """Arithmetic on sizes, as an output."""
    y = b.op(b.pick("Shape", "Shape", "Size"), x)
    for _ in range(b.pick(0, 1, 2, 3)):
        op = b.pick("Add", "Sub", "Sub", "Mul", "Div", "Mod", "Min", "Max")
        y = b.op(op, y, b.constant(b.pick(1, 2, 3, 5, -2)))
    if b.chance(0.3):
        y = b.op(
            "Where", b.op(b.pick("Equal", "Less", "Greater"), y, b.constant(b.pick(-1, 0, 1, 2))), y, b.constant(7)
        )
    b.last_words.append(y)
    return x


def indexed(b: Builder, x: Value) -> Value:
    axis = b.axis(x)
    need(all(x.shape) and not any(map(is_symbolic, x.shape)))
    order = b.constant(np.argsort(b.draft.numbers.random(x.shape), axis))
    if b.chance(0.5):
        return b.op("GatherElements", x, order, axis=axis)
    return b.op("ScatterElements", x, order, b.operand(x.dtype, x.shape), axis=axis)


def gather_nd(b: Builder, x: Value) -> Value:
    batch, length = b.pick(0, 0, 0, 1), b.pick(1, 1, 1, 2)
    need(x.rank >= batch + length and all(x.shape[: batch + length]))
    size = min(*x.shape[batch : batch + length], 3)
    shape = (*x.shape[:batch], *b.pick((), (2,), (2, 3), x.shape[-1:]), length)
    indices = b.op("Mod", b.operand(np.dtype("i8"), shape), b.constant(size))
    indices = b.op("Sub", indices, b.constant(size)) if b.chance(0.3) else indices
    return b.op("GatherND", x, indices, batch_dims=batch or None)


def nonzero(b: Builder, x: Value) -> Value:
    """Moves data of a size that only the run tells."""
    need(x.rank and not x.rounded)
    found = Value(b.raw("NonZero", [x.name])[0], np.dtype("i8"), (x.rank, LEAST_SYMBOLIC + 7))
    y = b.op("Transpose", found)
    y = b.op("GatherND", x, y) if b.chance(0.3) else y
    b.last_words.append(b.pick(transpose, squeeze, concat, pad, tile, filled, nothing)(b, y))
    return x


def triangle(b: Builder, x: Value) -> Value:
    need(x.rank > 1)
    return b.op("Trilu", x, k=b.pick(None, 1, -1), upper=b.pick(None, 0))


def nothing(b: Builder, x: Value) -> Value:
    return b.op(b.pick("Identity", "Dropout"), x)


STEPS = {
    **{transpose: 10, reshape: 6, squeeze: 3, blocks: 2, select: 4, selections: 4, concat: 4, roll: 3, pad: 2},
    **{tile: 1, expand: 1, resize: 2, filled: 1, positions: 1, sizes: 1, indexed: 1, triangle: 1, nothing: 1},
    **{gather_nd: 2, nonzero: 1},
}
