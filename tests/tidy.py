"""Runs clang-tidy on the files that changed since they last passed, and sees that each compiles on its own.

Most of a file's time goes to headers, so those that many files share are precompiled. A file gets only one that it
includes anyway, and so a missing #include still shows.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

COMPILER, TIDY = "clang++-22", "clang-tidy-22"
ROOTS = (Path(), Path("frontend/include"))
FEWEST_USERS = 5  # Fewer do not pay for a precompiled header.


@cache
def closure(file: Path) -> frozenset[Path]:
    """`file`, and all files of the project that it includes."""
    names = re.findall(r'^#include ["<](.+)[">]', file.read_text(), re.MULTILINE)
    included = [root / name for name in names for root in ROOTS if (root / name).is_file()]
    return frozenset({file}).union(*map(closure, included))


def is_linted_alone(file: Path) -> bool:
    """A header is the first thing that its source file includes. But no check sees the macros of a precompiled one."""
    return file.suffix == ".cc" or not file.with_suffix(".cc").exists() or "#define" in file.read_text()


def flags_of(build: Path) -> list[str]:
    """The folders and macros of all targets together, so that one precompiled header suits every file."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        for word in shlex.split(entry["command"].replace("-isystem ", "-isystem")):
            if word.startswith(("-I", "-isystem", "-D")) and word != "-DNDEBUG":
                flags[word.partition("=")[0]] = word
    return ["-std=c++20", *sorted(flags.values())]


def shared_headers(files: list[Path]) -> dict[Path, Path]:
    """The header to precompile for each file that gets one. A file's own header must get by without its others."""
    usable = {file: closure(own if (own := file.with_suffix(".h")).exists() else file) - {file} for file in files}
    chosen: dict[Path, Path] = {}
    for header in sorted(frozenset().union(*usable.values()), key=lambda header: (-len(closure(header)), header)):
        users = [file for file in files if file not in chosen and header in usable[file]]
        if len(users) >= FEWEST_USERS:
            chosen |= dict.fromkeys(users, header)
    return chosen


def passes(*command: str | Path) -> bool:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    if done.returncode:
        print(done.stdout or f"{command[0]} failed with {done.returncode}", flush=True)
    return done.returncode == 0


class Linter:
    def __init__(self, flags: list[str], stamps: Path, scratch: Path) -> None:
        self.flags, self.stamps, self.scratch = flags, stamps, scratch
        version = subprocess.check_output([TIDY, "--version"], text=True)
        self.setup = repr([version, flags, Path(".clang-tidy").read_text(), Path(__file__).read_text()])

    def stamp(self, file: Path) -> Path:
        """It exists if `file` has passed as it is now."""
        inputs = [self.setup, file, *((path, path.read_text()) for path in sorted(closure(file)))]
        return self.stamps / hashlib.sha256(repr(inputs).encode()).hexdigest()

    def precompiled(self, header: Path) -> Path:
        return self.scratch / f"{'-'.join(header.parts)}.pch"

    def precompile(self, header: Path) -> bool:
        source = self.precompiled(header).with_suffix("")
        source.write_text(f'#include "{header}"\n')
        options = ("-fpch-instantiate-templates", "-w", "-xc++-header", source, "-o", self.precompiled(header))
        return passes(COMPILER, *self.flags, *options)

    def lint(self, file: Path, header: Path | None) -> bool:
        stamp = self.stamp(file)
        options = ["-include-pch", str(self.precompiled(header))] if header else []
        if not passes(TIDY, "--quiet", file, "--", "-xc++", *self.flags, *options):
            return False
        stamp.touch()
        return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("files", type=Path, nargs="+", help="sources and headers, from the project's root")
    parser.add_argument("--system", action="append", default=[], metavar="DIR", help="another folder of headers")
    args = parser.parse_intermixed_args()

    stamps = args.build / "tidy"
    stamps.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        linter = Linter(flags_of(args.build) + [f"-isystem{path}" for path in args.system], stamps, Path(scratch))
        files = list(filter(is_linted_alone, args.files))
        changed = [file for file in files if not linter.stamp(file).exists()]
        print(f"clang-tidy: {len(changed)} of {len(files)} files have changed", flush=True)
        headers = shared_headers(changed)
        if not all(list(pool.map(linter.precompile, set(headers.values())))):
            return 1
        return 0 if all(list(pool.map(lambda file: linter.lint(file, headers.get(file)), changed))) else 1


if __name__ == "__main__":
    sys.exit(main())
