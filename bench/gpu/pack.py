"""Builds gpu-check's programs against a PyTorch wheel, and packs them for a machine that has it.

That machine needs no network and no compiler. There, unpack FILE and run gpu-bundle/gpu-check.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from .build import BUNDLE_RECORD, PROGRAMS, build_preset
from .shell import ROOT, StepError
from .torch_wheel import describe_torch

# What the check and its programs read, under the same names as in the checkout.
CHECKOUT_FILES = ["bench/gpu", "recipes", "tests/models/pyg_values.json"]
# Python has loaded the system's by the time that it imports our module, unless these come first.
RUN_TIMES = ["libstdc++.so.6", "libgcc_s.so.1"]
LAUNCHER = """#!/bin/sh
PYTHONPATH=$(dirname "$(readlink -f "$0")")/bench${PYTHONPATH:+:$PYTHONPATH}
export PYTHONPATH
exec python3 -B -m gpu "$@"
"""
LIMIT_BYTES = 48 << 20


def output_of(*command: object, **variables: str) -> str:
    words = [str(word) for word in command]
    return subprocess.check_output(words, env=os.environ | variables, text=True)


def copy_programs(build: Path, environment: Path, folder: Path) -> list[Path]:
    """Returns the programs and modules that it has copied."""
    (folder / "bin").mkdir()
    programs = [Path(shutil.copy(build / "bin" / name, folder / "bin")) for name in PROGRAMS]
    package = folder / "python" / "hindsight"
    shutil.copytree(ROOT / "python" / "hindsight", package)
    install = ["--install", build, "--component", "python", "--prefix", package.parent]
    output_of(environment / "bin" / "cmake", *install)
    (package / "bin" / "hindsight").unlink()
    (package / "bin" / "hindsight").symlink_to("../../../bin/hindsight")
    return [*programs, *package.rglob("*.so")]


def copy_libraries(binaries: list[Path], environment: Path, folder: Path) -> list[Path]:
    """Copies what the binaries load from our environment, but for what PyTorch brings."""
    wheel = describe_torch()["libraries"]
    theirs = {file.name for each in wheel for file in Path(each).iterdir()}
    search = os.pathsep.join([*wheel, str(environment / "lib")])
    listing = output_of("ldd", *binaries, LD_LIBRARY_PATH=search)
    copies = []
    for name, path in dict(re.findall(r"(\S+) => (/\S+)", listing)).items():
        if name in theirs or not Path(path).is_relative_to(environment):
            continue
        copy = folder / ("runtime" if name in RUN_TIMES else "lib") / name
        copy.parent.mkdir(exist_ok=True)
        copies.append(Path(shutil.copy(path, copy)))
    return copies


def fill(folder: Path, build: Path, environment: Path, cora: Path) -> None:
    binaries = copy_programs(build, environment, folder)
    for file in [*binaries, *copy_libraries(binaries, environment, folder)]:
        output_of(environment / "bin" / "x86_64-conda-linux-gnu-strip", "--strip-unneeded", file)
        libraries = "$ORIGIN/" + os.path.relpath(folder / "lib", file.parent)
        output_of(environment / "bin" / "patchelf", "--force-rpath", "--set-rpath", libraries, file)
    for name in CHECKOUT_FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    shutil.copytree(cora, folder / "cora")
    (folder / "gpu-check").write_text(LAUNCHER)
    (folder / "gpu-check").chmod(0o755)
    (folder / BUNDLE_RECORD).write_text(json.dumps({"torch": describe_torch()["torch"]}))


def download_cora(build: Path, folder: Path) -> Path:
    output_of(build / "bin" / "hindsight", "info", "cora", "--root", folder)
    return next(folder.rglob("ind.cora.x")).parent


def pack(archive: Path, environment: Path, cora: Path | None) -> int:
    """Returns the archive's size."""
    build = build_preset("bundle", "hindsight_python").folder
    archive.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=archive.parent) as scratch:
        folder, partial = Path(scratch, "gpu-bundle"), Path(scratch, "archive")
        folder.mkdir()
        fill(folder, build, environment, cora or download_cora(build, Path(scratch, "downloads")))
        with tarfile.open(partial, "w:xz") as tar:
            tar.add(folder, folder.name)
        size = partial.stat().st_size
        if size > LIMIT_BYTES:
            raise StepError(f"the bundle takes {size >> 20} MiB, over {LIMIT_BYTES >> 20}")
        partial.replace(archive)
    return size


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run gpu-bundle", description=__doc__)
    parser.add_argument("archive", type=Path, metavar="FILE", help="a name that ends in .tar.xz")
    parser.add_argument(
        "--cora",
        type=Path,
        metavar="DIR",
        help="its Planetoid files; by default they are downloaded",
    )
    parser.add_argument("--environment", type=Path, required=True, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if not flags.archive.name.endswith(".tar.xz"):
        parser.error(f"{flags.archive} must end in .tar.xz")
    if flags.cora and not flags.cora.is_dir():
        parser.error(f"--cora: {flags.cora} is not a folder")
    try:
        size = pack(flags.archive.resolve(), flags.environment, flags.cora)
    except (OSError, StepError, subprocess.CalledProcessError) as error:
        sys.exit(f"gpu-bundle: {error}")
    print(f"{flags.archive}: {size / 2**20:.1f} MiB; unpack it, and run gpu-bundle/gpu-check")


if __name__ == "__main__":
    main()
