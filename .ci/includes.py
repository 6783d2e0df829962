"""Checks the checkout's includes against the order of its folders and its public headers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each includes only from itself and those before it. No folder includes a front but tests/.
ROOMS = ("core", "runtime", "kernels", "io", "partition", "history", "engine", "models", "cli")
FRONTS = ("bench", "examples", "python")
WITHOUT_TORCH = ("core", "io", "partition")
# Written as a user would write them.
ON_PUBLIC_API = ("models", "examples")
SUFFIXES = (".h", ".cpp", ".cu", ".cuh")

INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]')
PUBLIC_LIST = re.compile(r"hindsight_public_headers\(([^)]*)\)")


def public_headers(root: Path) -> set[str]:
    return {
        f"{build_file.parent.name}/{header}"
        for build_file in root.glob("*/CMakeLists.txt")
        for listed in PUBLIC_LIST.findall(build_file.read_text(encoding="utf-8"))
        for header in listed.split()
    }


def fault(file: str, included: str, public: set[str]) -> str | None:
    """What is wrong with one include, if anything."""
    folder = file.partition("/")[0]
    library, _, header = included.partition("/")
    if ".." in included.split("/"):
        return "write it as <hindsight/FOLDER/...>"
    if library in ("ATen", "c10", "torch") and folder in WITHOUT_TORCH:
        return f"{folder}/ is free of LibTorch"
    if library != "hindsight":
        return None
    target = header.partition("/")[0]
    before = ROOMS[: ROOMS.index(folder)] if folder in ROOMS else ROOMS
    if target != folder and target not in before:
        return f"{folder}/ may not include from {target}/"
    if header not in public and (file in public or folder in ON_PUBLIC_API):
        return "that header is private, and this file may use only public ones"
    return None


def findings(root: Path) -> Iterator[str]:
    public = public_headers(root)
    for folder in (*ROOMS, *FRONTS):
        for path in sorted((root / folder).rglob("*")):
            if path.suffix not in SUFFIXES:
                continue
            file = path.relative_to(root).as_posix()
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
                if (found := INCLUDE.match(line)) and (why := fault(file, found[1], public)):
                    yield f"{file}:{number}: includes {found[1]}: {why}"


def main() -> int:
    found = list(findings(Path(__file__).resolve().parent.parent))
    for finding in found:
        print(finding)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
