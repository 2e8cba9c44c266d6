"""Write Keras's channels-last EfficientNetB0, with seeded weights, to the ONNX file named."""

import sys

import keras
import numpy as np
import tensorflow as tf
import tf2onnx

IMAGE = (224, 224, 3)


def build() -> keras.Model:
    keras.utils.set_random_seed(0)
    model = keras.applications.EfficientNetB0(weights=None, input_shape=IMAGE, classifier_activation=None)
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            # Without statistics that fit the weights, the activations fade and the output ignores the input.
            layer.momentum = 0.0
        elif isinstance(layer, keras.layers.Normalization):
            # As tensors, these would become inputs of the exported graph.
            layer.mean, layer.variance = np.array(layer.mean), np.array(layer.variance)
    model(np.random.default_rng(0).uniform(0, 255, (8, *IMAGE)).astype(np.float32), training=True)
    return model


def main() -> None:
    model = build()
    predict = tf.function(lambda image: {"logits": model(image, training=False)})
    signature = [tf.TensorSpec((None, *IMAGE), tf.float32, name="image")]
    tf2onnx.convert.from_function(predict, input_signature=signature, opset=17, output_path=sys.argv[1])


if __name__ == "__main__":
    main()
