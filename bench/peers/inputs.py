"""Seeded inputs for a model, at two sizes. The first size is the one that is profiled and timed."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx

from bench.peers.models import FOLDER

Feed = dict[str, np.ndarray]
Sizes = dict[str, int]


@dataclass(frozen=True)
class Recipe:
    sizes: dict[str, tuple[int, int]] = field(default_factory=dict)  # Of named axes. Any other is 1, and then 2.
    tokens: int = 16  # Integers are drawn below this.
    scale: float = 1  # The standard deviation of floats.
    offset: float = 0  # Their mean.
    values: dict[str, list[object]] = field(default_factory=dict)  # Inputs that are not random, for each size.


def decoder_step(cached: int, tokens: int) -> Recipe:
    """One token after `cached`, and then 5 after 9."""
    return Recipe(
        {
            "sequence_length": (1, 5),
            "past_sequence_length": (cached, 9),
            "past_sequence_length + sequence_length": (cached + 1, 14),
        },
        tokens=tokens,
        values={"position_ids": [[[cached]], [list(range(9, 14))] * 2]},
    )


SENTENCE = Recipe({"sequence_length": (128, 23)}, tokens=30522)
IMAGE = Recipe({"num_channels": (3, 3), "height": (224, 224), "width": (224, 224)})

RECIPES = {
    "minilm": SENTENCE,
    "piper": Recipe(
        {"phonemes": (41, 23)},
        tokens=130,
        values={"input_lengths": [[41], [23, 17]], "scales": [[0.667, 1, 0.8]] * 2},
    ),
    "kokoro": Recipe({"sequence_length": (12, 19)}, tokens=178, scale=0.1, values={"speed": [[1], [1.2]]}),
    "vit": IMAGE,
    "resnet50": Recipe(IMAGE.sizes | {"height": (224, 160), "width": (224, 192)}),
    "whisper_encoder": Recipe(scale=0.5),
    "whisper_decoder": Recipe(
        {"decoder_sequence_length": (16, 5), "encoder_sequence_length": (1500, 1500)}, tokens=50257
    ),
    "distilgpt2": decoder_step(cached=127, tokens=50257),
    "smollm2": decoder_step(cached=512, tokens=49152),
    "marco": SENTENCE,
    "efficientnet": Recipe(scale=64, offset=128),
    "segformer": Recipe(),
    "repvgg": Recipe(),
}


def required_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    defaults = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in defaults]


def recipe_for(path: Path, model: onnx.ModelProto) -> Recipe:
    if path.parent == FOLDER:
        return RECIPES[path.stem]
    for entry in model.metadata_props:
        if entry.key == "bench_dims":
            listed: list[Sizes] = json.loads(entry.value)
            return Recipe({axis: (size, listed[-1].get(axis, size)) for axis, size in listed[0].items()})
    return Recipe()


def draw(value: onnx.ValueInfoProto, recipe: Recipe, which: int, random: np.random.Generator) -> np.ndarray:
    if value.name in recipe.values:
        return np.array(recipe.values[value.name][which])
    tensor = value.type.tensor_type
    shape = [
        dim.dim_value or recipe.sizes.get(dim.dim_param or f"{value.name}.{axis}", (1, 2))[which]
        for axis, dim in enumerate(tensor.shape.dim)
    ]
    if "mask" in value.name:
        mask = np.ones(shape)
        if len(shape) > 1:
            mask[1:, ..., shape[-1] // 2 + 1 :] = 0  # Every sequence but the first is padded.
        return mask
    kind = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).kind
    if kind == "f":
        return random.normal(recipe.offset, recipe.scale, shape)
    return random.integers(2 if kind == "b" or "type" in value.name else recipe.tokens, size=shape)


def feeds_for(path: Path, model: onnx.ModelProto) -> list[Feed]:
    recipe, random = recipe_for(path, model), np.random.default_rng(0)
    return [
        {
            value.name: draw(value, recipe, which, random).astype(
                onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
            )
            for value in required_inputs(model.graph)
        }
        for which in range(2)
    ]
