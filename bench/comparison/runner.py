"""Makes the graphs, and runs either side's programs on the same cores."""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .report import Json

ROOT = Path(__file__).resolve().parents[2]
PEER = ROOT / "bench" / "peer"

Flags = Mapping[str, object]

# The peer is timed with an allocator that keeps its pages, as Hindsight's does. Its memory is also
# measured with one that returns them at once. PyTorch asks for huge pages in both.
FAST_PEER = {
    "THP_MEM_ALLOC_ENABLE": "1",
    "LD_PRELOAD": str(Path(sys.prefix) / "lib" / "libjemalloc.so.2"),
    "MALLOC_CONF": "thp:always,oversize_threshold:0,dirty_decay_ms:-1,muzzy_decay_ms:-1",
}
LEAN_PEER = {"THP_MEM_ALLOC_ENABLE": "1", "MALLOC_MMAP_THRESHOLD_": str(1 << 20)}


class RunError(Exception):
    """A program failed."""


@dataclass(frozen=True)
class Run:
    """A finished training process: its JSON lines, and its time from start to exit."""

    epochs: list[Json]
    summary: Json
    seconds: float

    def typical(self, key: str = "train_seconds") -> float:
        """From epochs 2 and 3, which both sides run. The first pays for touching new memory."""
        return statistics.median(float(epoch[key]) for epoch in self.epochs[1:3])


def say(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)


def as_arguments(flags: Flags) -> list[str]:
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in flags.items()]


def distinct_cores() -> list[int]:
    """The CPUs that this process may use, leaving out each core's second hardware thread."""
    first_of_core: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        first_of_core.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return list(first_of_core.values())


@dataclass(frozen=True)
class Runner:
    bin: Path
    work: Path
    cores: list[int]

    def graph(self, name: str, kind: str, flags: Flags) -> Path:
        """The folder `name` of the work folder, made if it is missing."""
        folder = self.work / name
        if not folder.exists():
            say(f"making the graph {name}")
            partial = self.work / f"{name}.partial"
            self.output(
                [sys.executable, PEER / "make_graph.py", kind, partial, *as_arguments(flags)]
            )
            partial.rename(folder)
        return folder

    def forget_partitions(self) -> None:
        shutil.rmtree(self.work / "cache", ignore_errors=True)

    def ours(self, data: Path, flags: Flags) -> Run:
        """With the peer's way of batching, and of normalising."""
        like_the_peers = {"batch-statistics": True} if flags.get("model") == "gin" else {}
        return self.as_given(data, {**flags, **like_the_peers, "batching": "regroup"})

    def as_given(self, data: Path, flags: Flags, stop_at: float | None = None) -> Run:
        """A run that reaches the validation score `stop_at` is ended there, and has no summary."""
        flags = {**flags, "threads": len(self.cores), "json": True}
        return self.train(
            [self.bin / "hindsight", "train", data, *as_arguments(flags)], {}, stop_at
        )

    def peer(self, script: str, data: Path, flags: Flags, environment: Mapping[str, str]) -> Run:
        return self.train([sys.executable, PEER / script, data, *as_arguments(flags)], environment)

    def train(
        self,
        command: Sequence[object],
        environment: Mapping[str, str],
        stop_at: float | None = None,
    ) -> Run:
        def is_last(line: str) -> bool:
            return stop_at is not None and json.loads(line).get("val", -1) >= stop_at

        start = time.perf_counter()
        lines = list(map(json.loads, self.output(command, environment, is_last).splitlines()))
        seconds = time.perf_counter() - start
        summary = {} if "epoch" in lines[-1] else lines.pop()
        return Run(lines, summary, seconds)

    def output(
        self,
        command: Sequence[object],
        environment: Mapping[str, str] = {},
        is_last: Callable[[str], bool] = lambda _: False,
    ) -> str:
        """Runs a command and gives its standard output. All that it prints goes to log.txt."""
        words = ["taskset", "--cpu-list", ",".join(map(str, self.cores)), *map(str, command)]
        variables = {
            "HINDSIGHT_CACHE": str(self.work / "cache"),
            "OMP_NUM_THREADS": str(len(self.cores)),
            "MKL_NUM_THREADS": str(len(self.cores)),
            **environment,
        }
        printed, stopped = "", False
        with tempfile.TemporaryFile("w+") as errors:
            with subprocess.Popen(
                words, env=os.environ | variables, stdout=subprocess.PIPE, stderr=errors, text=True
            ) as process:
                for line in process.stdout or ():
                    printed += line
                    if stopped := is_last(line):
                        process.terminate()
                        break
            errors.seek(0)
            complaints = errors.read()
        shown = shlex.join([*(f"{name}={value}" for name, value in variables.items()), *words])
        with (self.work / "log.txt").open("a") as log:
            log.write(f"$ {shown}\n{complaints}{printed}\n")
        if process.returncode != 0 and not stopped:
            last_words = complaints.strip().rpartition("\n")[2]
            raise RunError(
                f"status {process.returncode} ({last_words}); see {self.work / 'log.txt'}"
            )
        return printed
