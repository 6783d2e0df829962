"""Sampling beside PyG's NeighborLoader, and how soon each side reaches an accuracy."""

from collections.abc import Callable, Iterator
from functools import partial

from .experiments import Context
from .report import Row, Side
from .runner import FAST_PEER, Flags, Run, RunError

SHAPE: Flags = {"layers": 3, "hidden": 256}
# The soonest of ten settings that were tried with PyG.
PEERS_BEST: Flags = {"fanout": "5,5,5", "batch-size": 1024, "lr": 0.005}
TARGET = 0.69
MOST_EPOCHS = 12


def peers(context: Context, flags: Flags) -> dict[str, Callable[[int], Run]]:
    def run(more: Flags, seed: int) -> Run:
        seeded = {**SHAPE, **flags, **more, "seed": seed}
        return context.runner.peer("neighbor.py", context.social(), seeded, FAST_PEER)

    return {"PyG": partial(run, {}), "PyG, rewritten": partial(run, {"rewritten": True})}


def ours(context: Context, flags: Flags, stop_at: float | None, seed: int) -> Run:
    context.runner.forget_partitions()
    seeded = {"model": "sage", **SHAPE, **flags, "seed": seed}
    return context.runner.as_given(context.social(), seeded, stop_at)


def sampling(context: Context) -> Iterator[Row]:
    flags = {"fanout": "10,10,10", "batch-size": 1024, "lr": 0.003, "epochs": 1}
    sides = peers(context, flags)
    sides["Hindsight"] = partial(ours, context, flags, None)
    runs = dict(zip(sides, context.by_seed("sampling", sides), strict=True))

    def side(name: str, key: str, scale: float = 1) -> Side:
        return Side(name, [scale * run.epochs[0][key] for run in runs[name]])

    seconds = side("Hindsight", "train_seconds")
    for name in ("PyG", "PyG, rewritten"):
        yield Row("social sampled epoch", "s", side(name, "train_seconds"), seconds, at_least=3)
    accuracies = side("Hindsight", "val", 100), side("PyG", "val", 100)
    yield Row("social validation accuracy after it", "%", *accuracies, within=0.5)


def accuracy(context: Context) -> Iterator[Row]:
    target = TARGET if context.shrink == 1 else 0.0
    epochs = {"epochs": MOST_EPOCHS}
    sides = peers(context, {**PEERS_BEST, **epochs, "stop-at": target})
    for method in ("auto", "neighbor"):
        flags = {**epochs, "method": method}
        sides[f"Hindsight, {method}"] = partial(ours, context, flags, target)

    def seconds(name: str, runs: list[Run]) -> Side:
        if any(run.epochs[-1]["val"] < target for run in runs):
            raise RunError(f"{name} stayed below {target:.0%} for {MOST_EPOCHS} epochs")
        return Side(name, [run.epochs[-1]["elapsed_seconds"] for run in runs])

    runs = dict(zip(sides, context.by_seed("accuracy", sides), strict=True))
    title = f"social to {target:.0%} validation accuracy"
    for peer, method in (
        ("PyG", "auto"),
        ("PyG, rewritten", "auto"),
        ("PyG", "neighbor"),
    ):
        a, b = (seconds(name, runs[name]) for name in (peer, f"Hindsight, {method}"))
        yield Row(title, "s", a, b, at_least=4 if method == "auto" else None)
