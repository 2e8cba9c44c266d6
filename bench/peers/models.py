"""The default models: where each comes from, and the code that puts it on disk."""

import filecmp
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.common import BUILD, RESULTS

FOLDER = RESULTS / "models"
EXPORT = Path(__file__).parent / "export"


def python_of(exporter: str) -> Path:
    """The exporters pin old versions of what the peers need, so each has a virtual environment of its own."""
    home, wanted = BUILD / f"venv-{exporter}", EXPORT / f"{exporter}.txt"
    installed = home / "requirements.txt"
    if not installed.exists() or not filecmp.cmp(wanted, installed, shallow=False):
        print(f"Installing {exporter} in {home}", file=sys.stderr, flush=True)
        run(sys.executable, "-m", "venv", home)
        run(home / "bin/pip", "install", "-q", "--disable-pip-version-check", "-r", wanted)
        shutil.copy(wanted, installed)
    return home / "bin/python"


def run(*command: str | Path) -> None:
    subprocess.run(command, stdout=sys.stderr, check=True)


def download(repository: str, file: str, folder: Path) -> None:
    run(Path(sys.executable).with_name("hf"), "download", "--quiet", repository, file, "--local-dir", folder)


def export_torch(repository: str, task: str, folder: Path) -> None:
    run(python_of("optimum"), "-m", "optimum.exporters.onnx", "--model", repository, "--task", task, folder)


def export_seeded(name: str, folder: Path) -> None:
    run(python_of("optimum"), EXPORT / "vision.py", name, folder / "model.onnx")


def export_keras(folder: Path) -> None:
    run(python_of("tf2onnx"), EXPORT / "efficientnet.py", folder / "model.onnx")


@dataclass(frozen=True)
class Source:
    fill: Callable[[Path], None]  # Writes files into the folder that it is given.
    files: dict[str, str]  # By the model's name: which of those files it is.


def published(name: str, repository: str, file: str) -> Source:
    return Source(partial(download, repository, file), {name: file})


SOURCES = [
    published("minilm", "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    published("piper", "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
    published("kokoro", "onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
    Source(partial(export_torch, "google/vit-base-patch16-224", "image-classification"), {"vit": "model.onnx"}),
    Source(partial(export_torch, "microsoft/resnet-50", "image-classification"), {"resnet50": "model.onnx"}),
    Source(
        partial(export_torch, "openai/whisper-tiny", "automatic-speech-recognition"),
        {"whisper_encoder": "encoder_model.onnx", "whisper_decoder": "decoder_model.onnx"},
    ),
    Source(partial(export_torch, "distilbert/distilgpt2", "text-generation-with-past"), {"distilgpt2": "model.onnx"}),
    Source(partial(export_torch, "HuggingFaceTB/SmolLM2-135M", "text-generation-with-past"), {"smollm2": "model.onnx"}),
    Source(
        partial(export_torch, "cross-encoder/ms-marco-MiniLM-L6-v2", "text-classification"), {"marco": "model.onnx"}
    ),
    Source(export_keras, {"efficientnet": "model.onnx"}),
    Source(partial(export_seeded, "segformer"), {"segformer": "model.onnx"}),
    Source(partial(export_seeded, "repvgg"), {"repvgg": "model.onnx"}),
]

PATHS = [FOLDER / f"{name}.onnx" for source in SOURCES for name in source.files]


def fetch(model: Path) -> None:
    """Make the file `model`, one of PATHS, unless it exists. It appears whole or not at all."""
    if model.exists():
        return
    source = next(source for source in SOURCES if model.stem in source.files)
    FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
        source.fill(Path(scratch))
        for name, file in source.files.items():
            Path(scratch, file).replace(FOLDER / f"{name}.onnx")
