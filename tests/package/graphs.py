"""Small models, and ways to look at them."""

import numpy as np
import onnx.parser
import onnxruntime
from onnx import numpy_helper


def model_of(text, opset=17, **weights):
    """`text` is a graph without its name. Each weight is an array, or a shape to fill at random."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}, "com.microsoft": 1]> g {text}')
    random = np.random.default_rng(0)
    for name, weight in weights.items():
        array = weight if isinstance(weight, np.ndarray) else random.uniform(0.5, 1, weight).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def detector():
    """A backbone and two heads, of which one runs only at the declared size."""
    return model_of(
        """(float[batch, 3, 8, 8] images, float[batch, 1, 1] factor)
        => (float[?, ?, ?] boxes, float[?, ?, ?, ?] scores) {
          convolved = Conv<pads = [1, 1, 1, 1]>(images, w)
          normalized = BatchNormalization(convolved, scale, shift, mean, variance)
          features = Relu(normalized)
          rows = Reshape(features, sizes)
          boxes = Mul(rows, factor)
          scores = Sigmoid(features)
        }""",
        w=(4, 3, 3, 3),
        sizes=np.array([0, 4, 64]),
        **dict.fromkeys(["scale", "shift", "mean", "variance"], (4,)),
    )


def ops(model):
    return [node.op_type for node in model.graph.node]


def shapes(values):
    return {
        value.name: [dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim] for value in values
    }


def run(model, **feeds):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)


def detect(model, dtype=np.float32):
    images = np.random.default_rng(1).uniform(-1, 1, (1, 3, 8, 8))
    return run(model, images=images.astype(dtype), factor=np.full((1, 1, 1), 2, dtype))
