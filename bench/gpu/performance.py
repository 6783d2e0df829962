"""The steps that measure: epoch times, and device memory."""

import json
from collections.abc import Iterator
from functools import partial

from .accuracy import train_benchmark
from .context import Context, Flags, Run, Task, Workload, cluster, social
from .report import Row, goal, measurement
from .shell import as_arguments

PEER_SPEEDUP = 3.0
TRANSFER_SHARE = 0.1
MEMORY_GROWTH = 1.1  # The largest of ten times as many batches is a little larger.
POOLED: Flags = {"history": "ram"}


def cluster_workload(context: Context, tenths: int = 10) -> Workload:
    graphs = context.sized(full=1000, quick=256, rehearsal=8) * tenths
    return cluster(graphs, context.sized(full=256, quick=256, rehearsal=4))


def social_workload(context: Context, times: int = 1) -> Workload:
    nodes = context.sized(full=170_000, quick=42_500, rehearsal=1000)
    parts = context.sized(full=80, quick=20, rehearsal=20)
    return social(nodes * times, parts * times, context.sized(full=10, quick=5, rehearsal=5))


def workloads(context: Context) -> list[Workload]:
    return [cluster_workload(context), social_workload(context)]


def epochs(context: Context) -> int:
    return context.sized(full=8, quick=4, rehearsal=3)


def timed(context: Context, workload: Workload, flags: Flags) -> Run:
    return context.train(workload, {"epochs": epochs(context), "eval-every": 0, **flags})


def find_peer(context: Context) -> tuple[object, dict[str, str]]:
    """A Python that has torch_geometric, and its variables. The machine's own comes first."""
    has_pyg = "import importlib.util as u; raise SystemExit(not u.find_spec('torch_geometric'))"
    if context.shell.run([context.python, "-c", has_pyg]).status == 0:
        return context.python, {}
    if context.libraries:
        spare = context.shell.search_path("PYTHONPATH", context.libraries / "python")
        return context.python, {"PYTHONPATH": spare}
    folder = context.install("PyTorch Geometric", "torch==2.11.0", "torch_geometric==2.7.0")
    return folder / "bin" / "python", {}


def race(context: Context, workload: Workload, flags: Flags, name: str) -> Row:
    """Both sides draw their batches once, which lets the peer prepare all of them in advance."""
    python, variables = find_peer(context)
    settings = {"epochs": epochs(context), "device": context.device, "metis": context.build.metis}
    command = [python, "-B", "-m", "gpu.peer.train", context.data(workload)]
    theirs = context.run([*command, *as_arguments({**workload.flags, **settings})], variables)
    ours = timed(context, workload, {"batching": "fixed", **flags})
    speedup = theirs.seconds / ours.seconds
    return goal(
        name,
        f"{ours.seconds:.4f} s against {theirs.seconds:.4f} s in {theirs.summary['versions']}: "
        f"{speedup:.2f} x; last losses {ours.epochs[-1]['loss']:.3f} "
        f"and {theirs.epochs[-1]['loss']:.3f}",
        f"at least {PEER_SPEEDUP:g} x",
        speedup >= PEER_SPEEDUP,
        seconds=ours.seconds,
        peer_seconds=theirs.seconds,
    )


def peer(context: Context) -> Iterator[Task]:
    """The peer keeps its histories in pinned memory, as PyGAS does."""
    choices: dict[str, Flags] = {
        "histories where they go by default": {},
        "pinned histories": {"history": context.place("pinned")},
    }
    for workload in workloads(context):
        for label, flags in choices.items():
            name = f"{workload.name}: epoch against PyG, {label}"
            yield name, partial(race, context, workload, flags)


def transfer_share(context: Context, workload: Workload, name: str) -> Row:
    pooled = timed(context, workload, POOLED).seconds
    resident = timed(context, workload, {"history": "device"}).seconds
    share = pooled / resident - 1
    return goal(
        name,
        f"{share:+.1%}: {pooled:.4f} s against {resident:.4f} s with --history device",
        f"at most {TRANSFER_SHARE:+.0%}",
        share <= TRANSFER_SHARE,
        seconds=pooled,
        device_seconds=resident,
    )


def variant(context: Context, workload: Workload, base: Flags, flags: Flags, name: str) -> Row:
    plain, changed = timed(context, workload, base), timed(context, workload, {**base, **flags})
    loss, plain_loss = (float(run.epochs[-1]["loss"]) for run in (changed, plain))
    return measurement(
        name,
        f"{changed.seconds:.4f} s against {plain.seconds:.4f} s: "
        f"{changed.seconds / plain.seconds:.2f} x the time; "
        f"last losses {loss:.3f} and {plain_loss:.3f}",
        seconds=changed.seconds,
        plain_seconds=plain.seconds,
        loss=loss,
        plain_loss=plain_loss,
    )


def variants(context: Context, base: Flags, choices: dict[str, Flags]) -> Iterator[Task]:
    for label, flags in choices.items():
        for workload in workloads(context):
            yield f"{workload.name}: {label}", partial(variant, context, workload, base, flags)


def transfers(context: Context) -> Iterator[Task]:
    choices: dict[str, Flags] = {
        "serial against overlapped transfers": {"transfers": "sync"},
        "pinned against pooled histories": {"history": context.place("pinned")},
    }
    yield from variants(context, POOLED, choices)
    for workload in workloads(context):
        name = f"{workload.name}: what history transfers add"
        yield name, partial(transfer_share, context, workload)


def compute(context: Context) -> Iterator[Task]:
    choices: dict[str, Flags] = {"own aggregation against cuSPARSE": {"gpu-aggregation": "own"}}
    if not context.rehearsal:  # The CPU refuses these.
        choices |= {f"{narrow} against fp32": {"precision": narrow} for narrow in ("tf32", "bf16")}
    return variants(context, {}, choices)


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


def memory_growth(context: Context, small: Workload, large: Workload, name: str) -> Row:
    """Evaluation is included, with batches that both sizes fill."""
    flags = {"epochs": 2, "eval-graphs": 16, **POOLED}
    if small.generator == "sbm":
        # In a batch that is an eighth of the graph, many halo nodes coincide. Then the larger
        # graph's batch of the same size has more rows.
        flags["batch-size"] = 2
    key = "peak_rss_mb" if context.rehearsal else "peak_device_mb"
    before, after = (float(context.train(each, flags).summary[key]) for each in (small, large))
    [(unit, size)] = small.shape.items()
    return goal(
        name,
        f"{before:.0f} MiB at {size} {unit}, {after:.0f} MiB at {large.shape[unit]}: "
        f"{after / before:.2f} x",
        f"the same (at most {MEMORY_GROWTH} x)",
        after <= MEMORY_GROWTH * before,
        small_mb=before,
        large_mb=after,
    )


def memory(context: Context) -> Iterator[Task]:
    for small, large in (
        (cluster_workload(context, tenths=1), cluster_workload(context)),
        (social_workload(context), social_workload(context, times=10)),
    ):
        yield f"{small.name}: peak device memory", partial(memory_growth, context, small, large)
