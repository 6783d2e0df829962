"""The steps that time our epochs: alone, and beside PyG, the bus or another of our runs."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from . import peers
from .context import Context, Run, Task, Workload
from .report import Row, failure, measurement, milliseconds
from .shell import StepError
from .workloads import (
    by_precision,
    cluster_workload,
    precisions,
    products_workload,
    social_workload,
    timed,
    workloads,
)

HOST_HISTORIES = ["ram", "pinned"]

# Gives one of our runs at a precision.
Ours = Callable[[Context, Workload, str], Run]


def resident_run(context: Context, workload: Workload, precision: str, **flags: object) -> Run:
    settings = {**context.placement("device"), "precision": precision}
    return timed(context, workload, {**settings, **flags})


def run_from_host(context: Context, workload: Workload, precision: str, *, history: str) -> Run:
    return timed(context, workload, {**context.placement(history), "precision": precision})


def host_history(context: Context, workload: Workload) -> str:
    """The place that is quicker in float32. If one fails, the other still gives figures."""
    times = {}
    for history in HOST_HISTORIES:
        with suppress(StepError):
            times[history] = run_from_host(context, workload, "fp32", history=history).seconds
    return min(times, key=times.__getitem__, default=HOST_HISTORIES[0])


def streamed_run(context: Context, workload: Workload, precision: str) -> Run:
    return run_from_host(context, workload, precision, history=host_history(context, workload))


def epoch(context: Context, workload: Workload, ours: Ours, precision: str, name: str) -> Row:
    run = ours(context, workload, precision)
    result = f"{milliseconds(run.seconds)}; last loss {run.loss:.3f}"
    return measurement(name, result, seconds=run.seconds, loss=run.loss)


def race(
    context: Context, workload: Workload, ours: Ours, ways: peers.Ways, precision: str, name: str
) -> Row:
    """If one side fails, the row still has the other's time."""
    for each in precisions(context):  # The peers may take all the time that is left.
        with suppress(StepError):
            ours(context, workload, each)
    theirs = peers.time_peers(context, workload, ways, precision)
    try:
        run = ours(context, workload, precision)
    except StepError as error:
        return failure(name, f"{error}; PyG: {theirs}", **theirs.seconds)
    if not theirs.seconds:
        return failure(name, f"{theirs}; ours: {milliseconds(run.seconds)}", seconds=run.seconds)
    best = min(theirs.seconds.values())
    return measurement(
        name,
        f"{best / run.seconds:.2f} x as fast: {milliseconds(run.seconds)} against {theirs}; "
        f"last losses {run.loss:.3f} and {theirs.details['loss']:.3f}",
        speedup=best / run.seconds,
        seconds=run.seconds,
        peer_seconds=best,
        **theirs.seconds,
    )


def resident(context: Context) -> Iterator[Task]:
    regrouped = partial(resident_run, batching="regroup")
    for workload in workloads(context):
        yield from by_precision(context, workload, "resident epoch", epoch, resident_run)
        name = f"{workload.name}, fp32: resident epoch, with batches drawn anew"
        yield name, partial(epoch, context, workload, regrouped, "fp32")


def eager(context: Context) -> Iterator[Task]:
    title = "resident, against eager PyG"
    for workload in workloads(context):
        yield from by_precision(context, workload, title, race, resident_run, peers.EAGER)


def compiled(context: Context, workload: Workload) -> Iterator[Task]:
    title = "resident, against compiled PyG"
    return by_precision(context, workload, title, race, resident_run, peers.COMPILED)


def compiled_gin(context: Context) -> Iterator[Task]:
    return compiled(context, cluster_workload(context))


def compiled_sage(context: Context) -> Iterator[Task]:
    return compiled(context, social_workload(context))


def sampling(context: Context) -> Iterator[Task]:
    return by_precision(context, products_workload(context), "sampled epoch", epoch, resident_run)


def sampling_peer(context: Context) -> Iterator[Task]:
    workload, title = products_workload(context), "sampled, against PyG"
    return by_precision(context, workload, title, race, resident_run, peers.SAMPLED)


def streaming_cost(context: Context, workload: Workload, precision: str, name: str) -> Row:
    seconds = streamed_run(context, workload, precision).seconds
    base = resident_run(context, workload, precision).seconds
    share = seconds / base - 1
    return measurement(
        name,
        f"{share:+.1%}: {milliseconds(seconds)} with --history {host_history(context, workload)} "
        f"against {milliseconds(base)}",
        share=share,
        seconds=seconds,
        resident_seconds=base,
    )


def bus_bandwidth(context: Context, workload: Workload, name: str) -> Row:
    bus = peers.measure_bus(context, workload)
    up, down = bus["upload_rate"] / 1e9, bus["download_rate"] / 1e9
    return measurement(name, f"{up:.1f} GB/s to the device, {down:.1f} GB/s back", **bus)


def bus_use(context: Context, workload: Workload, precision: str, name: str) -> Row:
    """The bytes are those that the batches need, so a cache on the device can give over 100%."""
    seconds = streamed_run(context, workload, precision).seconds
    bus = peers.measure_bus(context, workload)
    # The two ways work at once, so the busier one is the limit.
    floor = max(bus[f"{way}_bytes"] / bus[f"{way}_rate"] for way in ("upload", "download"))
    share = floor / seconds
    return measurement(
        name,
        f"{share:.0%}: {milliseconds(seconds)} with --history {host_history(context, workload)}; "
        f"the bus needs {milliseconds(floor)} for {bus['upload_bytes'] / 1e6:.0f} MB up "
        f"and {bus['download_bytes'] / 1e6:.0f} MB down",
        share=share,
        seconds=seconds,
        floor_seconds=floor,
    )


def streaming(context: Context) -> Iterator[Task]:
    gin, sage = workloads(context)
    yield "the bus's bandwidth", partial(bus_bandwidth, context, sage)
    for workload, title, make in (
        (gin, "streamed, against resident", streaming_cost),
        (sage, "streamed, against the bus", bus_use),
    ):
        for history in HOST_HISTORIES:
            name = f"{workload.name}, fp32: streamed epoch, --history {history}"
            ours = partial(run_from_host, history=history)
            yield name, partial(epoch, context, workload, ours, "fp32")
        yield from by_precision(context, workload, title, make)


def streaming_peer(context: Context, workload: Workload) -> Iterator[Task]:
    title = "streamed, against streamed PyG"
    return by_precision(context, workload, title, race, streamed_run, peers.STREAMED)


def streaming_gin(context: Context) -> Iterator[Task]:
    return streaming_peer(context, cluster_workload(context))


def streaming_sage(context: Context) -> Iterator[Task]:
    return streaming_peer(context, social_workload(context))


def inference_share(context: Context, workload: Workload, precision: str, name: str) -> Row:
    run = resident_run(context, workload, precision, **{"eval-every": 1})
    seconds = run.median("eval_seconds")
    share = seconds / run.seconds
    more = "; it scores a fifth more graphs" if workload.generator == "cluster" else ""
    return measurement(
        name,
        f"{share:.0%}: {milliseconds(seconds)} against {milliseconds(run.seconds)}{more}",
        share=share,
        seconds=seconds,
        train_seconds=run.seconds,
    )


def inference(context: Context) -> Iterator[Task]:
    title = "layer-wise inference, against an epoch"
    for workload in workloads(context):
        yield from by_precision(context, workload, title, inference_share)
