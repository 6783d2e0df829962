"""Checks the includes against the order of the folders and their rooms, and the public headers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each includes only from itself and those before it. No folder includes a front but tests/.
FOLDERS = (
    *("core", "runtime", "kernels", "io", "partition", "history"),
    *("engine", "models", "sweep", "report", "cli"),
)
# The same within a folder. A header that the rooms share has a place of its own in the order. Any
# other loose file stands above all rooms: it may include them, and they may not include it.
ROOMS = {
    "io": (
        *("storage.h", "dataset.h", "table_options.h", "table.h", "load.h", "generators.h"),
        "stored/graph_source.h",
        *("disk", "files", "rows", "archive", "text", "arrow"),
        *("source", "labels", "generators", "arrays", "stored", "cache"),
        *("table", "layouts", "fetch", "loading"),
    ),
    "engine": (
        *("train_options.h", "train_result.h", "run_plan.h", "schema.h"),
        *("recipe", "checkpoint", "storage", "ranks", "graph", "embeddings", "tasks"),
        *("loading", "model", "probes", "plan", "prepare", "learn", "methods", "train", "predict"),
    ),
}
FRONTS = ("bench", "examples", "python")
WITHOUT_TORCH = ("core", "io", "partition", "sweep", "report")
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


def place(file: str) -> int | None:
    """Where a file stands in its folder's order of rooms; None if its room is not listed."""
    folder, _, within = file.partition("/")
    rooms = ROOMS.get(folder, ())
    for entry in (within, within.partition("/")[0]):
        if entry in rooms:
            return rooms.index(entry)
    return None if rooms and "/" in within else len(rooms)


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
    before = FOLDERS[: FOLDERS.index(folder)] if folder in FOLDERS else FOLDERS
    if target != folder and target not in before:
        return f"{folder}/ may not include from {target}/"
    if target == folder and (place(header) or 0) > (place(file) or 0):
        return f"that header comes later in the order of {folder}/'s rooms"
    if header not in public and (file in public or folder in ON_PUBLIC_API):
        return "that header is private, and this file may use only public ones"
    return None


def findings(root: Path) -> Iterator[str]:
    public = public_headers(root)
    for folder in (*FOLDERS, *FRONTS):
        for path in sorted((root / folder).rglob("*")):
            if path.suffix not in SUFFIXES:
                continue
            file = path.relative_to(root).as_posix()
            if place(file) is None:
                yield f"{file}: its room is missing from ROOMS in .ci/includes.py"
                continue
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
