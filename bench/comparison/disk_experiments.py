"""The rows of out_of_core.py."""

import json
import resource
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .report import Json, Row, Side
from .runner import Flags, Run, RunError, Runner, as_arguments

MIB = 2**20
MODEL: Flags = {"model": "sage", "layers": 3, "hidden": 256, "lr": 0.003}


@dataclass(frozen=True)
class Sizes:
    nodes: int
    other_graph: Path | None


@dataclass(frozen=True)
class Watched:
    """A command's JSON lines, and what the system saw it use."""

    lines: list[Json]
    seconds: float
    disk_bytes: int  # The most that the file system's free space fell by.
    device_read_bytes: int  # Reads that the page cache did not serve.


def watch(runner: Runner, words: list[object], flags: Flags) -> Watched:
    before = lowest = shutil.disk_usage(runner.work).free
    done = threading.Event()

    def sample() -> None:
        nonlocal lowest
        while not done.wait(0.1):
            lowest = min(lowest, shutil.disk_usage(runner.work).free)

    def blocks_read() -> int:
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock

    sampler = threading.Thread(target=sample)
    sampler.start()
    blocks, start = blocks_read(), time.perf_counter()
    try:
        output = runner.output([runner.bin / "hindsight", *words, *as_arguments(flags), "--json"])
    finally:
        done.set()
        sampler.join()
    lines = [json.loads(line) for line in output.splitlines()]
    return Watched(
        lines, time.perf_counter() - start, before - lowest, 512 * (blocks_read() - blocks)
    )


def social(runner: Runner, nodes: int) -> Path:
    return runner.graph(f"social-{nodes}", "social", {"nodes": nodes})


def one(name: str, value: float) -> Side:
    return Side(name, [value])


def within_budget(title: str, run: Watched, budget_mib: int) -> Row:
    peak = one("peak", run.lines[-1]["peak_rss_mb"])
    return Row(f"{title}, {run.seconds:.0f} s", "MiB", peak, one("budget", budget_mib), at_most=1)


def from_raw_files(runner: Runner, data: Path, flags: Flags, budget_mib: int) -> Iterator[Row]:
    """Plans, and then imports, partitions and trains in one process."""
    folder = runner.work / "run"
    shutil.rmtree(folder, ignore_errors=True)
    runner.forget_partitions()
    flags = {**flags, "memory": f"{budget_mib}MiB", "out": folder}
    plans = {
        "plan": watch(runner, ["plan", data], flags),
        "plan --estimate": watch(runner, ["plan", data], {**flags, "estimate": True}),
    }
    runner.forget_partitions()
    run = watch(runner, ["train", data], flags)

    yield within_budget(f"{data.name} from .npy to trained", run, budget_mib)
    used = {"ram": run.lines[-1]["peak_rss_mb"], "disk": run.disk_bytes / MIB}
    for name, plan in plans.items():
        low, high = (0.8, 1.2) if name == "plan" else (None, None)
        for kind, mib in used.items():
            planned = one(f"{name}, in {plan.seconds:.0f} s", plan.lines[0][f"{kind}_bytes"] / MIB)
            yield Row(kind, "MiB", planned, one("used", mib), at_least=low, at_most=high)
    last = run.lines[-2]
    # A graph that fits its budget stays in RAM, and reports no traffic.
    read, written = (last.get(f"disk_{way}_bytes", 0) / 1e9 for way in ("read", "written"))
    yield Row(
        f"an epoch, which read {read:.1f} GB and wrote {written:.1f} GB, "
        f"to {100 * last['val']:.1f}% validation",
        "s",
        one("training", last["train_seconds"]),
        one("evaluation", last["eval_seconds"]),
    )


def budget(runner: Runner, sizes: Sizes) -> Iterator[Row]:
    data = social(runner, sizes.nodes)
    yield from from_raw_files(runner, data, {**MODEL, "epochs": 1}, 1024)
    results = {"out": runner.work / "scores.npy", "embeddings": runner.work / "embeddings.npy"}
    prediction = watch(runner, ["predict", runner.work / "run", data], results)
    for file in results.values():
        file.unlink()
    yield within_budget("scores and embeddings", prediction, 1024)


def epochs(runner: Runner, sizes: Sizes) -> Iterator[Row]:
    data = social(runner, sizes.nodes)
    on_disk = {"memory": "1GiB", "history": "disk", "feature-store": "disk"}
    choices = watch(runner, ["plan", data], {**MODEL, **on_disk}).lines[0]["choices"]
    same = {key: choices[key.replace("-", "_")] for key in ("parts", "batch-size", "partitioner")}

    def train(flags: Flags) -> tuple[Run, Watched]:
        run = watch(
            runner, ["train", data], {**MODEL, **same, "epochs": 3, "eval-every": 3, **flags}
        )
        return Run(run.lines[:-1], run.lines[-1], run.seconds), run

    for batching, variants in (
        ("fixed", [("fp32", "uring"), ("fp32", "pread"), ("bf16", "uring"), ("int8", "uring")]),
        ("regroup", [("fp32", "uring")]),
    ):
        ram, _ = train({"batching": batching})
        for dtype, io in variants:
            disk, seen = train({**on_disk, "batching": batching, "history-dtype": dtype, "io": io})
            losses = [[epoch["loss"] for epoch in run.epochs] for run in (disk, ram)]
            if dtype == "fp32" and losses[0] != losses[1]:
                raise RunError(f"the losses on disk and in RAM differ: {losses}")
            if seen.device_read_bytes < sum(epoch["disk_read_bytes"] for epoch in disk.epochs):
                raise RunError("the page cache served some reads; is O_DIRECT refused here?")
            yield Row(
                f"{batching} epoch, {dtype}, {io}; {disk.typical('disk_read_bytes') / 1e9:.1f} GB "
                f"read, {disk.typical('disk_written_bytes') / 1e9:.1f} GB written, "
                f"{100 * disk.summary['cache_hit_rate']:.0f}% cached, "
                f"peak {disk.summary['peak_rss_mb']} MiB",
                "s",
                one("disk", disk.typical()),
                one(f"RAM, {ram.summary['peak_rss_mb']} MiB", ram.typical()),
                at_most={"fp32": 2.0, "bf16": 1.5}.get(dtype) if batching == "fixed" else None,
            )
            if dtype != "fp32":
                cost = one(dtype, 100 * (ram.summary["test"] - disk.summary["test"]))
                allowed = one("allowed", {"bf16": 0.3, "int8": 0.5}[dtype])
                title = f"test accuracy lost from {100 * ram.summary['test']:.2f}%"
                yield Row(title, "points", cost, allowed, at_most=1)


def partitioners(runner: Runner, sizes: Sizes) -> Iterator[Row]:
    cases = [(social(runner, sizes.nodes), 1024)]
    cases += [(sizes.other_graph, parts) for parts in (8, 32, 143, 512) if sizes.other_graph]

    def cut(data: Path, parts: int, method: str) -> Side:
        flags = {"parts": parts, "partitioner": method, "no-cache-partition": True}
        limit = {"memory": "1GiB"} if method == "streaming" else {}
        line = watch(runner, ["partition", data], {**flags, **limit}).lines[0]
        cost = "{elapsed_seconds:.1f} s, {peak_rss_mb} MiB, balance {balance:.2f}".format_map(line)
        return one(f"{method} ({cost})", 100 * line["edge_cut"])

    for data, parts in cases:
        streaming, metis = (cut(data, parts, method) for method in ("streaming", "metis"))
        yield Row(f"edges cut, {data.name}, {parts} parts", "%", streaming, metis, at_most=1.2)


def large(runner: Runner, sizes: Sizes) -> Iterator[Row]:
    flags = {**MODEL, "hidden": 128, "history-dtype": "bf16", "epochs": 1}
    yield from from_raw_files(runner, social(runner, 5 * sizes.nodes), flags, 2048)
    runner.forget_partitions()


EXPERIMENTS: dict[str, Callable[[Runner, Sizes], Iterator[Row]]] = {
    "budget": budget,
    "epochs": epochs,
    "partitioners": partitioners,
    "large": large,
}
