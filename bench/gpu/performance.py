"""The steps that measure: epoch times, and device memory."""

import json
import os
from collections.abc import Iterator
from functools import partial

from .context import Context, Flags, Run, Task, Workload, cluster, social
from .report import Row, goal, measurement
from .shell import ROOT, as_arguments

PEER_SPEEDUP = 3.0
TRANSFER_SHARE = 0.1
MEMORY_GROWTH = 1.1  # The largest of ten times as many batches is a little larger.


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
    """A Python that imports torch_geometric, and its variables. The machine's own comes first."""
    paths = [str(ROOT / "bench"), *filter(None, [os.environ.get("PYTHONPATH")])]
    spares = [[], [str(context.libraries / "python")]] if context.libraries else [[]]
    for spare in spares:
        variables = {"PYTHONPATH": os.pathsep.join(paths + spare)}
        done = context.shell.run([context.python, "-c", "import torch_geometric"], variables)
        if done.returncode == 0:
            return context.python, variables
    folder = context.install("PyTorch Geometric", "torch==2.11.0", "torch_geometric==2.7.0")
    return folder / "bin" / "python", {"PYTHONPATH": str(ROOT / "bench")}


def race(context: Context, workload: Workload, name: str) -> Row:
    """Both sides draw their batches once, which lets the peer prepare all of them in advance."""
    metis = context.build.variable("METIS_LIBRARY")
    flags = {**workload.flags, "epochs": epochs(context), "device": context.device, "metis": metis}
    python, variables = find_peer(context)
    command = [python, "-B", "-m", "gpu.peer.train", context.data(workload)]
    theirs = Run.parse(context.shell.output([*command, *as_arguments(flags)], variables))
    ours = timed(context, workload, {"batching": "fixed"})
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
    for workload in workloads(context):
        yield f"{workload.name}: epoch against PyG", partial(race, context, workload)


def transfer_share(context: Context, workload: Workload, name: str) -> Row:
    pooled = timed(context, workload, {}).seconds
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


def variant(context: Context, workload: Workload, flags: Flags, name: str) -> Row:
    """Against the defaults: histories in RAM, overlapped pooled transfers, cuSPARSE and fp32."""
    default, changed = timed(context, workload, {}), timed(context, workload, flags)
    loss, default_loss = (float(run.epochs[-1]["loss"]) for run in (changed, default))
    return measurement(
        name,
        f"{changed.seconds:.4f} s against {default.seconds:.4f} s: "
        f"{changed.seconds / default.seconds:.2f} x the time; "
        f"last losses {loss:.3f} and {default_loss:.3f}",
        seconds=changed.seconds,
        default_seconds=default.seconds,
        loss=loss,
        default_loss=default_loss,
    )


def variants(context: Context, workload: Workload, choices: dict[str, Flags]) -> Iterator[Task]:
    for label, flags in choices.items():
        yield f"{workload.name}: {label}", partial(variant, context, workload, flags)


def transfers(context: Context) -> Iterator[Task]:
    choices: dict[str, Flags] = {
        "serial against overlapped transfers": {"transfers": "sync"},
        "pinned against pooled histories": {"history": "pinned"},
    }
    for workload in workloads(context):
        yield (
            f"{workload.name}: what history transfers add",
            partial(transfer_share, context, workload),
        )
        yield from variants(context, workload, choices)


def kernel_race(context: Context, name: str) -> Row:
    """A rehearsal has no GPU cases, so it reads some of the CPU's."""
    cases = "^aggregate/degree_5/128/forward/" if context.rehearsal else "^gpu/"
    flags = {
        "benchmark_filter": cases,
        "benchmark_format": "json",
        "shrink": context.sized(full=1, quick=1, rehearsal=50),
    }
    command = [context.build.program("bench_kernels"), *as_arguments(flags)]
    output = context.shell.output(command, {"HINDSIGHT_CACHE": str(context.work / "cache")})
    times = {
        run["name"].removesuffix("/real_time").partition("/")[2]: run["real_time"]
        for run in json.loads(output)["benchmarks"]
    }
    return measurement(name, "; ".join(f"{k} {v:.3f} ms" for k, v in times.items()), **times)


def compute(context: Context) -> Iterator[Task]:
    choices: dict[str, Flags] = {
        "own aggregation against cuSPARSE": {"gpu-aggregation": "own"},
        "deterministic against default cuSPARSE": {"gpu-aggregation": "deterministic"},
        "TF32 against fp32": {"precision": "tf32"},
        "bf16 against fp32": {"precision": "bf16"},
    }
    if context.rehearsal:  # The CPU refuses the others.
        choices = {label: flags for label, flags in choices.items() if "precision" not in flags}
    yield "aggregation alone", partial(kernel_race, context)
    for workload in workloads(context):
        yield from variants(context, workload, choices)


def memory_growth(context: Context, small: Workload, large: Workload, name: str) -> Row:
    """Evaluation is included, with batches that both sizes fill."""
    flags = {"epochs": 2, "eval-graphs": 16}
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
