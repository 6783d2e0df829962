"""Finds the check's programs in a bundle, or builds them: through ./run, or offline."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import machine
from .report import Json
from .shell import ROOT, Shell, StepError

TEST_PROGRAMS = ["kernels_tests", "history_tests", "engine_tests", "models_tests"]
PROGRAMS = ["hindsight", "bench_cluster", "bench_sbm", "bench_kernels", *TEST_PROGRAMS]
BUNDLE_RECORD = "bundle.json"  # It has the version of PyTorch that was built against.


@dataclass(frozen=True)
class Build:
    """A CMake build folder, or a bundle."""

    folder: Path

    @property
    def bundled(self) -> bool:
        return (self.folder / BUNDLE_RECORD).exists()

    def program(self, name: str) -> Path:
        return self.folder / "bin" / name

    def variable(self, name: str) -> str:
        """An entry of CMake's cache, or nothing."""
        cache = "" if self.bundled else (self.folder / "CMakeCache.txt").read_text()
        found = re.search(rf"^{name}:\w+=(.*)$", cache, re.MULTILINE)
        return found[1] if found else ""


def run_in_view(*command: object, **variables: str) -> None:
    """A build takes minutes, so its progress is shown as it comes."""
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=ROOT, env=os.environ | variables, stdout=sys.stderr)
    if done.returncode != 0:
        raise StepError(f"{Path(words[0]).name} ended with status {done.returncode}; see above")


def build_preset(preset: str, *more_targets: str) -> Build:
    run_in_view(ROOT / "run", "build", *PROGRAMS, *more_targets, HINDSIGHT_PRESET=preset)
    return Build(ROOT / "build" / preset)


def find_tool(name: str, fallback: str = "") -> str:
    found = shutil.which(name) or shutil.which(name, path=fallback)
    if not found:
        raise StepError(f"an offline build needs {name} on PATH")
    return found


def find_torch(shell: Shell, python: str) -> Json:
    try:
        found: Json = json.loads(shell.output([python, "-B", "-m", "gpu.torch_wheel"]))
    except StepError as error:
        raise StepError(f"--python must name a Python that has PyTorch: {error}") from error
    return found


def open_bundle(shell: Shell, python: str) -> Build:
    """From now on, the shell's programs load the libraries of `python`'s PyTorch."""
    built_for, found = json.loads((ROOT / BUNDLE_RECORD).read_text()), find_torch(shell, python)
    if found["torch"] != built_for["torch"]:
        raise StepError(
            f"the bundle is for PyTorch {built_for['torch']}, but {python} has {found['torch']}; "
            "change bench/gpu/requirements.txt and pack it again"
        )
    shell.prepend("LD_LIBRARY_PATH", ROOT / "runtime", *found["libraries"])
    shell.prepend("PYTHONPATH", ROOT / "python")
    return Build(ROOT)


def configure_offline(folder: Path, libraries: Path, libtorch: Path, architectures: str) -> None:
    settings = {
        "CMAKE_PREFIX_PATH": f"{libraries};{libtorch}",
        "CMAKE_CUDA_COMPILER": os.environ.get("CUDACXX")
        or find_tool("nvcc", "/usr/local/cuda/bin"),
        # The libraries may need a newer C++ run-time than the compiler's. Theirs is loaded instead.
        "CMAKE_BUILD_RPATH": str(libraries / "lib"),
        "CMAKE_EXE_LINKER_FLAGS": "-Wl,--allow-shlib-undefined,--disable-new-dtags",
        # A system's libcurl would bring a second libcrypto beside the folder's.
        "CMAKE_DISABLE_FIND_PACKAGE_CURL": "ON",
    }
    if architectures:
        settings["CMAKE_CUDA_ARCHITECTURES"] = architectures
    arguments = ["--preset=cuda", f"-B{folder}", *(f"-D{k}={v}" for k, v in settings.items())]
    if shutil.which("ninja"):
        arguments.append("-GNinja")
    stamp = folder / "CMakeFiles" / "gpu-check-settings"
    if not stamp.exists() or stamp.read_text() != str(arguments):
        run_in_view(find_tool("cmake"), "--fresh", *arguments)
        stamp.write_text(str(arguments))


def build_offline(
    folder: Path, libraries: Path, libtorch: Path, gpus: Sequence[machine.Gpu]
) -> Build:
    present = ";".join(sorted({gpu.capability.replace(".", "") + "-real" for gpu in gpus}))
    configure_offline(folder, libraries, libtorch, os.environ.get("CUDAARCHS", present))
    # A file that includes LibTorch takes the compiler up to 2 GiB.
    fitting = max(1, min(machine.cores(), machine.memory_gib("MemAvailable") // 2))
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or fitting
    run_in_view(find_tool("cmake"), "--build", folder, "--parallel", jobs, "--target", *PROGRAMS)
    return Build(folder)
