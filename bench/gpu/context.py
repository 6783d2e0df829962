"""What the steps share: the build, the graphs, and training runs that several of them read."""

import json
import shutil
import statistics
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .build import Build
from .report import Json, Row
from .shell import Finished, Shell, StepError, as_arguments, say
from .split import keep_training_nodes

Flags = Mapping[str, object]
# A row's name, and what makes the row of that name. Tasks fail one by one.
Task = tuple[str, Callable[[str], Row]]
# For runs that share the machine with others. Their times are not read.
FEW_THREADS: Flags = {"threads": 2}
# The values of --gpu-aggregation.
AGGREGATIONS = ["own", "cusparse", "deterministic"]


@dataclass(frozen=True)
class Workload:
    name: str
    generator: str
    shape: Flags  # Of `hindsight generate`.
    flags: Flags  # Of `hindsight train`, and of the peer.
    trained: int | None = None  # Fewer training nodes than the generator gives.

    @property
    def sampled(self) -> bool:
        return "fanout" in self.flags

    @property
    def graph_name(self) -> str:
        words = [self.generator, *self.shape.values(), self.trained]
        return "-".join(str(word) for word in words if word)


def cluster(graphs: int, batch_size: int) -> Workload:
    """As recipes/cluster-gin.toml: long rows, and hardly any halo."""
    model = {"model": "gin", "layers": 4, "hidden": 128, "lr": 0.001, "batch-statistics": True}
    batches = {"parts": graphs, "batch-size": batch_size}
    return Workload("CLUSTER GIN", "cluster", {"graphs": graphs}, model | batches)


def social(nodes: int, parts: int, batch_size: int) -> Workload:
    """Short, heavy-tailed rows, and a halo larger than its batch."""
    model = {"model": "sage", "layers": 3, "hidden": 256, "lr": 0.005}
    batches = {"parts": parts, "batch-size": batch_size}
    return Workload("SBM GraphSAGE", "sbm", {"nodes": nodes}, model | batches)


def products(nodes: int, batch_size: int) -> Workload:
    """Shaped like ogbn-products, of whose nodes 8% are for training."""
    shape = {"nodes": nodes, "degree": 50, "features": 100, "classes": 47}
    model = {"model": "sage", "layers": 3, "hidden": 256, "lr": 0.003}
    batches = {"fanout": 10, "batch-size": batch_size}
    return Workload("products GraphSAGE", "sbm", shape, model | batches, nodes * 8 // 100)


@dataclass(frozen=True)
class Run:
    epochs: list[Json]
    summary: Json

    @staticmethod
    def parse(output: str) -> "Run":
        *epochs, summary = map(json.loads, output.splitlines())
        return Run(epochs, summary)

    def median(self, key: str) -> float:
        """Of all epochs but the first, which loads kernels and fills the allocators."""
        return statistics.median(float(epoch[key]) for epoch in self.epochs[1:])

    @property
    def seconds(self) -> float:
        return self.median("train_seconds")

    @property
    def loss(self) -> float:
        return float(self.epochs[-1]["loss"])


@dataclass
class Context:
    shell: Shell
    build: Build
    work: Path
    python: str  # It runs the peer and the Python package.
    libraries: Path | None
    cora: str
    rehearsal: bool
    quick: bool
    runs: dict[tuple[str, ...], Run] = field(default_factory=dict)
    peer_outputs: dict[tuple[str, ...], Finished] = field(default_factory=dict)
    # Tasks that run side by side make each graph and each run only once.
    locks: dict[Hashable, threading.Lock] = field(
        default_factory=lambda: defaultdict(threading.Lock)
    )

    @property
    def device(self) -> str:
        return "cpu" if self.rehearsal else "cuda"

    def place(self, history: str) -> str:
        """The CPU has nothing to pin."""
        return "ram" if self.rehearsal and history == "pinned" else history

    def placement(self, history: str) -> Flags:
        """The graph and its features go where the histories go. The CPU has only one place."""
        graph = {} if self.rehearsal else {"graph-on-device": history == "device"}
        return {"history": self.place(history), **graph}

    def sized(self, *, full: int, quick: int, rehearsal: int) -> int:
        return rehearsal if self.rehearsal else quick if self.quick else full

    def install(self, name: str, *packages: str) -> Path:
        """A virtual environment in the work folder, for what this machine lacks."""
        if self.libraries or self.build.bundled:
            raise StepError(f"this machine lacks {name}, and offline nothing is installed")
        folder = self.work / "installed"
        with self.locks[folder]:
            say(f"installing {name} into {folder}")
            self.shell.output([self.python, "-m", "venv", folder])
            self.shell.output([folder / "bin" / "python", "-m", "pip", "install", *packages])
        return folder

    def new_path(self, name: str) -> Path:
        """A place in the work folder, cleared of what an earlier check left there."""
        path = self.work / "runs" / name
        shutil.rmtree(path, ignore_errors=True)
        path.parent.mkdir(exist_ok=True)
        return path

    def data(self, workload: Workload) -> Path:
        """The workload's graph, which is generated if it is missing."""
        folder = self.work / workload.graph_name
        with self.locks[folder]:
            if not folder.exists():
                partial = self.new_path(folder.name)
                generate = [self.build.program("hindsight"), "generate", workload.generator]
                self.shell.output([*generate, *as_arguments({**workload.shape, "out": partial})])
                if workload.trained:
                    keep_training_nodes(partial, workload.trained)
                partial.rename(folder)
        return folder

    def train_command(self, data: object, flags: Flags) -> tuple[str, ...]:
        program, flags = self.build.program("hindsight"), {"device": self.device, **flags}
        return str(program), "train", str(data), "--json", *as_arguments(flags)

    def run(self, command: Sequence[object], variables: Mapping[str, str] | None = None) -> Run:
        """Runs a command that prints as `train --json` does, unless it has been run already."""
        words = tuple(map(str, command))
        with self.locks[words]:
            if words not in self.runs:
                self.runs[words] = Run.parse(self.shell.output(words, variables))
            return self.runs[words]

    def train(self, workload: Workload, flags: Flags) -> Run:
        return self.run(self.train_command(self.data(workload), {**workload.flags, **flags}))
