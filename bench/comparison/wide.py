"""Each model, method and command with its defaults, beside its floor and its peer.

It is for finding the worst row, so each has a single run.
"""

import json
import os
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from .experiments import SOCIAL_BATCHES, Context
from .report import Json, Row, Side
from .runner import FAST_PEER, PEER, ROOT, Flags, Run, as_arguments, say

MODELS = ["sage", "gcn", "gin", "gat", "appnp", "gcn2", "pna", "sage-jk"]
# A deep model's samples are the whole graph, and a few steps show the ratio as well as all do.
METHODS: dict[str, Flags] = {"gas": {}, "neighbor": {"max-steps": 4}, "full": {}}
# Our default shapes, for the models that the peer has.
PEER_SHAPES: dict[str, Flags] = {
    "sage": {"layers": 2},
    "gin": {"layers": 4},
    "gat": {"layers": 2, "heads": 4},
    "gcn2": {"layers": 8},
    "pna": {"layers": 2},
}
HIDDEN = 128
TRIALS = 20
TRIAL_EPOCHS = 5


def row(title: str, ours: float, name: str, other: float) -> Row:
    return Row(title, "s", Side("Hindsight", [ours]), Side(name, [other]))


def graphs(context: Context) -> dict[str, Path]:
    found = {
        "social": context.social(),
        "a bad cut": context.social("bad_cut", 40_000, stay=0.2),
        "hubs": context.social("hubs", 40_000, tail=1.1, cap=20_000, block=10_000),
    }
    if context.real_graphs:
        found["Coauthor CS"] = context.real_graphs / "sparse-npz/coauthor_cs.npz"
        found["Amazon Photo"] = context.real_graphs / "sparse-npz/amazon_photo.npz"
    return found | ({"Cora": context.cora} if context.cora else {})


def peer_cut(context: Context, data: Path) -> Flags:
    """The large clusters that suit the peer best."""
    partition = context.runner.work / f"peer-{data.name}.pt"
    return {"parts": SOCIAL_BATCHES["parts"], "partition": partition}


def cut_for_peer(context: Context, data: Path) -> float:
    """Apart from its training, since pyg-lib's METIS crashes under jemalloc."""
    flags = as_arguments(peer_cut(context, data))
    return float(context.runner.output([sys.executable, PEER / "cut.py", data, *flags]))


def peer_run(context: Context, data: Path, model: str) -> Run:
    shape = {"model": model, "hidden": HIDDEN, **PEER_SHAPES[model], "lr": 0.003, "epochs": 2}
    cut = {**SOCIAL_BATCHES, **peer_cut(context, data)}
    return context.runner.peer("train.py", data, {**shape, **cut, "rewritten": True}, FAST_PEER)


def epochs(context: Context, name: str, data: Path) -> Iterator[Row]:
    has_peer = (data / "x.npy").exists()
    if has_peer:
        cut_for_peer(context, data)
    for model in MODELS:
        say(f"wide: {model} on {name}")
        for method, more in METHODS.items():
            flags = {"model": model, "method": method, "epochs": 2, "eval-every": 0, **more}
            run = context.runner.as_given(data, {**flags, "profile": True})
            profile, title = run.summary["profile"], f"{name}, {model}, {method}"
            yield row(title, profile["train_seconds"], "floor", profile["floor_seconds"])
            if method == "gas" and model in PEER_SHAPES and has_peer:
                theirs = peer_run(context, data, model).typical()
                yield row(title, run.typical(), "PyG, rewritten", theirs)


def seconds_to_copy(files: list[Path], scratch: Path) -> float:
    """The floor of anything that must leave these bytes on the disk."""
    start = time.perf_counter()
    with scratch.open("wb") as copy:
        for file in files:
            copy.write(file.read_bytes())
        copy.flush()
        os.fsync(copy.fileno())
    seconds = time.perf_counter() - start
    scratch.unlink()
    return seconds


def command(context: Context, *words: object) -> tuple[float, Json]:
    """The whole process's time, and its last line."""
    start = time.perf_counter()
    printed = context.runner.output([context.runner.bin / "hindsight", *words, "--json"])
    return time.perf_counter() - start, json.loads(printed.splitlines()[-1])


def preparation(context: Context, data: Path, scratch: Path) -> Iterator[Row]:
    context.runner.forget_partitions()
    seconds, _ = command(context, "import", data, "--out", scratch / "imported")
    yield row("import", seconds, "a copy", seconds_to_copy([*data.iterdir()], scratch / "copy"))

    parts = as_arguments({"parts": SOCIAL_BATCHES["parts"]})
    seconds, _ = command(context, "partition", data, *parts)
    yield row("partition", seconds, "opening the graph", command(context, "info", data)[0])
    yield row("partition", seconds, "pyg-lib", cut_for_peer(context, data))


def after_training(context: Context, data: Path, scratch: Path) -> Iterator[Row]:
    folder = scratch / "run"
    run = context.runner.as_given(data, {"epochs": 2, "out": folder, "profile": True})
    _, size = command(context, "info", data)
    # Each of the default model's two layers maps a node's own row, and its neighbours' mean.
    flops = 4 * size["nodes"] * HIDDEN * (size["features"] + size["classes"])
    floor = flops / run.summary["profile"]["peak_gflops"] / 1e9
    first, last = run.epochs
    yield row("evaluation", last["eval_seconds"], "floor", floor)
    theirs = peer_run(context, data, "sage").typical("eval_seconds")
    yield row("evaluation", last["eval_seconds"], "PyG, on the whole graph", theirs)

    between = last["elapsed_seconds"] - first["elapsed_seconds"]
    saving = between - last["train_seconds"] - last["eval_seconds"]
    copying = seconds_to_copy([folder / "checkpoint"], scratch / "copy")
    yield row("a checkpoint", saving, "a copy", copying)

    seconds, _ = command(context, "predict", folder, data, "--out", scratch / "scores.npy")
    yield row("predict", seconds, "floor", floor)


def tiny_trials(context: Context, scratch: Path) -> Iterator[Row]:
    data, file = context.social("tiny", 2000 * context.shrink), scratch / "sweep.toml"
    file.write_text(
        f"data = {json.dumps(str(data))}\nseeds = {TRIALS}\n[set]\nepochs = {TRIAL_EPOCHS}\n"
    )
    seconds, _ = command(context, "sweep", file, "--out", scratch / "sweep")
    one = context.runner.as_given(data, {"epochs": TRIAL_EPOCHS})
    work = TRIALS * sum(epoch["train_seconds"] + epoch["eval_seconds"] for epoch in one.epochs)
    yield row(f"a sweep of {TRIALS} tiny trials", seconds, "their epochs", work)


def from_python(context: Context, name: str, data: Path, scratch: Path) -> Iterator[Row]:
    """Python's calls come after its import of PyTorch, and a command's time is its process's."""
    script = [ROOT / "run", "python", ROOT / "bench" / "python_calls.py"]
    context.runner.forget_partitions()
    theirs = json.loads(context.runner.output([*script, data, scratch / "python"]))
    context.runner.forget_partitions()
    calls = {
        "import": [data, "--out", scratch / "imported"],
        "train": [data, "--epochs", 2, "--out", scratch / "run"],
        "predict": [scratch / "run", data, "--out", scratch / "scores.npy"],
    }
    for call, flags in calls.items():
        ours = Side("the command line", [command(context, call, *flags)[0]])
        yield Row(f"{name}, {call}", "s", Side("Python", [theirs[call]]), ours)


def wide(context: Context) -> Iterator[Row]:
    def scratch() -> Path:
        folder = context.runner.work / "scratch"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        return folder

    found = graphs(context)
    for name, data in found.items():
        yield from epochs(context, name, data)
    yield from preparation(context, found["social"], scratch())
    yield from after_training(context, found["social"], scratch())
    yield from tiny_trials(context, scratch())
    for name in sorted(found.keys() & {"social", "Cora"}):
        yield from from_python(context, name, found[name], scratch())
    scratch().rmdir()
