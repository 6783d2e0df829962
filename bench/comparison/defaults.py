"""What default settings cost: beside their floor, and beside an earlier build of Hindsight."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .experiments import Context, SkippedError, floor_row
from .report import Row, Side
from .runner import Flags, Run, Runner, say
from .time_to_accuracy import SHAPE
from .wide import MODELS

# The earlier build's best score is that of so many epochs. This one may take thrice as many.
EPOCHS = {"social": 2, "Coauthor CS": 8}
PATIENCE = 3


def defaults(context: Context) -> Iterator[Row]:
    def run(flags: Flags) -> Run:
        return context.runner.as_given(context.social(), {**flags, "epochs": 3, "profile": True})

    sage, gin = context.in_turn(
        "defaults",
        {"SAGE": lambda: run({"model": "sage", **SHAPE}), "GIN": lambda: run({"model": "gin"})},
    )
    yield floor_row("social default SAGE epoch", sage, at_most=2.2)
    peak = Side("peak", [run.summary["peak_rss_mb"] for run in gin], max)
    last = Side("between epochs", [run.epochs[-1]["rss_mb"] for run in gin], max)
    yield Row("social default GIN memory", "MiB", peak, last)


def from_raw_files(runner: Runner, data: Path, flags: Flags, stop_at: float | None = None) -> Run:
    runner.forget_partitions()
    return runner.as_given(data, flags, stop_at)


def first_at(run: Run, score: float) -> float:
    """Infinite if the run never gets there."""
    reached = (epoch["elapsed_seconds"] for epoch in run.epochs if epoch["val"] >= score)
    return float(next(reached, "inf"))


def earlier(context: Context) -> Iterator[Row]:
    if context.earlier is None:
        raise SkippedError("it needs --earlier DIR, which has another build's hindsight")
    old = replace(context.runner, bin=context.earlier)
    graphs = {"social": context.social()}
    if context.real_graphs:
        graphs["Coauthor CS"] = context.real_graphs / "sparse-npz/coauthor_cs.npz"
    for name, data in graphs.items():
        for model in MODELS:
            before, now = Side("earlier", []), Side("now", [])
            for seed in range(context.repeats):
                say(f"earlier: {model} on {name}, seed {seed}")
                flags = {"model": model, "seed": seed, "epochs": EPOCHS[name]}
                run = from_raw_files(old, data, flags)
                score = run.summary["best_val"]
                before.samples.append(first_at(run, score))
                longer = {**flags, "epochs": PATIENCE * EPOCHS[name]}
                run = from_raw_files(context.runner, data, longer, score)
                now.samples.append(first_at(run, score))
            yield Row(f"{name}, {model}, to its earlier best score", "s", before, now, at_least=2)
