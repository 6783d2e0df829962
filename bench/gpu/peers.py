"""Runs PyG in each of several ways, and finds the quickest."""

import json
import signal
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product

from . import machine
from .context import Context, Flags, Workload
from .report import Json, milliseconds
from .shell import Finished, StepError, as_arguments
from .workloads import clusters, epochs, precisions

# Each way's name, and its flags for the peer.
Ways = Mapping[str, Flags]

EAGER: Ways = {"eager": {}}
COMPILED: Ways = {
    "compiled with cuSPARSE": {"compiled": True},
    "compiled with scatter": {"compiled": True, "sums": "scatter"},
}
SAMPLED: Ways = {"compiled": {"compiled": True}, **EAGER}
STREAMED: Ways = {
    name: {**flags, "streamed": True} for name, flags in {**COMPILED, **EAGER}.items()
}
TURN_SECONDS = 5  # What a step keeps for timing each of its peers.
COMPILER_THREADS = 4
CAPTURED = " in CUDA graphs"


@dataclass(frozen=True)
class Timings:
    """One precision's figures. A way that failed may have been the quickest, so it is named."""

    seconds: dict[str, float]
    failures: dict[str, str]
    details: Json  # A line that one of the ways printed, if any did.

    @staticmethod
    def parse(outputs: Mapping[str, Finished]) -> "Timings":
        seconds, failures, details = {}, {}, {}
        for way, done in outputs.items():
            lines = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
            for line in lines:
                seconds[way + (CAPTURED if line["captured"] else "")] = line["seconds"]
            if lines:
                details = lines[0]  # A later one has trained for more epochs than we have.
            if done.status == -signal.SIGALRM:
                failures[way] = "it was not warmed up in time; see --timeout"
            elif done.status != 0:
                failures[way + (CAPTURED if lines else "")] = done.last_words()
        return Timings(seconds, failures, details)

    def __str__(self) -> str:
        ranked = sorted(self.seconds, key=self.seconds.__getitem__)
        times = ", ".join(f"{milliseconds(self.seconds[way])} {way}" for way in ranked)
        parts = [f"{times} ({self.details['versions']})"] if times else []
        parts += [f"NOT TIMED {way}: {why}" for way, why in self.failures.items()]
        return "; ".join(parts)


def find_python(context: Context) -> tuple[object, dict[str, str]]:
    """A Python that has torch_geometric, and its variables. The machine's own comes first."""
    has_pyg = "import importlib.util as u; raise SystemExit(not u.find_spec('torch_geometric'))"
    if context.shell.run([context.python, "-c", has_pyg]).status == 0:
        return context.python, {}
    if context.libraries:
        spare = context.shell.search_path("PYTHONPATH", context.libraries / "python")
        return context.python, {"PYTHONPATH": spare}
    folder = context.install("PyTorch Geometric", "torch==2.11.0", "torch_geometric==2.7.0")
    return folder / "bin" / "python", {}


def peer_arguments(context: Context, workload: Workload, flags: Flags) -> tuple[str, ...]:
    """The peer reads our own clusters, and so has the batches that we have."""
    settings = {**workload.flags, "epochs": epochs(context, workload), "device": context.device}
    if settings.pop("parts", None):
        settings["clusters"] = clusters(context, workload)
    return str(context.data(workload)), *as_arguments({**settings, **flags})


def run_side_by_side(context: Context, runs: list[tuple[str, ...]]) -> None:
    """Compiling takes far longer than timing, so the peers take turns only for the latter."""
    python, variables = find_python(context)
    variables |= {
        "TORCHINDUCTOR_CACHE_DIR": str(context.work / "compiled"),
        "TORCHINDUCTOR_COMPILE_THREADS": str(min(COMPILER_THREADS, machine.side_by_side())),
    }

    def run(arguments: tuple[str, ...]) -> None:
        left = context.shell.deadline - time.monotonic()
        patience = max(1, int(left - TURN_SECONDS * len(runs)))
        turns = as_arguments({"turns": context.work / "turns.lock", "patience": patience})
        command = [python, "-B", "-m", "gpu.peer", *arguments, *turns]
        try:
            done = context.shell.run(command, variables)
        except StepError:  # The peers that have had their turn still count.
            done = Finished("the peer", -signal.SIGKILL, "", "", out_of_time=True)
        context.peer_outputs[arguments] = done

    with ThreadPoolExecutor(max(1, machine.cores() - 1)) as pool:
        list(pool.map(run, runs))


def time_peers(context: Context, workload: Workload, ways: Ways, precision: str) -> Timings:
    """The first call runs every precision."""
    runs = {
        (way, each): peer_arguments(context, workload, {**ways[way], "precision": each})
        for each, way in product(precisions(context), ways)
    }
    missing = [arguments for arguments in runs.values() if arguments not in context.peer_outputs]
    if missing:
        run_side_by_side(context, missing)
    return Timings.parse({way: context.peer_outputs[runs[way, precision]] for way in ways})


def measure_bus(context: Context, workload: Workload) -> Json:
    """The line that peer/bus.py prints."""
    flags = {key: workload.flags[key] for key in ("layers", "hidden", "batch-size")}
    flags |= {"clusters": clusters(context, workload), "device": context.device}
    arguments = ("gpu.peer.bus", str(context.data(workload)), *as_arguments(flags))
    if arguments not in context.peer_outputs:
        python, variables = find_python(context)
        command = [python, "-B", "-m", *arguments]
        context.peer_outputs[arguments] = context.shell.run(command, variables)
    done = context.peer_outputs[arguments]
    if done.status != 0:
        raise StepError(done.last_words())
    line: Json = json.loads(done.stdout.splitlines()[-1])
    return line
