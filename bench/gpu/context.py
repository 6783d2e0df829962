"""What the steps share: the build, the graphs, and training runs that several of them read."""

import json
import shutil
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .build import Build
from .report import Json, Row
from .shell import Shell, StepError, as_arguments, say

Flags = Mapping[str, object]
# A row's name, and what makes the row of that name. Tasks fail one by one.
Task = tuple[str, Callable[[str], Row]]


@dataclass(frozen=True)
class Workload:
    name: str
    generator: str
    shape: Flags  # Of `hindsight generate`.
    flags: Flags  # Of `hindsight train`, and of the peer.


def cluster(graphs: int, batch_size: int) -> Workload:
    """As recipes/cluster-gin.toml: long rows, and hardly any halo."""
    model = {"model": "gin", "layers": 4, "hidden": 128, "lr": 0.001}
    batches = {"parts": graphs, "batch-size": batch_size}
    return Workload("CLUSTER GIN", "cluster", {"graphs": graphs}, model | batches)


def social(nodes: int, parts: int, batch_size: int) -> Workload:
    """Short, heavy-tailed rows, and a halo larger than its batch."""
    model = {"model": "sage", "layers": 3, "hidden": 256, "lr": 0.005}
    batches = {"parts": parts, "batch-size": batch_size}
    return Workload("SBM GraphSAGE", "sbm", {"nodes": nodes}, model | batches)


@dataclass(frozen=True)
class Run:
    epochs: list[Json]
    summary: Json

    @staticmethod
    def parse(output: str) -> "Run":
        *epochs, summary = map(json.loads, output.splitlines())
        return Run(epochs, summary)

    @property
    def seconds(self) -> float:
        """The median epoch, but for the first, which loads kernels and fills the allocators."""
        return statistics.median(float(epoch["train_seconds"]) for epoch in self.epochs[1:])


@dataclass
class Context:
    shell: Shell
    build: Build
    work: Path
    python: str  # The peer's.
    libraries: Path | None
    rehearsal: bool
    quick: bool
    runs: dict[tuple[str, ...], Run | StepError] = field(default_factory=dict)

    @property
    def device(self) -> str:
        return "cpu" if self.rehearsal else "cuda"

    def sized(self, *, full: int, quick: int, rehearsal: int) -> int:
        return rehearsal if self.rehearsal else quick if self.quick else full

    def install(self, name: str, *packages: str) -> Path:
        """A virtual environment in the work folder, for what this machine lacks."""
        if self.libraries:
            raise StepError(f"this machine lacks {name}, and offline nothing is installed")
        folder = self.work / "installed"
        say(f"installing {name} into {folder}")
        self.shell.output([self.python, "-m", "venv", folder])
        self.shell.output([folder / "bin" / "python", "-m", "pip", "install", *packages])
        return folder

    def data(self, workload: Workload) -> Path:
        """The workload's graph, which is generated if it is missing."""
        folder = self.work / "-".join(map(str, [workload.generator, *workload.shape.values()]))
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            generate = [self.build.program("hindsight"), "generate", workload.generator]
            self.shell.output([*generate, *as_arguments({**workload.shape, "out": partial})])
            partial.rename(folder)
        return folder

    def train(self, workload: Workload, flags: Flags) -> Run:
        """Runs `hindsight train`, unless it has been run so already."""
        flags = {"device": self.device, "history": "ram", **workload.flags, **flags}
        if flags["model"] == "gin":  # As the recipe's and the peer's.
            flags = {"batch-statistics": True, **flags}
        arguments = ("train", str(self.data(workload)), "--json", *as_arguments(flags))
        if arguments not in self.runs:
            command = [self.build.program("hindsight"), *arguments]
            try:
                output = self.shell.output(command, {"HINDSIGHT_CACHE": str(self.work / "cache")})
                self.runs[arguments] = Run.parse(output)
            except StepError as error:
                self.runs[arguments] = error
        run = self.runs[arguments]
        if isinstance(run, StepError):
            raise run
        return run
