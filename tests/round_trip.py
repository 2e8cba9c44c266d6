"""Checks that each model goes from ONNX to JSON and back as an equal message, with tensors compared by value."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
import onnx.parser
from onnx import TensorProto, numpy_helper

VALUE_FIELDS = ("float_data", "double_data", "int32_data", "int64_data", "uint64_data", "raw_data")


def tensors_in(message: Any) -> Iterator[TensorProto]:
    if isinstance(message, TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from tensors_in(child)


def load_by_value(path: Path) -> onnx.ModelProto:
    """The model at `path`, with each tensor's values stored in one way."""
    model = onnx.load(path, format="protobuf", load_external_data=False)
    for tensor in tensors_in(model):
        if tensor.data_type != TensorProto.STRING and tensor.data_type in TensorProto.DataType.values():
            raw = numpy_helper.from_array(numpy_helper.to_array(tensor, str(path.parent))).raw_data
            for field in VALUE_FIELDS:
                tensor.ClearField(field)  # type: ignore[arg-type]
            tensor.raw_data = raw
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    return model


def first_difference(before: Any, after: Any, place: str) -> str:
    """The path of the first field in which two unequal messages differ."""
    old, new = ({field.name: value for field, value in message.ListFields()} for message in (before, after))
    for name in sorted(old.keys() | new.keys()):
        a, b = old.get(name), new.get(name)
        if a == b:
            continue
        if a is None or b is None or before.DESCRIPTOR.fields_by_name[name].message_type is None:
            return f"{place}.{name}"
        if hasattr(a, "ListFields"):
            return first_difference(a, b, f"{place}.{name}")
        for index, (x, y) in enumerate(zip(a, b, strict=False)):
            if x != y:
                return first_difference(x, y, f"{place}.{name}[{index}]")
        return f"the length of {place}.{name}"
    return f"the unknown fields of {place}"


def check(untwist: str, source: Path, scratch: Path) -> str | None:
    """What went wrong with the model at `source`, if anything."""
    if source.suffix == ".onnxtxt":
        onnx.save(onnx.parser.parse_model(source.read_text(encoding="utf-8")), scratch / "source.onnx")
        source = scratch / "source.onnx"
    middle, result = scratch / "middle.json", scratch / "result.onnx"
    for start, end in ((source, middle), (middle, result)):
        command = [untwist, "convert", str(start), "-o", str(end)]
        run = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if run.returncode != 0:
            return f"exit {run.returncode}: {run.stderr.strip()}"
    before, after = load_by_value(source), load_by_value(result)
    # Bytes, because a NaN equals nothing.
    if before.SerializeToString(deterministic=True) == after.SerializeToString(deterministic=True):
        return None
    return f"the models differ in {first_difference(before, after, 'model')}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="searched for .onnx and .onnxtxt files, at any depth")
    parser.add_argument("--untwist", default="build/untwist", metavar="PATH", help="the program (default: %(default)s)")
    arguments = parser.parse_args()
    sources: list[Path] = []
    for folder in arguments.folders:
        found = sorted(path for path in folder.rglob("*") if path.suffix in (".onnx", ".onnxtxt"))
        if not found:
            parser.error(f"{folder} holds no .onnx or .onnxtxt file")
        sources += found
    failed = 0
    for source in sources:
        with tempfile.TemporaryDirectory() as scratch:
            problem = check(arguments.untwist, source, Path(scratch))
        if problem is not None:
            failed += 1
            print(f"FAIL {source}: {problem}", flush=True)
    print(f"{len(sources) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
