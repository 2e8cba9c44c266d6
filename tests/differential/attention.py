"""Whole layers of attention as any exporter might write them. Now and then a detail is off."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tests.differential.builder import SYMBOLS, Builder, Value

BATCH, LENGTH = SYMBOLS


@dataclass
class Layer:
    """Values are names here, and a term such as "bhsd" tells the axes of one."""

    b: Builder
    dtype: np.dtype
    sizes: dict[str, int]
    is_flat: bool  # Whether a fused operator reads its heads at rank 3.

    def op(self, op: str, *inputs: str, **attributes: Any) -> str:
        return self.b.raw(op, inputs, **attributes)[0]

    def ints(self, *values: int) -> str:
        return self.b.constant(values).name

    def number(self, value: float) -> str:
        return self.b.constant(value, self.dtype).name

    def given(self, term: str, dtype: Any = None) -> str:
        shape = [self.sizes[axis] for axis in term]
        return self.b.input(np.dtype(dtype or self.dtype), shape).name

    def moved(self, x: str, old: str, new: str) -> str:
        return x if old == new else self.op("Transpose", x, perm=[old.index(axis) for axis in new])

    def either_way(self, op: str, x: str, y: str) -> str:
        return self.op(op, *self.b.pick((x, y), (y, x)))

    def part(self, x: str, start: int, end: int, step: int = 1) -> str:
        return self.op("Slice", x, self.ints(start), self.ints(end), self.ints(-1), self.ints(step))

    def by_head(self, term: str) -> str:
        """An input in the layout `term`, which it may have had to be given."""
        stored = self.b.pick(term, *[term[0] + term[2] + term[1] + term[3]] * 3, "".join(self.b.random.sample(term, 4)))
        return self.moved(self.given(stored), stored, term)

    def scaled(self, x: str) -> str:
        if self.b.chance(0.6):
            return x
        factor = self.number(self.b.pick(*[0.5, 0.25, 1.25] * 5, -0.5))
        return self.op("Div", x, factor) if self.b.chance(0.3) else self.either_way("Mul", x, factor)

    def rotated(self, x: str, sequence: str) -> str:
        b, depth = self.b, self.sizes["d"]
        half = depth // 2
        self.sizes["p"] = half
        angles = self.given(b.pick("b1", "11", "") + sequence + "p")
        is_interleaved = b.chance(0.3)

        def joined(first: str, second: str) -> str:
            if not is_interleaved:
                return self.op("Concat", first, second, axis=-1)
            pairs = self.op("Concat", *(self.op("Unsqueeze", y, self.ints(-1)) for y in (first, second)), axis=-1)
            outer = self.op("Slice", self.op("Shape", first), self.ints(0), self.ints(-1))
            return self.op("Reshape", pairs, self.op("Concat", outer, self.ints(depth), axis=0))

        if is_interleaved != b.chance(0.05):
            x1, x2 = self.part(x, 0, depth, 2), self.part(x, 1, depth, 2)
        elif b.chance(0.3):
            x1, x2 = b.raw("Split", [x, self.ints(half, half)], 2, axis=-1)
        else:
            x1, x2 = self.part(x, 0, half), self.part(x, half, depth)
        if b.chance(0.05):
            x1, x2 = x2, x1
        if b.chance(0.4):
            cos, sin = self.op("Cos", angles), self.op("Sin", angles)
            real = self.op("Sub", self.either_way("Mul", x1, cos), self.either_way("Mul", x2, sin))
            other = self.either_way("Mul", x1, sin if b.chance(0.9) else cos)
            return joined(real, self.either_way("Add", self.either_way("Mul", x2, cos), other))
        both = joined(angles, angles if b.chance(0.9) else self.op("Neg", angles))
        turned = self.either_way("Mul", joined(self.op("Neg", x2), x1), self.op("Sin", both))
        return self.either_way("Add", self.either_way("Mul", x, self.op("Cos", both)), turned)

    def repeated(self, x: str, depth: str) -> str:
        """Each of the heads of `x` for several others: mostly for its neighbours."""
        count = self.sizes["h"] // self.sizes["g"]
        if count == 1 or (self.sizes["g"] == 1 and self.b.chance(0.5)):
            return x
        place = self.b.pick(2, 2, 2, 2, 1)
        target = [count if axis == place else 1 for axis in range(5)]
        copies = self.op("Expand", self.op("Unsqueeze", x, self.ints(place)), self.ints(*target))
        return self.op("Reshape", copies, self.ints(0, self.sizes["h"], -1, self.sizes[depth]))

    def mask(self, keys: str, dtype: Any = None) -> str:
        outer = self.b.pick("bh", "b1", "1h", "11", "h", "")
        return self.given(outer + self.b.pick("s", "s", "1") + keys, dtype)

    def condition(self, keys: str) -> str:
        """True for the last key, so that no row is wholly masked."""
        mask = self.mask(keys, bool)
        first = self.op("Cast", self.part(mask, 0, 1), to=7)
        last = self.op("Equal", first, first)
        return self.op("Concat", self.part(mask, 1, 1 << 30), last, axis=-1)

    def masked(self, scores: str, keys: str) -> str:
        b = self.b
        if b.chance(0.5):
            bias = self.mask(b.pick(*[keys] * 7, "1"))
            return self.op("Sub", scores, bias) if b.chance(0.1) else self.either_way("Add", scores, bias)
        keeps, fill = self.condition(keys), self.number(b.pick(-np.inf, -np.inf, -3, -60000))
        if b.chance(0.5):
            return self.op("Where", keeps, scores, fill)
        return self.op("Where", self.op("Not", keeps), fill, scores)

    def product(self, x: str, y: str, terms: Sequence[str]) -> str:
        """Of two stacks whose axes are named by the first two terms."""
        if self.b.chance(0.15):
            return self.op("Einsum", x, y, equation=f"{terms[0]},{terms[1]}->{terms[2]}")
        y = self.moved(y, terms[1], "bh" + terms[0][3] + terms[2][3])
        if self.b.chance(0.75) or self.sizes["g"] != self.sizes["h"]:
            return self.op("MatMul", x, y)
        last = [self.op("Slice", self.op("Shape", z), self.ints(2), self.ints(4)) for z in (x, y)]
        flat = [
            self.op("Reshape", z, self.op("Concat", self.ints(-1), n, axis=0))
            for z, n in zip((x, y), last, strict=True)
        ]
        shape = self.op(
            "Concat", self.ints(-1, self.sizes["h"]), self.part(last[0], 0, 1), self.part(last[1], 1, 2), axis=0
        )
        return self.op("Reshape", self.op("MatMul", *flat), shape)

    def spelled(self) -> list[str]:
        b = self.b
        q, k, v = self.by_head("bhsd"), self.by_head("bgtd"), self.by_head("bgte")
        if b.chance(0.4):
            q, k = self.rotated(q, "s"), self.rotated(k, "t")
        keys, presents = "t", []
        if b.chance(0.3):
            k, v = self.op("Concat", self.given("bgcd"), k, axis=2), self.op("Concat", self.given("bgce"), v, axis=2)
            keys, presents = "a", b.pick([k, v], [k, v], [k], [])
        k = self.scaled(self.repeated(self.scaled(k), "d"))
        scores = self.scaled(self.product(self.scaled(q), k, ("bhsd", "bhtd", "bhst")))
        if b.chance(0.1):
            scores = self.either_way("Mul", scores, self.given(b.pick("h11", "h11", "s1", keys)))
        for _ in range(0 if keys == "a" and self.sizes["t"] == LENGTH else b.pick(0, 1, 1, 2)):
            scores = self.masked(scores, keys)
        if b.chance(0.15):
            scores = self.op("Mul", scores, self.number(0.5))
        is_widened = b.chance(0.3)
        weights = self.op("Softmax", self.op("Cast", scores, to=1) if is_widened else scores, axis=-1)
        if is_widened:
            weights = self.op("CastLike", weights, scores)
        if b.chance(0.3):
            weights = self.op("Where", self.op("IsNaN", weights), self.number(0), weights)
        y = self.product(weights, self.repeated(v, "e"), ("bhst", "bhte", "bhse"))
        return [self.moved(y, "bhse", b.pick("bshe", "bshe", "bhse", "sbhe")), *presents]

    def operand(self, term: str) -> str:
        if not self.is_flat:
            return self.given(term)
        self.sizes["w"] = self.sizes[term[1]] * self.sizes[term[3]]
        return self.given(term[0] + term[2] + "w")

    def rotation(self) -> list[str]:
        b = self.b
        width = b.pick(self.sizes["d"], 2)
        self.sizes |= {"p": width // 2, "r": 2}
        tables = [self.given("bsp"), self.given("bsp")]
        if b.chance(0.5):
            tables = [self.given("rp"), self.given("rp"), self.op("Cast", self.given("bs", bool), to=7)]
        options = {"interleaved": b.pick(0, 1), "rotary_embedding_dim": width, "num_heads": self.sizes["h"]}
        return [self.op("RotaryEmbedding", self.operand("bhsd"), *tables, **options)]

    def fused(self) -> list[str]:
        b, has_cache = self.b, self.b.chance(0.4)
        inputs = [self.operand(term) for term in ("bhsd", "bgtd", "bgte")]
        options: dict[str, Any] = b.pick({}, {"is_causal": 1}, {"scale": 0.75}, {"softcap": 2.0})
        if self.is_flat:
            options |= {"q_num_heads": self.sizes["h"], "kv_num_heads": self.sizes["g"]}
        if "softcap" in options or b.chance(0.3) or (has_cache and self.sizes["t"] == LENGTH):
            inputs.append("")
        else:
            inputs.append(self.given(b.pick("bh", "b1", "") + ("sa" if has_cache else "st"), b.pick(bool, None)))
        if has_cache:
            inputs += [self.given("bgcd"), self.given("bgce")]
        return b.raw("Attention", inputs, 3 if has_cache else 1, **options)


def add_layer(b: Builder) -> dict[str, Any]:
    """Fills an empty builder of opset 23 or later, and returns a target file that fuses or spells out."""
    groups, rows, past = b.pick(1, 2, 2, 3), b.pick(1, 2, 3, LENGTH), b.pick(1, 2, 3)
    keys = b.pick(rows, rows, 4)
    sizes = {"1": 1, "b": b.pick(1, 2, BATCH), "g": groups, "h": groups * b.pick(1, 1, 2), "s": rows, "t": keys}
    sizes |= {"c": past, "a": past + keys, "d": b.pick(2, 4, 6), "e": b.pick(2, 4, 4)}
    layer = Layer(b, np.dtype(b.pick("f4", "f4", "f4", "f2")), sizes, b.chance(0.5))
    write = b.pick(*[layer.spelled] * 6, layer.fused, layer.fused, layer.rotation)
    for name in write():
        rank = 3 if layer.is_flat and write != layer.spelled and not b.last_words else 4
        b.last_words.append(Value(name, layer.dtype, (BATCH,) * rank, True))
        b.draft.rounded.add(name)
    if write == layer.spelled:
        return {"version": 1, "base": b.pick("fused", "fused", "onnxruntime")}
    return {"version": 1, "forbid": ["Attention", "RotaryEmbedding"]}
