"""Steps whose arithmetic lands exactly on a value at which the next operator jumps, so that no rounding may change."""

import math

import numpy as np

from tests.differential import moves
from tests.differential.arithmetic import COMPARISONS, either_way
from tests.differential.builder import Builder, Value, element_type, is_symbolic, need

ARITHMETIC = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}
AWKWARD = (3, 7, 10, 49, 320, 1024, 0.1, 0.3, 0.5, 1 / 3, 1.7)


def lengthened(b: Builder, x: Value) -> Value:
    other = x if b.chance(0.5) else b.input(x.dtype, x.shape)
    return b.op("Concat", *b.random.sample([x, other], 2), axis=b.axis(x))


def on_the_way(b: Builder, x: Value) -> Value:
    """At times moves `x`, or lets other steps read it too."""
    if b.chance(0.05):
        b.values.append(x)
    if not x.rank or b.chance(0.8):
        return x
    return b.pick(moves.reshape, moves.transpose if x.rank > 1 else moves.squeeze, lengthened, moves.slice_)(b, x)


def start(b: Builder, x: Value) -> tuple[Value, np.ndarray]:
    """Small floats that have the same bits in every graph, and a value that many of them take."""
    if x.rank and b.chance(0.3):
        size, dtype = x.shape[b.axis(x)], np.dtype(b.pick("f4", "f4", "f8"))
        pivot = b.pick(2, 4, 6) if is_symbolic(size) else size
        return b.op("Cast", b.op("Shape", x), to=element_type(dtype)), np.array(pivot, dtype)
    need(x.dtype in (np.float32, np.float64) and not x.rounded and math.prod(x.shape))
    least = np.array(b.random.randint(-32, 32) / 32, x.dtype)
    return b.op("Clip", x, min=least, max=np.array(8, x.dtype)), least


def threshold(b: Builder, x: Value) -> Value:
    y, pivot = start(b, x)

    def apply(op: str, number: object) -> None:
        nonlocal y, pivot
        operand = np.asarray(number, y.dtype)
        constant = b.constant(operand.reshape(b.pick((), (), (1,) * y.rank)))
        y = on_the_way(b, either_way(b, op, y, constant) if op in ("Add", "Mul") else b.op(op, y, constant))
        pivot = np.asarray(ARITHMETIC[op](pivot, operand))

    for op in b.random.sample([*ARITHMETIC, "Add", "Mul"], b.pick(1, 2, 2, 3)):
        apply(op, b.pick(*AWKWARD))
    op = b.pick("Floor", "Ceil", "Round", "Cast", "Log", "Sqrt", b.pick(*COMPARISONS))
    if op in COMPARISONS:
        return either_way(b, op, y, b.constant(pivot))
    apply("Sub", pivot)
    if b.chance(0.15):
        y = b.op("Relu", y)
    if op != "Sqrt":
        apply("Add", {"Log": 1e-20 if y.dtype == np.float64 else 1e-8, "Round": 0.5}.get(op, b.pick(1, 2)))
    if op == "Cast":
        return b.op(op, y, to=element_type(np.dtype(b.pick("i4", "i8"))))
    if op in ("Log", "Sqrt"):
        b.last_words.append(b.op(op, y))  # It may hold NaN, which other steps do not expect.
        return x
    b.last_words.append(b.unrounded(b.op(op, y)))
    return x


STEPS = {threshold: 6}
