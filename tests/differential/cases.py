"""A seeded case: a graph, inputs for it, and options for the optimizer."""

import contextlib
import random
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper

from tests.differential import (
    arithmetic,
    attention,
    flow,
    idioms,
    layers,
    maps,
    moves,
    savings,
    sizes,
    spellings,
    thresholds,
    vendors,
)
from tests.differential.builder import SYMBOLS, Builder, Draft, Unfit, Value, need, random_array
from tests.differential.targets import Target, draw_target

Feed = dict[str, np.ndarray]

STEPS = moves.STEPS | arithmetic.STEPS | layers.STEPS | flow.STEPS
STEPS |= sizes.STEPS | spellings.STEPS | thresholds.STEPS | vendors.STEPS
STEPS |= maps.STEPS | idioms.STEPS | savings.STEPS
OPSETS = (
    7,
    8,
    9,
    10,
    11,
    11,
    12,
    13,
    13,
    14,
    15,
    16,
    17,
    17,
    18,
    18,
    19,
    20,
    20,
    21,
    21,
    22,
    23,
    24,
    25,
    26,
    27,
    28,
    28,
)
TYPES = ("f4",) * 22 + ("f2", "f2", "f8", "f8", "i4", "i4", "i8", "i8", "i1", "u1", "i2", "u4", "?")
PRICES = (
    *("node", "reshape", "stored_byte", "written_byte", "transposed_byte", "transposed_run", "run"),
    *("swapped_element", "rearranged_int8_byte", "multiply_add", "repacked_byte", "strided_byte"),
)


@dataclass(frozen=True)
class Case:
    model: onnx.ModelProto
    feeds: list[Feed]
    sample: Feed  # What an exporter may have traced it with.
    flags: list[str]
    costs: dict[str, Any] | None  # A cost file.
    target: Target
    rounded: set[str]  # The values whose last digits may change.
    kinds: list[str]  # The steps that were drawn, and what is misstated.


def twisted(b: Builder, x: Value, step: Any) -> Value:
    """`step` between a Transpose and, mostly, its inverse."""
    need(x.rank > 1)
    perm = b.random.sample(range(x.rank), x.rank)
    y = step(b, b.op("Transpose", x, perm=perm))
    if y.rank == x.rank and b.chance(0.7):
        return b.op("Transpose", y, perm=np.argsort(perm).tolist())
    return moves.transpose(b, y) if y.rank > 1 else y


def add_step(b: Builder) -> str:
    """Returns its name."""
    for _ in range(10):
        (step,) = b.random.choices(list(STEPS), list(STEPS.values()))
        x = b.values[-1] if b.chance(0.75) else b.random.choice(b.values)
        lists: list[list[Any]] = [b.nodes, b.constants, b.declarations, b.values, b.last_words]
        lists += [b.draft.inputs, b.draft.functions]
        lengths = [len(items) for items in lists]
        with contextlib.suppress(Unfit):
            b.values.append(twisted(b, x, step) if b.chance(0.4) else step(b, x))
            return f"{step.__module__.split('.')[-1]}.{step.__name__}"
        for items, length in zip(lists, lengths, strict=True):
            del items[length:]
    return "none"


def add_start(b: Builder, large: bool) -> None:
    equal = b.size() if b.chance(0.2) else None
    shape = [equal or b.size() for _ in range(b.pick(1, 2, 2, 3, 3, 3, 4, 4, 4, 5))]
    while np.prod(shape) > 200:
        shape.pop()
    if large:
        shape[b.random.randrange(len(shape))] *= 1100 // int(np.prod(shape)) + 1
    dtype = np.dtype(b.pick(*TYPES))
    if b.chance(0.04):
        shape[b.random.randrange(len(shape))] = 0
    if b.chance(0.1):
        b.values.append(b.weight(dtype, shape))
        return
    for _ in range(0 if large else b.pick(0, 0, 0, 0, 1, 1, 2)):
        shape[b.pick(0, b.random.randrange(len(shape)))] = b.pick(*SYMBOLS)
    b.values.append(b.input(dtype, shape))


def model_of(b: Builder) -> onnx.ModelProto:
    computed = {name for node in b.nodes for name in node.output}
    read = {name for node in b.nodes for name in node.input}
    wanted = [value for value in b.values[1:-1] if b.chance(0.1 if value.name in read else 0.9)]
    outputs = {x.name: x.declared() for x in [*wanted, *b.values[-1:], *b.last_words] if x.name in computed}
    graph = b.graph(b.draft.inputs, list(outputs.values()))
    opsets = [helper.make_opsetid("", b.opset)]
    version = max(helper.find_min_ir_version_for(opsets), 8 if b.draft.functions else 4)
    if b.opset < 9 and b.chance(0.5):
        version = 3
        graph.input.extend(helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in b.constants)
    if b.draft.functions:
        opsets.append(helper.make_opsetid(flow.DOMAIN, 1))
    if any(node.domain == vendors.DOMAIN for node in b.nodes):
        opsets.append(helper.make_opsetid(vendors.DOMAIN, 1))
    return helper.make_model(graph, opset_imports=opsets, ir_version=version, functions=b.draft.functions)


def feed_of(draft: Draft, symbols: dict[str, int], wild: bool) -> Feed:
    feed = {}
    for x in (draft.fed[declared.name] for declared in draft.inputs):
        shape = tuple(symbols[SYMBOLS[size]] if size in SYMBOLS else size for size in x.shape)
        feed[x.name] = random_array(draft.numbers, x.dtype, shape, wild)
    return feed


def random_costs(rng: random.Random, model: onnx.ModelProto) -> dict[str, Any]:
    """Prices that make odd choices cheap. The operators of the input are often dear, so that others replace them."""

    def price() -> int:
        return rng.choice((0, 0, 1, 1, 5, 50, 1000))

    ops = sorted({node.op_type for node in model.graph.node if not node.domain} - {"Constant"})
    operators = {op: {"node": 1000 * price(), "strided_byte": price()} for op in ops if rng.random() < 0.4}
    prices = {name: price() for name in PRICES} | {"node": 1 + price(), "stored_byte": rng.choice((0, 0, 0, 1))}
    return {"version": 1, "base": "bytes", "prices": prices, "operators": operators}


def draw(rng: random.Random) -> Case:
    """The graph may turn out not to run."""
    large = rng.random() < 0.08
    numbers = np.random.default_rng(rng.getrandbits(64))
    draft = Draft(rng, numbers, rng.choice(OPSETS), rng.random() < 0.15, rng.random() < 0.15, 9000 if large else 1500)
    b = Builder(draft)
    if draft.opset >= 23 and not draft.wild and not draft.exact and b.chance(0.2):
        target, kinds = attention.add_layer(b), ["attention"]
        model = model_of(b)
    else:
        add_start(b, large)
        kinds = [add_step(b) for _ in range(b.pick(1, 2, 2, 3, 3, 4, 5, 7))]
        model = model_of(b)
        target = draw_target(rng, model, not draft.wild)

    flags = ["--exact"] if draft.exact else []
    symbols = sorted({dim.dim_param for dim in sizes.dims_of(draft.inputs)} - {""})
    rounds = [{name: b.pick(*among) for name in symbols} for among in ((4, 6), (2, 3, 5), (1, 1, 2), (0, 0, 1, 4))]
    if symbols and b.chance(0.6 if len(symbols) > 1 else 0.1):
        sizes.misname(rng, model.graph)
        kinds.append("misnamed")
    if not symbols:
        rounds = rounds[: 1 + draft.wild]
    elif b.chance(0.1) and not {"misnamed", "sizes.spread"}.intersection(kinds):
        flags += ["--dim", f"{symbols[0]}={rounds[0][symbols[0]]}"]
        rounds = [one | {symbols[0]: rounds[0][symbols[0]]} for one in rounds]
    elif b.chance(0.1):
        rounds = [b.pick(*rounds)]
        for name, array in feed_of(draft, rounds[0], False).items():
            flags += ["--input-shape", f"{name}:{','.join(map(str, array.shape))}"]
    feeds = [feed_of(draft, one, draft.wild and i % 2 == 1) for i, one in enumerate(rounds)]
    sample = feed_of(draft, {name: b.pick(1, 1, 2, 4) for name in symbols}, False)

    if b.chance(0.1):
        flags += b.pick(
            ["--max-rank", b.pick("3", "4")], ["--max-layouts", "2"], ["--max-iterations", b.pick("1", "2")]
        )
    costs = random_costs(rng, model) if b.chance(0.55) else None
    if not costs and b.chance(0.5):
        flags += ["--cost", "bytes"]
    return Case(model, feeds, sample, flags, costs, target, draft.rounded, kinds)
