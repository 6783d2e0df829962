"""The steps that measure our own settings against each other, and device memory."""

import json
from collections.abc import Iterator
from functools import partial

from .accuracy import train_benchmark
from .context import AGGREGATIONS, FEW_THREADS, Context, Flags, Task, Workload
from .report import Row, measurement, milliseconds
from .shell import as_arguments
from .workloads import by_precision, cluster_workload, settings, social_workload, timed, workloads


def variant(context: Context, workload: Workload, base: Flags, flags: Flags, name: str) -> Row:
    plain, changed = timed(context, workload, base), timed(context, workload, {**base, **flags})
    return measurement(
        name,
        f"{changed.seconds / plain.seconds:.2f} x the time: "
        f"{milliseconds(changed.seconds)} against {milliseconds(plain.seconds)}",
        seconds=changed.seconds,
        plain_seconds=plain.seconds,
    )


def transfers(context: Context) -> Iterator[Task]:
    choices: dict[str, tuple[Flags, Flags]] = {
        "serial against overlapped transfers": (context.placement("ram"), {"transfers": "sync"}),
        "only histories in RAM, against resident": (
            context.placement("device"),
            {"history": "ram"},
        ),
    }
    for label, (base, flags) in choices.items():
        for workload in workloads(context):
            yield f"{workload.name}: {label}", partial(variant, context, workload, base, flags)


def aggregation_race(context: Context, workload: Workload, name: str) -> Row:
    plain = {**context.placement("device"), "replay-steps": False}  # Only ours could be replayed.
    times = {
        way: timed(context, workload, {**plain, "gpu-aggregation": way}).seconds
        for way in AGGREGATIONS
    }
    quickest = min(times, key=times.__getitem__)
    listing = ", ".join(f"{way} {milliseconds(seconds)}" for way, seconds in times.items())
    return measurement(name, f"{quickest}: {listing}", **times)


def compute(context: Context) -> Iterator[Task]:
    for workload in workloads(context):
        name = f"{workload.name}: the quickest --gpu-aggregation"
        yield name, partial(aggregation_race, context, workload)
        name = f"{workload.name}: plain against replayed steps"
        resident = context.placement("device")
        yield name, partial(variant, context, workload, resident, {"replay-steps": False})


def kernel_race(context: Context, name: str) -> Row:
    """A rehearsal has no GPU cases, so it reads some of the CPU's."""
    cases = "^aggregate/degree_5/128/forward/" if context.rehearsal else "^gpu/"
    flags = {
        "benchmark_filter": cases,
        "benchmark_format": "json",
        "shrink": context.sized(full=1, quick=1, rehearsal=50),
    }
    command = [context.build.program("bench_kernels"), *as_arguments(flags)]
    output = context.shell.output(command)
    times = {
        run["name"].removesuffix("/real_time").partition("/")[2]: run["real_time"]
        for run in json.loads(output)["benchmarks"]
    }
    return measurement(name, "; ".join(f"{k} {v:.3f} ms" for k, v in times.items()), **times)


def pattern_epoch(context: Context, name: str) -> Row:
    graphs = context.sized(full=10_000, quick=1000, rehearsal=20)
    run = train_benchmark(context, "bench_sbm", graphs, epochs=3)
    result = f"{run.seconds:.4f} s on {graphs} graphs; last loss {run.epochs[-1]['loss']:.3f}"
    return measurement(name, result, seconds=run.seconds)


def benchmarks(context: Context) -> Iterator[Task]:
    yield "bench_kernels: aggregation alone", partial(kernel_race, context)
    yield "bench_sbm: an epoch on PATTERN", partial(pattern_epoch, context)


def memory_growth(
    context: Context, small: Workload, large: Workload, precision: str, name: str
) -> Row:
    """Evaluation is included, with batches that both sizes fill."""
    flags = {**settings(small), **context.placement("ram"), **FEW_THREADS}
    flags |= {"epochs": 2, "eval-graphs": 16, "precision": precision}
    if small.generator == "sbm":
        # In a batch that is an eighth of the graph, many halo nodes coincide. Then the larger
        # graph's batch of the same size has more rows.
        flags["batch-size"] = 2
    key = "peak_rss_mb" if context.rehearsal else "peak_device_mb"
    before, after = (float(context.train(each, flags).summary[key]) for each in (small, large))
    [(unit, size)] = small.shape.items()
    return measurement(
        name,
        f"{before:.0f} MiB at {size} {unit}, {after:.0f} MiB at {large.shape[unit]}: "
        f"{after / before:.2f} x",
        small_mb=before,
        large_mb=after,
    )


def memory(context: Context) -> Iterator[Task]:
    for small, large in (
        (cluster_workload(context, tenths=1), cluster_workload(context)),
        (social_workload(context), social_workload(context, times=10)),
    ):
        title = "peak device memory, streamed"
        yield from by_precision(context, small, title, memory_growth, large)
