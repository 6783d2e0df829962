"""The steps that hold training, prediction and resuming on the GPU against the CPU."""

import json
import math
import signal
from array import array
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

from .context import AGGREGATIONS, FEW_THREADS, Context, Flags, Run, Task, Workload, social
from .report import Row, check, skipped
from .shell import StepError, as_arguments

MODELS = ["sage", "gcn", "gin", "gat", "appnp", "gcn2", "pna", "sage-jk"]
HISTORIES = ["pinned", "device", "ram", "disk"]
LOSS_TOLERANCE = 1e-3  # It is relative. Sums come in another order on a GPU.
SCORE_TOLERANCE = 0.01
LOGIT_TOLERANCE = 1e-3  # It is relative to the largest logit.
# Adam would magnify rounding wherever a gradient is near zero.
PLAIN_STEPS: Flags = {"optimizer": "sgd", "momentum": 0.9, "lr": 0.02, "clip": 1, "epochs": 5}


def small_workload(context: Context, model: str) -> Workload:
    graph = social(context.sized(full=10_000, quick=10_000, rehearsal=1000), 16, 4)
    flags = {**graph.flags, **PLAIN_STEPS, **FEW_THREADS, "model": model, "hidden": 64}
    flags["batching"] = "regroup"  # Left to choose, histories on disk would get other batches.
    return Workload(model, graph.generator, graph.shape, flags)


def largest(gaps: Iterable[float]) -> float:
    """max() can pass over a NaN."""
    gaps = list(gaps)
    if not all(map(math.isfinite, gaps)):
        raise StepError("a loss, score or logit is not finite")
    return max(gaps)


def compare_runs(name: str, expected: Run, actual: Run) -> Row:
    pairs = list(zip(expected.epochs, actual.epochs, strict=True))
    loss = largest(abs(float(b["loss"]) / float(a["loss"]) - 1) for a, b in pairs)
    score = largest(abs(b[split] - a[split]) for a, b in pairs for split in ("val", "test"))
    return check(
        name,
        f"losses differ by {loss:.1e}, scores by {score:.4f}",
        f"at most {LOSS_TOLERANCE:.0e} and {SCORE_TOLERANCE}",
        loss <= LOSS_TOLERANCE and score <= SCORE_TOLERANCE,
        loss_gap=loss,
        score_gap=score,
    )


def compare_histories(context: Context, model: str, history: str, name: str) -> Row:
    workload = small_workload(context, model)
    actual = context.train(workload, {"history": context.place(history)})
    return compare_runs(name, context.train(workload, {"device": "cpu"}), actual)


def history_tasks(context: Context, models: list[str]) -> Iterator[Task]:
    for history, model in product(HISTORIES, models):
        name = f"GPU against CPU: {model}, --history {history}"
        yield name, partial(compare_histories, context, model, history)


def compare_setting(context: Context, flags: Flags, name: str) -> Row:
    workload = small_workload(context, MODELS[0])
    actual = context.train(workload, flags)
    return compare_runs(name, context.train(workload, {"device": "cpu"}), actual)


def compare_replays(context: Context, model: str, name: str) -> Row:
    workload, flags = small_workload(context, model), {"batching": "fixed"}
    actual = context.train(workload, flags)
    return compare_runs(name, context.train(workload, {**flags, "device": "cpu"}), actual)


def smoke(context: Context) -> Iterator[Task]:
    yield from history_tasks(context, MODELS[:1])
    settings = {"the graph on the host": context.placement("pinned")}
    settings |= {f"--gpu-aggregation {way}": {"gpu-aggregation": way} for way in AGGREGATIONS}
    for words, flags in settings.items():
        yield f"GPU against CPU: {MODELS[0]}, {words}", partial(compare_setting, context, flags)
    for model in MODELS[:3]:
        yield f"GPU against CPU: {model}, replayed steps", partial(compare_replays, context, model)


def agreement(context: Context) -> Iterator[Task]:
    return history_tasks(context, MODELS[1:3] if context.quick else MODELS[1:])


def compare_sampling(context: Context, model: str, name: str) -> Row:
    workload = small_workload(context, model)
    flags = {"method": "neighbor", "fanout": 5, "batch-size": 256, "eval-clusters": 4}
    actual = context.train(workload, flags)
    return compare_runs(name, context.train(workload, {**flags, "device": "cpu"}), actual)


def read_logits(file: Path) -> "array[float]":
    """Reads a float32 .npy file, since the Python that runs the check need not have NumPy."""
    return array("f", file.read_bytes()[10:].partition(b"\n")[2])


def compare_predictions(context: Context, model: str, name: str) -> Row:
    """One run that was trained on the GPU predicts on both devices."""
    workload, folder = small_workload(context, model), context.new_path(f"predict-{model}")
    context.train(workload, {"out": folder / "run"})

    def predict(device: str) -> "array[float]":
        command = [context.build.program("hindsight"), "predict", folder / "run"]
        flags = {"device": device, "out": folder / f"{device}.npy"}
        context.shell.output([*command, context.data(workload), *as_arguments(flags)])
        return read_logits(folder / f"{device}.npy")

    expected, actual = predict("cpu"), predict(context.device)
    gap = largest(abs(a - b) for a, b in zip(expected, actual, strict=True))
    gap /= largest(map(abs, expected))
    bound = f"at most {LOGIT_TOLERANCE:.0e}"
    return check(name, f"logits differ by {gap:.1e}", bound, gap <= LOGIT_TOLERANCE, gap=gap)


def resume_after_kill(context: Context, history: str, name: str) -> Row:
    """Our own kernel repeats its bits, so the resumed run must equal one that was left alone."""
    workload, folder = small_workload(context, "sage"), context.new_path(f"resume-{history}")
    flags = {"epochs": 30, "history": context.place(history), "gpu-aggregation": "own"}
    command = context.train_command(
        context.data(workload), {**workload.flags, **flags, "out": folder}
    )
    killed = context.shell.run(command, kill_at=lambda line: json.loads(line).get("epoch") == 3)
    if killed.status != -signal.SIGKILL or killed.out_of_time:
        raise StepError(f"the run was to be killed, but {killed.last_words()}")
    resumed = context.run([*command, "--resume"]).epochs
    whole = context.train(workload, flags).epochs
    first = resumed[0]["epoch"]
    same = [epoch["loss"] for epoch in resumed] == [epoch["loss"] for epoch in whole[first - 1 :]]
    result = f"went on from epoch {first}, to {'the same' if same else 'other'} losses"
    return check(name, result, "the same losses", same and first > 1)


def workflows(context: Context) -> Iterator[Task]:
    for history in HISTORIES:
        yield (
            f"a killed run resumes: --history {history}",
            partial(resume_after_kill, context, history),
        )
    for model in MODELS[:3] if context.quick else MODELS:
        yield f"GPU against CPU: {model}, sampled", partial(compare_sampling, context, model)
        yield f"GPU against CPU: {model}, predict", partial(compare_predictions, context, model)


def compare_package(context: Context, setting: str, name: str) -> Row:
    workload = small_workload(context, "sage")
    if (
        not context.build.bundled
        and context.shell.run([context.python, "-c", "import hindsight"]).status
    ):
        return skipped(name, f"{context.python} has no package hindsight")
    keys = json.dumps({**workload.flags, "device": context.device})
    command = [context.python, "-B", "-m", "gpu.package", context.data(workload), setting, keys]
    actual = context.run(command)
    return compare_runs(name, context.train(workload, {"device": "cpu"}), actual)


def package(context: Context) -> Iterator[Task]:
    settings = {
        "arrays": "a PyG Data",
        "resident": "a PyG Data that is on the device",
        "stream": "under a CUDA stream of the user's",
        "fp32_precision": "TF32, in a process that sets fp32_precision",
    }
    for setting, words in settings.items():
        yield (
            f"Python against the CPU's command line: {words}",
            partial(compare_package, context, setting),
        )
