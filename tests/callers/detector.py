"""Lets Ultralytics export a detector with untwist as its onnxslim, and onnx2tf convert it with untwist as its onnxsim.

The detector is built from its YAML, so nothing is downloaded. Each result must compute what PyTorch does.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import types
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
import untwist
from ai_edge_litert.interpreter import Interpreter

TOLERANCE = 1e-3


def detector(yaml: str, image: torch.Tensor) -> Any:
    from ultralytics import YOLO

    torch.manual_seed(0)
    yolo = YOLO(yaml)
    # With the statistics that it starts with, the signal dies out, and any graph with the same biases would pass.
    for module in yolo.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
    with torch.no_grad():
        yolo.model.train()(image)
    yolo.model.eval()
    return yolo


def export(yolo: Any, size: int) -> tuple[onnx.ModelProto, Path]:
    """The model that Ultralytics gave to `slim`, and the file that it wrote. It would hide a failure of `slim`."""
    given = []

    def slim(model: onnx.ModelProto) -> onnx.ModelProto | None:
        result = untwist.slim(model)
        given.append(model)
        return result

    sys.modules["onnxslim"] = stand_in = types.ModuleType("onnxslim")
    vars(stand_in).update(slim=slim, __version__=untwist.__version__)
    path = Path(yolo.export(format="onnx", imgsz=size, simplify=True, device="cpu"))
    if not given:
        sys.exit("untwist.slim failed, or was not called")
    return given[0], path


def run_onnx(model: onnx.ModelProto, image: np.ndarray) -> np.ndarray:
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"images": image})[0]


def run_converted(onnx2tf: str, model: onnx.ModelProto, folder: Path, image: np.ndarray) -> np.ndarray:
    """onnx2tf runs the command `onnxsim`, and would hide its failure too."""
    folder.mkdir()
    onnx.save(model, folder / "model.onnx")
    command = folder / "onnxsim"
    command.write_text('#!/bin/sh\n"$UNTWIST_PYTHON" -m untwist "$@" && touch simplified\n')
    command.chmod(0o755)
    path = f"{folder.resolve()}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "UNTWIST_PYTHON": sys.executable}
    subprocess.run([onnx2tf, "-i", "model.onnx", "-o", ".", "-v", "error"], cwd=folder, env=environment, check=True)
    if not (folder / "simplified").exists():
        sys.exit("untwist failed as onnxsim, or was not called")
    runner = Interpreter(str(folder / "model_float32.tflite"))
    runner.allocate_tensors()
    runner.set_tensor(runner.get_input_details()[0]["index"], np.ascontiguousarray(np.moveaxis(image, 1, -1)))
    runner.invoke()
    return runner.get_tensor(runner.get_output_details()[0]["index"])


def error_of(got: np.ndarray, want: np.ndarray) -> float:
    """Each row is measured against its own largest value, since boxes dwarf scores."""
    return float((np.abs(got - want).max(-1) / np.abs(want).max(-1)).max())


def check(onnx2tf: str, yaml: str, size: int) -> bool:
    images = torch.rand(4, 3, size, size, generator=torch.Generator().manual_seed(0))
    yolo = detector(yaml, images)
    with torch.no_grad():
        want, other = yolo.model(images[:2])[0].numpy()[:, None]
    if error_of(other, want) < 10 * TOLERANCE:
        sys.exit("the detector gives the same for any image, so a comparison would show nothing")
    image = images[:1].numpy()

    raw, path = export(yolo, size)
    simplified, ok = untwist.simplify(raw, check_n=1)
    rows = {"exported": raw, "slim": onnx.load(path), "simplify": simplified}
    errors = {name: [error_of(run_onnx(model, image), want)] for name, model in rows.items()}
    for name in ("slim", "simplify"):
        errors[name].append(error_of(run_converted(onnx2tf, rows[name], Path(name), image), want))
    print(f"\n{yaml:14} nodes, and the errors in ONNX Runtime and in LiteRT")
    for name, model in rows.items():
        print(f"{name:14}", len(model.graph.node), *(f"{error:.1e}" for error in errors[name]))
    return ok and all(error <= TOLERANCE for row in errors.values() for error in row)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("onnx2tf", help="that command, which needs an environment of its own with Python 3.12")
    parser.add_argument("--yaml", default="yolo11n.yaml", help="one of Ultralytics' detectors")
    parser.add_argument("--size", type=int, default=320)
    arguments = parser.parse_args()
    onnx2tf = shutil.which(arguments.onnx2tf) or parser.error(f"{arguments.onnx2tf} is no command")
    onnx2tf = os.path.abspath(onnx2tf)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        # Offline, Ultralytics sends no telemetry and fetches nothing.
        os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_CONFIG_DIR=folder)
        os.environ.update(ULTRALYTICS_SKIP_REQUIREMENTS_CHECKS="1")
        return 0 if check(onnx2tf, arguments.yaml, arguments.size) else 1


if __name__ == "__main__":
    sys.exit(main())
