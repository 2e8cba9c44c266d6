"""What the wheel declares and carries."""

import ast
import importlib.metadata
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import untwist

PACKAGE = Path(untwist.__file__).parent


@pytest.fixture
def wheel(root):
    (path,) = (root / "build/wheels").glob("*.whl")
    return path


def imports_in(node):
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.level == 0:
        yield node.module
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports_in(child)


def test_it_declares_what_it_imports():
    modules = {name.split(".")[0] for path in PACKAGE.glob("*.py") for name in imports_in(ast.parse(path.read_text()))}
    providers = importlib.metadata.packages_distributions()
    imported = {providers[name][0] for name in modules - sys.stdlib_module_names}
    assert imported == {re.match(r"[\w-]+", line)[0] for line in importlib.metadata.requires("untwist")}


def test_it_loads_its_own_protobuf_and_abseil():
    for library in [untwist._core.__file__, *PACKAGE.glob("lib/*")]:
        listing = subprocess.check_output(["ldd", library], text=True)
        assert all(str(PACKAGE) in line for line in listing.splitlines() if re.search("lib(proto|absl|onnx)", line))
    assert list(PACKAGE.glob("lib/libprotobuf*"))


def test_it_carries_the_licence_of_each_library(wheel):
    archive = zipfile.ZipFile(wheel)
    texts = {name: archive.read(name) for name in archive.namelist() if ".dist-info/licenses/" in name}
    bundled = {re.match("lib([a-z]+)", path.name)[1] for path in PACKAGE.glob("lib/*")}
    for library in bundled | {"cli11", "eigen", "nanobind", "nlohmann", "robin-map"}:
        assert any(library in Path(name).parent.name and b"Copyright" in texts[name] for name in texts), library
    assert any("absl" in name and b"TERMS AND CONDITIONS" in texts[name] for name in texts)


def test_auditwheel_gives_it_a_tag_and_need_add_nothing(wheel):
    subprocess.run(["auditwheel", "repair", "--wheel-dir", "repaired", wheel], check=True)
    (repaired,) = Path("repaired").glob("*manylinux*.whl")

    def libraries(path):
        return {name for name in zipfile.ZipFile(path).namelist() if ".so" in name}

    assert libraries(repaired) == libraries(wheel)
