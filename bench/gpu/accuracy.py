"""The step that trains at full size, to scores that the CPU reaches."""

import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from . import machine
from .context import FEW_THREADS, Context, Run, Task
from .report import Row, check, measurement
from .shell import ROOT, as_arguments

CLUSTER_ACCURACY = 0.55
CLUSTER_EPOCHS = 12
CORA_ACCURACY = 0.813
CORA_SEEDS = 10


def score(context: Context, name: str, result: str, value: float, least: float) -> Row:
    """Only full sizes can be held to the score."""
    if context.rehearsal or context.quick:
        return measurement(name, result, score=value)
    return check(name, result, f"at least {least:.1%}", value >= least, score=value)


def train_benchmark(context: Context, program: str, graphs: int, epochs: int) -> Run:
    flags = as_arguments({"graphs": graphs, "epochs": epochs, "device": context.device})
    return context.run([context.build.program(program), "--json", *flags])


def cluster_accuracy(context: Context, name: str) -> Row:
    graphs = context.sized(full=10_000, quick=1000, rehearsal=20)
    epochs = context.sized(full=CLUSTER_EPOCHS, quick=CLUSTER_EPOCHS, rehearsal=2)
    best = max(
        train_benchmark(context, "bench_cluster", graphs, epochs).epochs,
        key=lambda epoch: epoch["val"],
    )
    result = f"{best['val']:.2%} in epoch {best['epoch']} of {epochs}, on {graphs} graphs"
    return score(context, name, result, best["val"], CLUSTER_ACCURACY)


def cora_accuracy(context: Context, name: str) -> Row:
    def test_score(seed: int) -> float:
        flags = {"recipe": ROOT / "recipes" / "cora-gcn.toml", "seed": seed, **FEW_THREADS}
        command = context.train_command(context.cora, flags)
        return float(context.run(command).summary["test"])

    seeds = context.sized(full=CORA_SEEDS, quick=2, rehearsal=2)
    with ThreadPoolExecutor(machine.side_by_side()) as pool:
        scores = list(pool.map(test_score, range(seeds)))
    mean = statistics.mean(scores)
    result = f"{mean:.2%} ± {statistics.stdev(scores):.2%} over {seeds} seeds"
    return score(context, name, result, mean, CORA_ACCURACY)


def accuracy(context: Context) -> Iterator[Task]:
    yield "bench_cluster: best validation accuracy", partial(cluster_accuracy, context)
    yield "cora-gcn: mean test accuracy", partial(cora_accuracy, context)
