"""Takes each kind of model into the core, and a ModelProto out of it."""

from __future__ import annotations

import contextlib
import copy
import json
import os
import sys
import tempfile
import warnings
from typing import TYPE_CHECKING, Any

from . import _core

if TYPE_CHECKING:
    from onnx import ModelProto

MOST_MESSAGE_BYTES = 2**31 - 1


def warn(*messages: str) -> None:
    """Issues each as a UserWarning, at the line that called this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, stacklevel=level)


def is_path(model: object) -> bool:
    return isinstance(model, os.PathLike) or (isinstance(model, str) and not model.lstrip().startswith("{"))


def encode_path(path: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded or encoded == b"-":
        raise _core.Error(f"{os.fspath(path)!r} is not the name of a model's file")
    return encoded


def load(model: Any) -> _core.Model:
    # Whoever has a ModelProto has imported onnx, which the others need not wait for.
    if "onnx" in sys.modules and isinstance(model, sys.modules["onnx"].ModelProto):
        return from_message(model)
    if is_path(model):
        loaded, messages = _core.Model.read(encode_path(model))
    elif isinstance(model, str):
        loaded, messages = _core.Model.from_json(model.encode())
    elif isinstance(model, dict):
        loaded, messages = _core.Model.from_json(json.dumps(model, allow_nan=False).encode())
    else:
        raise TypeError(f"a model is a ModelProto, a path or a JSON graph, not {type(model).__name__}")
    warn(*messages)
    return loaded


def save(model: _core.Model, path: str | os.PathLike[str], with_data_file: bool = False) -> None:
    model.write(encode_path(path), with_data_file)


def from_message(message: ModelProto) -> _core.Model:
    import onnx
    from google.protobuf.message import EncodeError

    with contextlib.suppress(EncodeError, ValueError):
        if len(serialized := message.SerializeToString()) <= MOST_MESSAGE_BYTES:
            return _core.Model.from_onnx(serialized)
        del serialized
    # It is too large for one message. The core maps the files, so it outlives their names.
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.onnx")
        onnx.save(copy.deepcopy(message), path, save_as_external_data=True, convert_attribute=True)
        return load(path)


def to_message(model: _core.Model) -> ModelProto:
    """The message holds its weights, even above 2 GiB, as one from `onnx.load` does."""
    import onnx

    with contextlib.suppress(_core.Error):
        return onnx.ModelProto.FromString(model.to_onnx())
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.onnx")
        save(model, path)
        return onnx.load(path)
