"""Steps with subgraphs, sequences and local functions."""

from dataclasses import replace

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.differential import arithmetic, moves
from tests.differential.builder import LEAST_SYMBOLIC, Builder, Value, element_type, is_symbolic, need

DOMAIN = "local"


def same_shape(b: Builder, x: Value) -> Value:
    """A few steps between a Transpose and its inverse."""
    perm = b.random.sample(range(x.rank), x.rank)
    y = b.op("Transpose", x, perm=perm) if x.rank > 1 else x
    for _ in range(b.pick(0, 1, 1, 2)):
        y = b.pick(arithmetic.unary, arithmetic.binary, arithmetic.affine, moves.filled, moves.nothing)(b, y)
    if b.depth < 2 and b.chance(0.15):
        y = b.pick(branch, loop, sequence, call)(b, y)
    need(y.rank == x.rank)
    y = b.op("Transpose", y, perm=np.argsort(perm).tolist()) if x.rank > 1 else b.op("Identity", y)
    need(y.shape == x.shape and y.dtype == x.dtype)
    return y


def condition(b: Builder, x: Value) -> Value:
    if b.chance(0.3):
        return b.input(np.dtype(bool), ())
    if b.chance(0.5):
        return b.constant(b.chance(0.5), bool)
    size = b.op("Gather", b.op("Shape", x), b.constant(b.axis(x)))
    return b.op(b.pick("Equal", "Greater"), size, b.constant(b.pick(1, 2, 3)))


def unsized(x: Value) -> Value:
    return replace(x, shape=(LEAST_SYMBOLIC,) * x.rank)


def branch(b: Builder, x: Value) -> Value:
    test = condition(b, x)
    differ = x.rank > 0 and b.chance(0.25) and b.opset >= 11
    bodies, rounded = {}, False
    for name in ("then_branch", "else_branch"):
        inner = Builder(b.draft, b)
        y = same_shape(inner, x)
        y = inner.pick(moves.slice_, moves.concat, moves.pad)(inner, y) if differ else y
        rounded |= y.rounded
        bodies[name] = inner.graph([], [(unsized(y) if differ else y).declared()])
    result = b.adopt(b.raw("If", [test.name], **bodies)[0], replace(x, rounded=rounded))
    if not differ:
        return result
    b.last_words += [unsized(result), b.op("Shape", unsized(result))]
    return x


def loop(b: Builder, x: Value) -> Value:
    need(b.opset >= 11)
    start = b.weight(x.dtype, x.shape) if b.chance(0.3) else x
    trips = b.pick(1, 1, 2, 3)
    count = (
        b.constant(trips) if b.chance(0.8) else b.op("Add", b.op("Mul", size(b, x), b.constant(0)), b.constant(trips))
    )
    inner = Builder(b.draft, b)
    iteration, going = inner.new_value(np.dtype("i8"), ()), inner.new_value(np.dtype(bool), ())
    state = inner.new_value(x.dtype, x.shape, rounded=True)
    grows = x.rank > 0 and b.chance(0.25)
    if grows:
        y = inner.pick(moves.transpose, moves.tile, moves.nothing)(inner, state)
        emitted = inner.op("Shape", moves.transpose(inner, y))
    else:
        y = same_shape(inner, state)
        y = inner.op("Add", y, inner.op("Cast", iteration, to=element_type(x.dtype))) if b.chance(0.4) else y
        emitted = inner.pick(moves.transpose, moves.nothing)(inner, inner.pick(y, state))
    breaks = b.chance(0.2)
    goes_on = inner.op("Less", iteration, inner.constant(1)) if breaks else inner.op("Identity", going)
    body = inner.graph(
        [value.declared() for value in (iteration, going, unsized(state) if grows else state)],
        [value.declared() for value in (goes_on, unsized(y) if grows else y, emitted)],
    )
    starts = b.constant(True, bool).name if breaks or b.chance(0.7) else ""
    last, stack = b.raw("Loop", [count.name, starts, start.name], 2, body=body)
    stacked = b.adopt(stack, replace(emitted, shape=(min(trips, 2) if breaks else trips, *emitted.shape)))
    b.last_words.append(unsized(stacked))
    if not grows:
        return b.adopt(last, state)
    b.last_words.append(unsized(b.adopt(last, state)))
    return x


def size(b: Builder, x: Value) -> Value:
    return b.op("Size", x)


def scan(b: Builder, x: Value) -> Value:
    need(b.opset >= 11 and all(x.shape))
    axis = b.axis(x)
    shape = x.shape[:axis] + x.shape[axis + 1 :]
    start = b.operand(x.dtype, shape)
    inner = Builder(b.draft, b)
    state, item = inner.new_value(x.dtype, shape, True), inner.new_value(x.dtype, shape, x.rounded)
    y = inner.op("Add", same_shape(inner, item), state)
    emitted = same_shape(inner, y)
    body = inner.graph([state.declared(), item.declared()], [y.declared(), emitted.declared()])
    axes = [b.spelt(axis, x.rank)]
    options = {"scan_input_axes": axes, "scan_output_axes": axes, "scan_input_directions": [b.pick(0, 1)]}
    last, stack = b.raw("Scan", [start.name, x.name], 2, body=body, num_scan_inputs=1, **options)
    b.values.append(b.adopt(last, y))
    return b.adopt(stack, replace(x, rounded=y.rounded))


def sequence(b: Builder, x: Value) -> Value:
    need(b.opset >= 11)
    axis = b.axis(x)
    if b.chance(0.5):
        items = [x] + [b.operand(x.dtype, x.shape) for _ in range(b.pick(0, 1, 2))]
        (name,) = b.raw("SequenceConstruct", [item.name for item in items])
    else:
        name, items = split_to_sequence(b, x, axis)
    for _ in range(b.pick(0, 0, 1, 2)):
        position = b.random.randrange(-len(items), len(items))
        given = [b.constant(position).name] if b.chance(0.7) else []
        if len(items) > 1 and b.chance(0.5):
            (name,) = b.raw("SequenceErase", [name, *given])
            items.pop(position if given else -1)
        else:
            item = b.operand(x.dtype, items[0].shape)
            (name,) = b.raw("SequenceInsert", [name, item.name, *given])
            items.insert(position if given else len(items), item)
    if b.chance(0.2):
        b.last_words.append(Value(b.raw("SequenceLength", [name])[0], np.dtype("i8"), ()))
    if b.chance(0.5) or len({item.shape for item in items}) > 1 or axis >= items[0].rank:
        position = b.random.randrange(-len(items), len(items))
        return b.adopt(b.raw("SequenceAt", [name, b.constant(position).name])[0], items[position])
    shape, new_axis = list(items[0].shape), b.pick(0, 1)
    shape[axis : axis + 1] = [len(items), shape[axis]] if new_axis else [len(items) * shape[axis]]
    joined = b.new_value(x.dtype, shape, any(item.rounded for item in items))
    return b.adopt(b.raw("ConcatFromSequence", [name], axis=b.spelt(axis, len(shape)), new_axis=new_axis)[0], joined)


def split_to_sequence(b: Builder, x: Value, axis: int) -> tuple[str, list[Value]]:
    length, step = x.shape[axis], b.pick(1, 1, 2, 3)
    need(length and not is_symbolic(length) and x.dtype in (np.float32, np.int32, np.int64))
    lengths = [min(step, length - first) for first in range(0, length, step)]
    given = [b.constant(b.pick(step, lengths)).name] if step > 1 or b.chance(0.3) else []
    keepdims = 1 if given else b.pick(0, 1)
    (name,) = b.raw("SplitToSequence", [x.name, *given], axis=b.spelt(axis, x.rank), keepdims=keepdims)
    return name, [replace(x, shape=(*x.shape[:axis], *[n][:keepdims], *x.shape[axis + 1 :])) for n in lengths]


def call(b: Builder, x: Value) -> Value:
    """Calls a new function twice. Its names are those of the caller's values."""
    need(b.opset >= 13 and x.dtype == np.float32 and x.rank)
    leaky = helper.make_node("LeakyRelu", ["value_1"], ["value_2"])
    leaky.attribute.append(onnx.AttributeProto(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT))
    last = "Softmax" if not b.draft.wild and b.chance(0.2) else "Neg"
    nodes = [
        helper.make_node("Constant", [], ["value_3"], value=numpy_helper.from_array(b.array(x.dtype, ()))),
        helper.make_node(b.pick("Add", "Mul"), ["value_0", "value_3"], ["value_1"]),
        leaky,
        helper.make_node(last, ["value_2"], ["value_4"]),
    ]
    name = f"f{len(b.draft.functions)}"
    opsets = [helper.make_opsetid("", b.opset)]
    b.draft.functions.append(helper.make_function(DOMAIN, name, ["value_0"], ["value_4"], nodes, opsets, ["slope"]))
    for _ in range(b.pick(1, 2)):
        slope = {"slope": b.pick(0.5, 2.0)} if b.chance(0.7) else {}
        x = b.adopt(b.raw(name, [x.name], domain=DOMAIN, **slope)[0], replace(x, rounded=True))
    return x


STEPS = {branch: 2, loop: 2, scan: 1, sequence: 2, call: 1}
