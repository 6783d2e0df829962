"""Several ranks beside one process: speed, accuracy, traffic and the caches."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from .experiments import SAGE, SOCIAL_BATCHES, Context, SkippedError, times
from .report import Row, Side
from .runner import ROOT, Flags, Run, as_arguments, say

SHAPE: Flags = {"model": "sage", "layers": 3, "hidden": 256}
WORKLOADS: dict[str, Flags] = {
    "10 of 80 parts": {**SAGE, **SOCIAL_BATCHES, "batching": "regroup", "epochs": 20},
    "default batches": {**SHAPE, "epochs": 3},
    "sampled": {**SHAPE, "fanout": "5,5,5", "batch-size": 1024, "epochs": 3},
}
POLICIES = ("lru", "lfu", "lfuopt", "planned")


def on_ranks(context: Context, ranks: int, data: Path, flags: Flags) -> Run:
    """With a thread each, over shared memory."""
    runner = context.runner
    if ranks == 1:
        return replace(runner, cores=runner.cores[:1]).as_given(data, flags)
    if context.mpirun is None or len(runner.cores) < 2:
        raise SkippedError("it needs --mpirun and two cores")
    launcher = [
        *(ROOT / "tools/loopback_only.sh", context.mpirun, "--allow-run-as-root"),
        *("--oversubscribe", "--bind-to", "core" if ranks == 2 else "none", "-n", ranks),
        *("--mca", "pml", "ob1", "--mca", "btl", "self,sm"),
    ]
    arguments = as_arguments({**flags, "threads": 1, "json": True})
    return runner.train([*launcher, runner.bin / "hindsight", "train", data, *arguments], {})


def mebibytes(name: str, runs: list[Run], key: str) -> Side:
    return Side(name, [run.epochs[-1][key] / 2**20 for run in runs])


def percent(name: str, runs: list[Run], key: str) -> Side:
    return Side(name, [100 * run.summary[key] for run in runs])


def traffic_rows(title: str, runs: list[Run]) -> Iterator[Row]:
    rows = mebibytes("rows", runs, "exchanged_bytes")
    gradients = mebibytes("gradients", runs, "reduced_bytes")
    yield Row(f"{title}: sent in an epoch", "MiB", rows, gradients)
    share, cut = percent("nodes", runs, "rank_share"), percent("cut edges", runs, "rank_cut")
    yield Row(f"{title}: on the largest rank, and between ranks", "%", share, cut)


def ranks(context: Context) -> Iterator[Row]:
    for title, flags in WORKLOADS.items():

        def run(count: int, seed: int, flags: Flags = flags) -> Run:
            return on_ranks(context, count, context.social(), {**flags, "seed": seed})

        sides: dict[str, Callable[[int], Run]] = {
            "one rank": partial(run, 1),
            "two ranks": partial(run, 2),
        }
        results = context.by_seed(title, sides)
        slow, fast = map(times, sides, results)
        yield Row(f"{title}: epoch", "s", slow, fast, at_least=1.6)
        slow, fast = map(partial(times, key="eval_seconds"), sides, results)
        yield Row(f"{title}: evaluation", "s", slow, fast)
        one, two = map(partial(percent, key="test"), sides, results)
        yield Row(f"{title}: test accuracy", "%", two, one, within=0.5)
        one, two = (
            Side(name, [run.summary["peak_rss_mb"] for run in runs])
            for name, runs in zip(sides, results, strict=True)
        )
        yield Row(f"{title}: peak memory of a rank", "MiB", two, one)
        yield from traffic_rows(title, results[1])
        training = mebibytes("training", results[1], "exchanged_bytes")
        scoring = mebibytes("evaluation", results[1], "eval_exchanged_bytes")
        yield Row(f"{title}: rows sent", "MiB", scoring, training)


def rank_traffic(context: Context) -> Iterator[Row]:
    """Without a cache, and with batches that are a small part of the graph, as at any real size."""
    once = {"epochs": 1, "eval-every": 0, "remote-cache-size": 0}
    for count in (2, 8):
        say(f"traffic on {count} ranks")
        clusters = {**SAGE, "parts": 80, "batch-size": count, **once}
        run = on_ranks(context, count, context.social(), clusters)
        yield from traffic_rows(f"{count} ranks, a cluster each", [run])
        samples = {"recipe": ROOT / "recipes/papers-sage.toml", "feature-store": "ram", **once}
        samples |= {"seeds-per-batch": 16 * count, "max-steps": 100}
        run = on_ranks(context, count, context.social(), samples)
        yield from traffic_rows(f"{count} ranks, 100 samples of 16 seeds each", [run])


def social_with_ids(context: Context) -> Path:
    """`social`, with the signs of its features as 16 ids of eight bits each in their place."""
    folder = context.runner.work / "social_ids"
    if not folder.exists():
        draft = shutil.copytree(context.social(), folder.with_suffix(".draft"), dirs_exist_ok=True)
        signs = np.packbits(np.load(draft / "x.npy") > 0, axis=1)
        np.save(draft / "x_ids.npy", signs + 256 * np.arange(signs.shape[1]))
        (draft / "x.npy").unlink()
        draft.rename(folder)
    return folder


def rank_caches(context: Context) -> Iterator[Row]:
    on_disk = {"embedding-store": "disk", "embedding-dim": 16}
    cases: list[tuple[str, Path, Flags, str]] = [
        ("reddit-sage", context.social(), {}, "remote_hit_rate"),
        ("id-features-gcn", context.social(), {}, "remote_hit_rate"),
        ("id-features-gcn", social_with_ids(context), on_disk, "cache_hit_rate"),
    ]
    for recipe, data, more, key in cases:
        flags = {"recipe": ROOT / f"recipes/{recipe}.toml", "epochs": 1, **more}
        rates = []
        # No plan foresees a table's reads.
        for policy in POLICIES if key == "remote_hit_rate" else POLICIES[:-1]:
            say(f"{recipe} on {data.name}: {policy}")
            ahead = {"sample-ahead": True} if policy == "planned" else {}
            run = on_ranks(context, 2, data, {**flags, **ahead, "cache-policy": policy})
            rates.append(percent(f"{policy} ({run.summary['test']:.1%} on test)", [run], key))
        for rate in rates[1:]:
            yield Row(f"{recipe} on {data.name}: {key}", "%", rate, rates[0], as_difference=True)
