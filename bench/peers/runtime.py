"""Models in ONNX Runtime: the bytes that they move, their multiply-adds, and their latency."""

import json
import math
import random
import statistics
import time
from pathlib import Path
from typing import Any

import onnx
import onnxruntime

from bench.peers.inputs import Feed, feeds_for

RANDOM = {"Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"}
REORDERING = {"Transpose", "DepthToSpace", "SpaceToDepth"}
COPYING = REORDERING | {"Concat", "Expand", "Gather", "GatherElements", "GatherND", "Pad", "Slice", "Split", "Tile"}
PRODUCTS = {"Conv", "ConvInteger", "ConvTranspose", "Einsum", "Gemm", "MatMul", "MatMulInteger"}
FEWEST_ROUNDS = 7


def all_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    found = list(graph.node)
    for node in found:
        found.extend(inner for attribute in node.attribute for inner in attribute.g.node)
    return found


def load(path: str) -> onnx.ModelProto:
    """The model, with each node named by its place in `all_nodes`, and the same seed in every random operator."""
    model = onnx.load(path)
    for place, node in enumerate(all_nodes(model.graph)):
        node.name = f"#{place}"
        if node.op_type in RANDOM and all(attribute.name != "seed" for attribute in node.attribute):
            node.attribute.append(onnx.helper.make_attribute("seed", 1.0))
    return model


def start(model: onnx.ModelProto, *, optimized: bool, profile: Path | None = None) -> onnxruntime.InferenceSession:
    """A session on one thread, with all or none of the runtime's own optimizations."""
    options = onnxruntime.SessionOptions()
    levels = onnxruntime.GraphOptimizationLevel
    options.graph_optimization_level = levels.ORT_ENABLE_ALL if optimized else levels.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    if profile:
        options.enable_profiling, options.profile_file_prefix = True, str(profile)
        # The profile leaves out the shape of a weight that is packed.
        options.add_session_config_entry("session.disable_prepacking", "1")
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def keeps_order(transpose: onnx.NodeProto, result_shape: list[int]) -> bool:
    perm = transpose.attribute[0].ints if transpose.attribute else range(len(result_shape))[::-1]
    long_axes = [axis for axis, size in zip(perm, result_shape, strict=True) if size > 1]
    return long_axes == sorted(long_axes)


def multiply_adds(node: onnx.NodeProto, figures: dict[str, Any]) -> int:
    """Of one run of a product or a convolution, of which the profile has `figures`."""
    operands = [shape for typed in figures["input_type_shape"] for shape in typed.values()]
    results = math.prod(*figures["output_type_shape"][0].values())
    attributes = {attribute.name: attribute for attribute in node.attribute}
    if node.op_type == "Einsum":
        terms = attributes["equation"].s.decode().replace(" ", "").split("->")[0].split(",")
        sizes: dict[str, int] = {}
        for term, shape in zip(terms, operands, strict=True):
            hidden = "".join(map(str, range(len(shape) - len(term.replace("...", "")))))[::-1]
            for letter, size in zip(term.replace("...", hidden), shape, strict=True):
                sizes[letter] = max(size, sizes.get(letter, 0))
        return math.prod(sizes.values()) * (len(terms) - 1)
    if node.op_type.startswith("Conv"):
        return (math.prod(operands[0]) if node.op_type == "ConvTranspose" else results) * math.prod(operands[1][1:])
    return results * operands[0][-2 if "transA" in attributes and attributes["transA"].i else -1]


def work_of(model: onnx.ModelProto, profile: Path) -> dict[str, int]:
    """In the run that `profile` records: what the operators that compute nothing wrote, and the multiply-adds."""
    kernels = {f"{node.name}_kernel_time": node for node in all_nodes(model.graph)}
    work = dict.fromkeys(["transposed_bytes", "copied_bytes", "multiply_adds"], 0)
    for event in json.loads(profile.read_text()):
        node = kernels.get(event["name"])
        if node is None or not (written := int(event["args"]["output_size"])):
            continue
        if node.op_type == "Transpose" and keeps_order(node, *event["args"]["output_type_shape"][0].values()):
            continue
        work["transposed_bytes"] += written if node.op_type in REORDERING else 0
        work["copied_bytes"] += written if node.op_type in COPYING else 0
        work["multiply_adds"] += multiply_adds(node, event["args"]) if node.op_type in PRODUCTS else 0
    return work


def time_run(session: onnxruntime.InferenceSession, feed: Feed) -> float:
    begin = time.perf_counter()
    session.run(None, feed)
    return time.perf_counter() - begin


def latencies(original: str, others: dict[str, str], seconds: float) -> dict[str, dict[str, float]]:
    """Time `original`, as "input", and `others` in rounds of one run each, for about `seconds`.

    A ratio is to the input's run of the same round, so that a drift in the machine's speed cancels.
    """
    feed = feeds_for(Path(original), onnx.load(original, load_external_data=False))[0]
    sessions = {name: start(load(path), optimized=True) for name, path in ({"input": original} | others).items()}
    for session in sessions.values():
        session.run(None, feed)

    times: dict[str, list[float]] = {name: [] for name in sessions}
    order, end = random.Random(0), time.perf_counter() + seconds
    while len(times["input"]) < FEWEST_ROUNDS or time.perf_counter() < end:
        for name in order.sample(list(sessions), len(sessions)):
            times[name].append(time_run(sessions[name], feed))

    results = {}
    for name, own in times.items():
        low, ratio, high = statistics.quantiles(mine / base for mine, base in zip(own, times["input"], strict=True))
        results[name] = {"seconds": statistics.median(own), "ratio": ratio, "spread": (high - low) / 2}
        results[name]["rounds"] = len(own)
    return results
