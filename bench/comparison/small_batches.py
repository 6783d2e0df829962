"""What small batches and few labels cost in accuracy, against training on the whole graph."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .experiments import Context, SkippedError
from .report import Row, Side
from .runner import ROOT, Flags, as_arguments, say

SAGE: Flags = {"model": "sage", "layers": 3, "hidden": 256}
RESIDUAL: Flags = {
    **SAGE,
    "residual": True,
    "input-linear": True,
    "output-linear": True,
    "dropout": 0.2,
}
RATES = (0.001, 0.003)
LOW_RATES = (0.0003, 0.001)


@dataclass(frozen=True)
class RealGraph:
    name: str
    file: str
    model: Flags
    within: float  # The points that GAS may lose.
    epochs: int  # Of a hundred steps each; the whole graph gets twenty times as many of one.
    rates: tuple[float, float]  # For small batches.


REAL_GRAPHS = (
    RealGraph("Amazon Photo", "sparse-npz/amazon_photo.npz", SAGE, 0.5, 30, LOW_RATES),
    RealGraph("Coauthor CS", "sparse-npz/coauthor_cs.npz", SAGE, 0.5, 10, LOW_RATES),
    RealGraph("minesweeper", "heterophilous/minesweeper.npz", RESIDUAL, 1, 30, RATES),
)


def tuned(context: Context, name: str, data: Path, fixed: Flags, grid: list[Flags]) -> Side:
    """The test scores of the setting whose first seed validates best, and its median time."""
    trials = []
    for setting in grid:
        say(f"{data.name}: {name} {' '.join(as_arguments(setting))}")
        trials.append((context.runner.as_given(data, {**fixed, **setting, "seed": 0}), setting))
    first, best = max(trials, key=lambda trial: trial[0].summary["best_val"])
    runs = [first] + [
        context.runner.as_given(data, {**fixed, **best, "seed": seed})
        for seed in range(1, context.repeats)
    ]
    seconds = statistics.median(
        run.epochs[run.summary["best_epoch"] - 1]["elapsed_seconds"] for run in runs
    )
    label = " ".join([name, *as_arguments(best), f"(best after {seconds:.1f} s)"])
    return Side(label, [100 * run.summary["test"] for run in runs])


def rates(*values: float) -> list[Flags]:
    return [{"lr": value} for value in values]


def one_percent(context: Context, graph: RealGraph, data: Path) -> Iterator[Row]:
    epochs = max(graph.epochs // context.shrink, 1)
    whole = {**graph.model, "method": "full", "epochs": 20 * epochs, "early-stop": 50}
    full = tuned(context, "full batch", data, whole, rates(0.001, 0.003, 0.01))

    plain = {**graph.model, "epochs": epochs, "parts": 100, "batch-size": 1, "batching": "regroup"}
    mixed = {
        **graph.model,
        "epochs": epochs,
        "parts": 400,
        "batch-size": 4,
        "average-weights": True,
    }
    title = f"{graph.name}, 1% in a batch"
    grid = [*rates(*graph.rates), {"lr": graph.rates[0], "gradient-histories": True}]
    yield Row(title, "%", tuned(context, "GAS", data, mixed, grid), full, within=graph.within)
    for name, flags in (("plain GAS", plain), ("halo dropped", {**mixed, "halo-rate": 0})):
        side = tuned(context, name, data, flags, rates(*graph.rates))
        yield Row(title, "%", side, full, as_difference=True)


def cora_in_random_parts(context: Context, data: Path) -> Iterator[Row]:
    recipe = {"recipe": ROOT / "recipes/cora-gcn.toml", "epochs": 200 // context.shrink}
    full = tuned(context, "full batch", data, {**recipe, "method": "full"}, [{}])
    random = {**recipe, "partitioner": "random"}
    title = "cora-gcn, random parts"
    remedied = {**random, "gradient-histories": True}
    yield Row(title, "%", tuned(context, "GAS", data, remedied, [{}]), full, within=1)
    for name, flags in (("plain GAS", random), ("halo dropped", {**random, "halo-rate": 0})):
        yield Row(title, "%", tuned(context, name, data, flags, [{}]), full, as_difference=True)


def small_batches(context: Context) -> Iterator[Row]:
    if context.cora is None or context.real_graphs is None:
        raise SkippedError("it needs --cora DIR and --real-graphs DIR")
    yield from cora_in_random_parts(context, context.cora)
    for graph in REAL_GRAPHS:
        yield from one_percent(context, graph, context.real_graphs / graph.file)


def few_labels(context: Context) -> Iterator[Row]:
    data = context.social("social_1_percent", train=0.01)
    flags = {**SAGE, "epochs": max(100 // context.shrink, 1), "early-stop": 8}
    full = tuned(context, "full batch", data, {**flags, "method": "full"}, [{}])
    methods: dict[str, Flags] = {
        "gas": {"method": "gas"},
        "neighbor": {"method": "neighbor"},
        "neighbor, fan-out 5": {"fanout": 5},
    }
    for name, method in methods.items():
        side = tuned(context, name, data, {**flags, **method}, [{}])
        yield Row("social with 1% labelled", "%", side, full, as_difference=True)
