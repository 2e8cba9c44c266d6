import json
import subprocess
from pathlib import Path


def test_a_program_finds_the_installed_package(root):
    prefix = Path("prefix").resolve()
    subprocess.run(["cmake", "--install", root / "build", "--prefix", prefix], check=True)
    subprocess.run(["cmake", "-S", "examples/library", "-B", "user", f"-DCMAKE_PREFIX_PATH={prefix}"], check=True)
    subprocess.run(["cmake", "--build", "user"], check=True)
    report = json.loads(subprocess.check_output(["user/shrink", "examples/channels-last.json", "small.onnx"]))
    assert report["operators"]["after"]["Transpose"] == 1
    subprocess.run([prefix / "bin/untwist", "verify", "examples/channels-last.json", "small.onnx"], check=True)
