"""Copies the small libraries into a folder that `./run gpu-check --libraries` builds with offline.

The folder can be moved, to any x86-64 Linux that runs PyTorch's wheels.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

LIBRARIES = (
    "metis libhwy eigen cli11 tomlplusplus nlohmann_json fmt xxhash liburing gtest benchmark"
)
RUN_TIMES = (
    "libstdcxx libgcc"  # The libraries were built against newer ones than a system may have.
)
LIBRARY_FILES = ["include/*", "lib/lib*", "lib/cmake/*", "share/*.cmake"]
RUN_TIME_FILES = ["lib/libstdc++.so.6*", "lib/libgcc_s.so.1"]
# libzip loads bzip2 and OpenSSL's libcrypto. libcurl stays out: offline it has nothing to do.
ARCHIVE_LIBRARIES = "zlib libzlib libzip bzip2 openssl"
ARCHIVE_FILES = [
    "include/z*.h",
    "lib/libz.so*",
    "lib/libzip.so*",
    "lib/libbz2.so.*",
    "lib/libcrypto.so.*",
]
# For the peer, where the machine has torch and numpy alone. They suit any Python from 3.10 on.
PYTHON_PACKAGES = ["torch_geometric==2.7.0", "psutil==7.*", "tqdm==4.*", "pyparsing==3.*"]
LIMIT_BYTES = 50_000_000


def package_files(environment: Path, names: str, patterns: list[str]) -> Iterator[str]:
    for name in names.split():
        records = (environment / "conda-meta").glob(f"{name}-[0-9]*.json")
        [record] = (json.loads(file.read_text()) for file in records)
        yield from (file for file in record["files"] if any(fnmatch(file, p) for p in patterns))


def copy_libraries(environment: Path, folder: Path) -> None:
    strip = environment / "bin" / "x86_64-conda-linux-gnu-strip"
    for name in (
        *package_files(environment, LIBRARIES, LIBRARY_FILES),
        *package_files(environment, ARCHIVE_LIBRARIES, ARCHIVE_FILES),
        *package_files(environment, RUN_TIMES, RUN_TIME_FILES),
    ):
        copy = folder / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(environment / name, copy, follow_symlinks=False)
        if ".so" in copy.suffixes and not copy.is_symlink():
            subprocess.run([strip, "--strip-debug", copy], check=True)
        if copy.suffix == ".cmake" and str(environment) in copy.read_text():
            sys.exit(f"{name} names {environment}, so it cannot be moved")


def add_python_packages(folder: Path) -> None:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    options = ["--no-deps", "--no-compile", "--only-binary=:all:", f"--target={folder}"]
    if subprocess.run([*pip, *options, *PYTHON_PACKAGES], check=False).returncode != 0:
        print("going on without torch_geometric, which only the peer needs", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run gpu-libraries", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new folder")
    parser.add_argument("--environment", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        parser.error(f"{folder} already exists; name a new folder")

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            partial = Path(scratch, "libraries")
            copy_libraries(arguments.environment, partial)
            add_python_packages(partial / "python")
            size = sum(file.lstat().st_size for file in partial.rglob("*"))
            if size > LIMIT_BYTES:
                sys.exit(f"the libraries take {size / 1e6:.0f} MB, over {LIMIT_BYTES / 1e6:.0f}")
            partial.rename(folder)
    except OSError as error:
        parser.error(f"cannot make {folder}: {error}")
    print(f"{folder}: {size / 1e6:.0f} MB; use it with ./run gpu-check --libraries")


if __name__ == "__main__":
    main()
