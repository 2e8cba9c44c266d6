"""Small models that are built as exporters write Swin, BERT and MobileNet, in the JSON format."""

import math
import random


class Builder:
    def __init__(self, **inputs):
        self.random = random.Random(0)
        self.graph = {
            "opset": 17,
            "inputs": [{"name": name, "type": "float32", "shape": shape} for name, shape in inputs.items()],
            "constants": [],
            "nodes": [],
        }
        self.scope = ""

    def constant(self, name, kind, shape, values):
        self.graph["constants"].append({"name": name, "type": kind, "shape": shape, "values": values})
        return name

    def weight(self, name, *shape):
        values = [round(self.random.uniform(0.5, 1.5), 3) for _ in range(math.prod(shape))]
        return self.constant(f"{self.scope}.{name}", "float32", list(shape), values)

    def ints(self, *values):
        return self.constant(f"ints{len(self.graph['constants'])}", "int64", [len(values)], list(values))

    def __call__(self, op, *inputs, **attrs):
        """Values are named after their operators, and nodes have no names."""
        output = f"{self.scope}/{op}_{len(self.graph['nodes'])}"
        self.graph["nodes"].append({"op": op, "inputs": list(inputs), "outputs": [output], "attrs": attrs})
        return output

    def reshape(self, x, *shape):
        return self("Reshape", x, self.ints(*shape))

    def linear(self, name, x, inputs, outputs):
        product = self("MatMul", x, self.weight(f"{name}.weight", inputs, outputs))
        return self("Add", product, self.weight(f"{name}.bias", outputs))

    def norm(self, name, x, width):
        return self("LayerNormalization", x, self.weight(f"{name}.scale", width), self.weight(f"{name}.shift", width))

    def attention(self, x, batch, length, width, mask=None):
        def heads(name, *perm):
            parted = self.reshape(self.linear(name, x, width, width), batch, length, 2, width // 2)
            return self("Transpose", parted, perm=perm)

        scores = self("MatMul", heads("query", 0, 2, 1, 3), heads("key", 0, 2, 3, 1))
        weights = self("Softmax", self("Add", scores, mask) if mask else scores)
        mixed = self("Transpose", self("MatMul", weights, heads("value", 0, 2, 1, 3)), perm=[0, 2, 1, 3])
        return self.linear("out", self.reshape(mixed, batch, length, width), width, width)

    def feed_forward(self, x, width):
        hidden = self("Relu", self.linear("up", self.norm("norm2", x, width), width, 2 * width))
        return self("Add", x, self.linear("down", hidden, 2 * width, width))

    def finish(self, output):
        return {**self.graph, "outputs": [output]}


def bert(layers=4):
    make = Builder(tokens=[2, 16, 8], mask=[2, 1, 1, 16])
    mask = make("Neg", "mask")
    x = make("Tanh", "tokens")
    for layer in range(layers):
        make.scope = f"layer{layer}"
        x = make.feed_forward(make("Add", x, make.attention(make.norm("norm1", x, 8), 2, 16, 8, mask)), 8)
    make.scope = "head"
    return make.finish(make("Sigmoid", x))


def swin():
    """Three stages of attention in windows of 4 by 4. Every other block shifts its windows."""
    make = Builder(image=[1, 3, 64, 64])
    side, width = 32, 8
    x = make(
        "Transpose", make("Conv", "image", make.weight("embed", width, 3, 2, 2), strides=[2, 2]), perm=[0, 2, 3, 1]
    )

    def roll(x, by):
        for axis in (1, 2):
            parts = [make("Slice", x, *map(make.ints, (start, end, axis))) for start, end in [(by, side), (0, by)]]
            x = make("Concat", *parts, axis=axis)
        return x

    for stage, blocks in enumerate([2, 2, 6]):
        across = side // 4
        for block in range(blocks):
            make.scope = f"stage{stage}.block{block}"
            y = make.norm("norm1", x, width)
            y = make.reshape(roll(y, 2) if block % 2 else y, across, 4, across, 4, width)
            y = make.reshape(make("Transpose", y, perm=[0, 2, 1, 3, 4]), across**2, 16, width)
            y = make.reshape(make.attention(y, across**2, 16, width), across, across, 4, 4, width)
            y = make.reshape(make("Transpose", y, perm=[0, 2, 1, 3, 4]), 1, side, side, width)
            x = make.feed_forward(make("Add", x, roll(y, side - 2) if block % 2 else y), width)
        make.scope = f"stage{stage}.merge"
        side //= 2
        x = make("Transpose", make.reshape(x, side, 2, side, 2, width), perm=[0, 2, 3, 1, 4])
        x = make.linear(
            "reduce", make.norm("norm", make.reshape(x, 1, side, side, 4 * width), 4 * width), 4 * width, width
        )
    return make.finish(make("ReduceMean", x, axes=[1, 2]))


def mobilenet(blocks=6):
    """Channels last, with each Conv between two Transposes and its normalization as arithmetic."""
    make = Builder(image=[1, 32, 32, 8])

    def conv(name, x, *shape, **attrs):
        x = make("Conv", make("Transpose", x, perm=[0, 3, 1, 2]), make.weight(name, *shape), **attrs)
        x = make("Mul", make("Transpose", x, perm=[0, 2, 3, 1]), make.weight(f"{name}.scale", shape[0]))
        return make("Add", x, make.weight(f"{name}.shift", shape[0]))

    x = make("Relu", conv("stem", "image", 8, 8, 3, 3))
    for block in range(blocks):
        make.scope = f"block{block}"
        y = make("Relu", conv("expand", x, 16, 8, 1, 1))
        y = make("Relu", conv("depthwise", y, 16, 1, 3, 3, group=16, pads=[1, 1, 1, 1]))
        x = make("Tanh", make("Add", x, conv("project", y, 8, 16, 1, 1)))
    return make.finish(make("ReduceMean", x, axes=[1, 2]))


def branches():
    """An If, each of whose branches has a Relu between two Transposes that cancel."""

    def branch(name, last):
        make = Builder()
        make.scope = name
        x = make("Transpose", make("Relu", make("Transpose", "x", perm=[1, 2, 0])), perm=[2, 0, 1])
        output = make(last, x)
        return {"graph": {"nodes": make.graph["nodes"], "outputs": [output]}}

    attrs = {"then_branch": branch("then", "Tanh"), "else_branch": branch("else", "Sigmoid")}
    return {
        "inputs": [{"name": "x", "type": "float32", "shape": [2, 3, 5]}, {"name": "c", "type": "bool", "shape": []}],
        "nodes": [{"op": "If", "inputs": ["c"], "outputs": ["y"], "attrs": attrs}],
        "outputs": ["y"],
    }


def chain(length=2000):
    make = Builder(x=[3, 5])
    x = "x"
    for _ in range(length // 2):
        x = make("Transpose", make("Tanh", x), perm=[1, 0])
    return make.finish(x)
