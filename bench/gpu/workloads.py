"""The workloads that are timed: their sizes and settings, and the step that makes their graphs."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from .context import FEW_THREADS, Context, Flags, Run, Task, Workload, cluster, products, social
from .report import Row, measurement

# The peers do neither, so no default may turn them on.
PLAIN: Flags = {"average-weights": False, "gradient-histories": False}
# The peers prepare all batches in advance. Naming the partitioner gives one cut on every device.
FIXED_BATCHES: Flags = {"method": "gas", "partitioner": "metis", "batching": "fixed"}
# The peer draws for each node by itself, and so reaches more nodes than our default would.
INDEPENDENT_SAMPLES: Flags = {"method": "neighbor", "sampler": "independent"}


def cluster_workload(context: Context, tenths: int = 10) -> Workload:
    graphs = context.sized(full=1000, quick=256, rehearsal=8) * tenths
    return cluster(graphs, context.sized(full=256, quick=256, rehearsal=4))


def social_workload(context: Context, times: int = 1) -> Workload:
    nodes = context.sized(full=170_000, quick=42_500, rehearsal=1000)
    parts = context.sized(full=80, quick=20, rehearsal=20)
    return social(nodes * times, parts * times, context.sized(full=10, quick=5, rehearsal=5))


def products_workload(context: Context) -> Workload:
    nodes = context.sized(full=2_400_000, quick=240_000, rehearsal=2000)
    return products(nodes, context.sized(full=1024, quick=1024, rehearsal=32))


def workloads(context: Context) -> list[Workload]:
    """Those that train on clusters."""
    return [cluster_workload(context), social_workload(context)]


def precisions(context: Context) -> list[str]:
    """The CPU refuses the narrow ones."""
    return ["fp32"] if context.rehearsal else ["fp32", "tf32", "bf16"]


def by_precision(
    context: Context, workload: Workload, title: str, make: Callable[..., Row], *more: object
) -> Iterator[Task]:
    """Each row is `make(context, workload, *more, precision, name)`."""
    for precision in precisions(context):
        name = f"{workload.name}, {precision}: {title}"
        yield name, partial(make, context, workload, *more, precision)


def epochs(context: Context, workload: Workload) -> int:
    """Short epochs need more for a steady median."""
    full = 6 if workload.sampled else 8 if workload.generator == "cluster" else 24
    return context.sized(full=full, quick=4, rehearsal=3)


def settings(workload: Workload) -> Flags:
    method = INDEPENDENT_SAMPLES if workload.sampled else FIXED_BATCHES
    return {**PLAIN, **method, "precision": "fp32"}


def timed(context: Context, workload: Workload, flags: Flags) -> Run:
    length = {"epochs": epochs(context, workload), "eval-every": 0}
    return context.train(workload, {**settings(workload), **length, **flags})


def clusters(context: Context, workload: Workload) -> Path:
    """A checkpoint that holds the clusters of our runs, from one short step on the CPU.

    That step also leaves the partition in the cache, where our runs find it.
    """
    folder = context.work / f"clusters-{workload.graph_name}-{workload.flags['parts']}"
    with context.locks[folder]:
        if not folder.exists():
            draft = context.new_path(folder.name)
            brief = {"device": "cpu", "epochs": 1, "max-steps": 1, "eval-every": 0, "hidden": 8}
            context.train(workload, {**settings(workload), **brief, **FEW_THREADS, "out": draft})
            draft.rename(folder)
    return folder / "checkpoint"


def prepare(context: Context, workload: Workload, name: str) -> Row:
    start = time.monotonic()
    context.data(workload)
    if not workload.sampled:
        clusters(context, workload)
    seconds = time.monotonic() - start
    return measurement(name, f"ready after {seconds:.0f} s", seconds=seconds)


def graphs(context: Context) -> Iterator[Task]:
    """Any step makes what it lacks, but one at a time and out of its own time."""
    scaled = [cluster_workload(context, tenths=1), social_workload(context, times=10)]
    for workload in (*workloads(context), products_workload(context), *scaled):
        yield f"the graph {workload.graph_name}", partial(prepare, context, workload)
