"""Write a published architecture, with seeded weights, to an ONNX file: vision.py segformer|repvgg FILE."""

import sys

import timm
import torch
import transformers


class Logits(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.model(image).logits


def segformer() -> torch.nn.Module:
    """SegFormer-B0, for the 150 classes of ADE20K."""
    return Logits(transformers.SegformerForSemanticSegmentation(transformers.SegformerConfig(num_labels=150)))


def repvgg() -> torch.nn.Module:
    """RepVGG-A0 as it is trained, with three branches in a block."""
    return timm.create_model("repvgg_a0")


# By name: how to build it, and the height and width of its image.
MODELS = {"segformer": (segformer, 512), "repvgg": (repvgg, 224)}


def main() -> None:
    build, size = MODELS[sys.argv[1]]
    torch.manual_seed(0)
    model = build()
    images = torch.randn(2, 3, size, size)
    with torch.no_grad():
        for layer in model.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                # Without statistics that fit the weights, the activations fade and the output ignores the input.
                layer.momentum = 1.0
                layer.weight.uniform_(0.5, 1.5)
                layer.bias.normal_(0, 0.1)
        model.train()(images)
    torch.onnx.export(
        model.eval(),
        (images[:1],),
        sys.argv[2],
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": {0: "batch_size"}, "logits": {0: "batch_size"}},
        opset_version=18,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
