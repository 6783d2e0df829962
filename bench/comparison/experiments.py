"""What is compared. Each experiment runs its sides in turn, and yields rows of the table."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TypeVar

from .report import Row, Side
from .runner import FAST_PEER, LEAN_PEER, ROOT, Flags, Run, Runner, as_arguments, say

Result = TypeVar("Result")

GIN: Flags = {"model": "gin", "layers": 4, "hidden": 128, "lr": 0.001}
SAGE: Flags = {"model": "sage", "layers": 3, "hidden": 256, "lr": 0.003}
# Each model's flags for both sides, and those that the peer has built in.
FAMILY: dict[str, tuple[Flags, Flags]] = {
    "GAT": ({"model": "gat", "layers": 3, "hidden": 256, "heads": 4}, {"attention-dropout": 0.5}),
    "GCNII": ({"model": "gcn2", "layers": 4, "hidden": 256}, {"alpha": 0.1, "theta": 0.5}),
    "PNA": ({"model": "pna", "layers": 3, "hidden": 128}, {}),
}
SOCIAL_BATCHES: Flags = {"parts": 80, "batch-size": 10}


class SkippedError(Exception):
    """An experiment cannot run here."""


@dataclass(frozen=True)
class Context:
    runner: Runner
    repeats: int
    shrink: int  # Divides the size of every graph.
    cora: Path | None
    real_graphs: Path | None = None
    mpirun: Path | None = None
    earlier: Path | None = None

    def cluster(self, name: str, graphs: int, seed: int = 0) -> tuple[Path, Flags]:
        """A CLUSTER graph, and the flagship's settings for it."""
        graphs //= self.shrink
        folder = self.runner.graph(name, "cluster", {"graphs": graphs, "seed": seed})
        return folder, {**GIN, "parts": graphs, "batch-size": 256 // self.shrink}

    def social(self, name: str = "social", nodes: int = 170_000, **shape: float) -> Path:
        return self.runner.graph(name, "social", {"nodes": nodes // self.shrink, **shape})

    def in_turn(self, title: str, sides: dict[str, Callable[[], Result]]) -> list[list[Result]]:
        """Each side's results. Taking turns spreads the machine's moods over all of them."""
        results: dict[str, list[Result]] = {name: [] for name in sides}
        for turn in range(1, self.repeats + 1):
            for name, side in sides.items():
                say(f"{title}: {name}, run {turn} of {self.repeats}")
                results[name].append(side())
        return list(results.values())

    def by_seed(self, title: str, sides: dict[str, Callable[[int], Result]]) -> list[list[Result]]:
        """As in_turn, with the number of the turn as each side's seed."""

        def seeded(side: Callable[[int], Result]) -> Callable[[], Result]:
            seeds = count()
            return lambda: side(next(seeds))

        return self.in_turn(title, {name: seeded(side) for name, side in sides.items()})

    def race(
        self, title: str, data: Path, flags: Flags, only_ours: Flags, only_peer: Flags | None = None
    ) -> list[list[Run]]:
        """PyG's runs and ours, with the same flags but for the last two sets."""
        peer = partial(
            self.runner.peer, "train.py", data, {**flags, **(only_peer or {})}, FAST_PEER
        )
        ours = partial(self.runner.ours, data, {**flags, **only_ours})
        return self.in_turn(title, {"PyG": peer, "Hindsight": ours})


def times(name: str, runs: list[Run], key: str = "train_seconds") -> Side:
    return Side(name, [run.typical(key) for run in runs])


def floor_row(title: str, ours: list[Run], at_most: float) -> Row:
    floor = Side("products at peak", [run.summary["profile"]["floor_seconds"] for run in ours])
    return Row(f"{title}, against its floor", "s", times("Hindsight", ours), floor, at_most=at_most)


def memory_rows(title: str, peer: list[Run], ours: list[Run]) -> Iterator[Row]:
    highest = Side("Hindsight", [run.summary["peak_rss_mb"] for run in ours], max)
    lowest = Side("PyG", [run.summary["peak_rss_mb"] for run in peer], min)
    yield Row(f"{title} peak memory", "MiB", highest, lowest, at_most=0.7)
    last, early = (
        Side(f"epoch {ours[0].epochs[i]['epoch']}", [run.epochs[i]["rss_mb"] for run in ours])
        for i in (-1, 1)
    )
    yield Row(f"{title} memory from epoch to epoch", "MiB", last, early, at_most=1.05)


def lean_run(context: Context, title: str, data: Path, flags: Flags) -> Run:
    say(f"{title}: PyG at its leanest")
    lean = {**flags, "epochs": 1, "no-onednn": True}
    return context.runner.peer("train.py", data, lean, LEAN_PEER)


def cluster(context: Context) -> Iterator[Row]:
    data, flags = context.cluster("cluster", 10_000)
    context.runner.forget_partitions()
    only_ours = {"recipe": ROOT / "recipes/cluster-gin.toml", "epochs": 4, "profile": True}
    # pyg-lib's METIS crashes on this graph under jemalloc, so the lean run cuts it for the others.
    partition = context.runner.work / "peer-partition.pt"
    partition.unlink(missing_ok=True)
    only_peer = {"partition": partition}
    lean = lean_run(context, "cluster", data, {**flags, **only_peer})
    peer, ours = context.race("cluster", data, {**flags, "epochs": 3}, only_ours, only_peer)
    yield Row("cluster-gin epoch", "s", times("PyG", peer), times("Hindsight", ours), at_least=2.2)
    yield floor_row("cluster-gin epoch", ours, at_most=1.25)
    yield from memory_rows("cluster-gin", [*peer, lean], ours)


def social(context: Context) -> Iterator[Row]:
    data, flags = context.social(), {**SAGE, **SOCIAL_BATCHES, "epochs": 3}
    context.runner.forget_partitions()
    peer, ours = context.race("social", data, flags, {"epochs": 6, "profile": True})
    yield Row("social SAGE epoch", "s", times("PyG", peer), times("Hindsight", ours), at_least=3.5)
    yield floor_row("social SAGE epoch", ours, at_most=1.5)
    whole = times("PyG, full graph", peer, "eval_seconds")
    layerwise = times("Hindsight, layer-wise", ours, "eval_seconds")
    yield Row("social inference", "s", whole, layerwise, at_least=2)
    yield from memory_rows("social", [*peer, lean_run(context, "social", data, flags)], ours)


def family(context: Context) -> Iterator[Row]:
    data = context.social()
    for name, (model, only_ours) in FAMILY.items():
        flags = {**model, **SOCIAL_BATCHES, "lr": 0.003, "epochs": 3}
        peer = partial(context.runner.peer, "train.py", data, environment=FAST_PEER)
        sides: dict[str, Callable[[], Run]] = {
            "PyG": partial(peer, flags),
            "PyG, rewritten": partial(peer, {**flags, "rewritten": True}),
            "Hindsight": partial(context.runner.ours, data, {**flags, **only_ours, "dropout": 0.5}),
        }
        *peers, ours = map(times, sides, context.in_turn(name, sides))
        for side in peers:
            yield Row(f"social {name} epoch", "s", side, ours, at_least=2)


def cora(context: Context) -> Iterator[Row]:
    if context.cora is None:
        raise SkippedError("it needs --cora DIR, a folder of Planetoid's ind.cora.* files")
    epochs = {"epochs": 200 // context.shrink}
    # The peer runs METIS every time, so we do too.
    flags = {**epochs, "recipe": ROOT / "recipes/cora-gcn.toml", "no-cache-partition": True}
    sides: dict[str, Callable[[], Run]] = {
        "PyG": partial(context.runner.peer, "cora.py", context.cora, epochs, FAST_PEER),
        "Hindsight": partial(context.runner.ours, context.cora, flags),
    }
    peer, ours = (
        Side(f"{name} ({runs[0].summary['test']:.1%} on test)", [run.seconds for run in runs])
        for name, runs in zip(sides, context.in_turn("cora", sides), strict=True)
    )
    yield Row(f"cora-gcn, {epochs['epochs']} epochs, whole process", "s", peer, ours, at_least=5)


def aggregation(context: Context) -> Iterator[Row]:
    goals = {"cluster_batch/128": 2.5, "social/256": 2.0}
    data, settings = context.cluster("cluster", 10_000)
    flags = {
        "cluster": data,
        "cluster-parts": settings["parts"],
        "social": context.social(),
        "shrink": context.shrink,
        "benchmark_filter": f"^aggregate/({'|'.join(goals)})/forward/",
        "benchmark_min_time": f"{0.5 / context.shrink}s",
        "benchmark_format": "json",
    }
    command = [context.runner.bin / "bench_kernels", *as_arguments(flags)]
    [outputs] = context.in_turn("aggregation", {"both": partial(context.runner.output, command)})
    runs = [json.loads(output)["benchmarks"] for output in outputs]

    def fastest(prefix: str) -> list[float]:
        return [min(b["real_time"] for b in run if b["name"].startswith(prefix)) for run in runs]

    for case, goal in goals.items():
        theirs = Side("LibTorch", fastest(f"aggregate/{case}/forward/libtorch"))
        ours = Side("Hindsight", fastest(f"aggregate/{case}/forward/hindsight"))
        title = f"aggregation, {case.replace('_', ' ').replace('/', ', width ')}"
        yield Row(title, "ms", theirs, ours, at_least=goal)


def cores(context: Context) -> Iterator[Row]:
    if len(context.runner.cores) < 2:
        raise SkippedError("it needs two cores")
    one, two = (replace(context.runner, cores=context.runner.cores[:n]) for n in (1, 2))
    workloads = {
        "cluster-gin epoch on a tenth of the graphs": context.cluster("cluster_val", 1000, seed=1),
        "social SAGE epoch": (context.social(), {**SAGE, **SOCIAL_BATCHES}),
    }
    for title, (data, settings) in workloads.items():
        flags = {**settings, "epochs": 3, "eval-every": 0}
        sides: dict[str, Callable[[], Run]] = {
            "one core": partial(one.ours, data, flags),
            "two cores": partial(two.ours, data, flags),
        }
        slow, fast = map(times, sides, context.in_turn(title, sides))
        yield Row(f"{title}, by cores", "s", slow, fast, at_least=1.7)


def scale(context: Context) -> Iterator[Row]:
    flags = {**SAGE, **SOCIAL_BATCHES, "epochs": 3, "eval-every": 0}
    sides: dict[str, Callable[[], Run]] = {
        f"{nodes // context.shrink:,} nodes": partial(
            context.runner.ours, context.social(name, nodes), {**flags, "parts": parts}
        )
        for name, nodes, parts in (("social_x10", 1_700_000, 800), ("social", 170_000, 80))
    }
    large, small = map(times, sides, context.in_turn("scale", sides))
    yield Row("social SAGE epoch, ten times the nodes and parts", "s", large, small, at_most=13)


def shapes(context: Context) -> Iterator[Row]:
    nodes = 40_000
    cases = {
        "width 100": (context.social("width_100", nodes, features=100, classes=47), 100),
        "width 47": (context.social("width_47", nodes, features=47, classes=47), 47),
        "degree 5": (context.social("degree_5", nodes, degree=5), 256),
        # In blocks of the usual size, a fifth of these edges would be repeats.
        "degree 100": (context.social("degree_100", nodes, degree=100, block=4000), 256),
        "hubs": (context.social("hubs", nodes, tail=1.1, cap=20_000, block=10_000), 256),
    }
    for name, (data, hidden) in cases.items():
        flags = {**SAGE, "hidden": hidden, "parts": 20, "batch-size": 5, "epochs": 3}
        peer, ours = context.race(name, data, flags, {})
        title = f"SAGE epoch, {nodes // context.shrink:,} nodes, {name}"
        yield Row(title, "s", times("PyG", peer), times("Hindsight", ours))


SPEED = (cluster, social, family, cora, aggregation, cores, scale, shapes)
