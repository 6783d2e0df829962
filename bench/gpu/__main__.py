"""Checks and measures Hindsight on this machine's GPU, from a bundle or after building it.

Prints a Markdown table and a line of JSON. The exit status is 1 if a check fails or cannot be made,
2 if there is no GPU, and otherwise 0. Times and memory are only reported.
"""

import argparse
import json
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from . import accuracy, agreement, machine, performance, speed, suites, workloads
from .build import Build, build_offline, build_preset, find_torch, open_bundle
from .context import Context, Task
from .report import REHEARSAL, Report, Row, failure, measurement
from .shell import ROOT, Shell, StepError, say


@dataclass(frozen=True)
class Step:
    tasks: Callable[[Context], Iterator[Task]]
    timed: bool = False  # Its tasks then have the machine to themselves.


# The most informative come first.
STEPS = {
    "smoke": Step(agreement.smoke),
    "tests": Step(suites.tests),
    "accuracy": Step(accuracy.accuracy),
    "agreement": Step(agreement.agreement),
    "invariants": Step(suites.invariants),
    "workflows": Step(agreement.workflows),
    "graphs": Step(workloads.graphs),
    "resident": Step(speed.resident, timed=True),
    "eager": Step(speed.eager, timed=True),
    "compiled-gin": Step(speed.compiled_gin, timed=True),
    "compiled-sage": Step(speed.compiled_sage, timed=True),
    "sampling": Step(speed.sampling, timed=True),
    "sampling-peer": Step(speed.sampling_peer, timed=True),
    "streaming": Step(speed.streaming, timed=True),
    "streaming-gin": Step(speed.streaming_gin, timed=True),
    "streaming-sage": Step(speed.streaming_sage, timed=True),
    "inference": Step(speed.inference, timed=True),
    "memory": Step(performance.memory),
    "transfers": Step(performance.transfers, timed=True),
    "sanitizer": Step(suites.sanitizer),
    "python": Step(agreement.package),
    "compute": Step(performance.compute, timed=True),
    "benchmarks": Step(performance.benchmarks, timed=True),
}
NO_GPU = 2


def absolute(text: str) -> Path:
    return Path(text).resolve()


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__)
    add = parser.add_argument
    steps = ["build", *STEPS]
    add("--only", nargs="+", choices=steps, default=steps, metavar="STEP", help=", ".join(steps))
    add("--quick", action="store_true", help="smaller graphs and fewer runs")
    add("--rehearse", action="store_true", help="test this script on the CPU, at tiny sizes")
    add("--python", default="python3", help="has PyTorch, and runs the peer")
    cora = ROOT / "cora"
    add(
        "--cora",
        type=absolute,
        metavar="DIR",
        default=cora if cora.exists() else None,
        help="its Planetoid files; by default a bundle's, or a download",
    )
    add("--libraries", type=absolute, metavar="DIR", help="build offline; see ./run gpu-libraries")
    add("--built", type=absolute, metavar="DIR", help="use this CMake build folder as it is")
    work = ROOT / "build" / "gpu-check"
    add("--work", type=absolute, metavar="DIR", default=work, help="for graphs (6 GB) and builds")
    add("--out", type=absolute, metavar="DIR", help="for reports and the log (default: --work)")
    add("--timeout", type=float, metavar="S", default=170, help="the most seconds for each step")
    add(
        "--exec", nargs=argparse.REMAINDER, help="run only this command, with the check's variables"
    )
    flags = parser.parse_args()
    flags.out = flags.out or flags.work
    if flags.libraries and not (flags.libraries / "include" / "metis.h").exists():
        parser.error(f"{flags.libraries} was not made by ./run gpu-libraries")
    if flags.built and not (flags.built / "CMakeCache.txt").exists():
        parser.error(f"{flags.built} is not a CMake build folder")
    python = shutil.which(flags.python)
    if not python:
        parser.error(f"--python: cannot find {flags.python}")
    flags.python = str(Path(python).absolute())  # Its link leads out of a virtual environment.
    try:
        for folder in (flags.work, flags.out):
            folder.mkdir(parents=True, exist_ok=True)
        (flags.out / "log.txt").write_text("")
    except OSError as error:
        parser.error(f"cannot write to {error.filename}: {error.strerror}")
    return flags


def make_build(flags: argparse.Namespace, shell: Shell, gpus: list[machine.Gpu]) -> Build:
    if flags.built:
        return Build(flags.built)
    if Build(ROOT).bundled:
        return open_bundle(shell, flags.python)
    if flags.libraries:
        libtorch = Path(find_torch(shell, flags.python)["folder"])
        return build_offline(flags.work / "offline", flags.libraries, libtorch, gpus)
    return build_preset(os.environ.get("HINDSIGHT_PRESET", "cuda") if flags.rehearse else "cuda")


def make_row(task: Task) -> Row:
    name, make = task
    try:
        return make(name)
    except StepError as error:
        return failure(name, error)
    except Exception as error:  # Such as output of another shape; the other rows still count.
        return failure(name, repr(error))


def run_step(context: Context, step: Step, report: Report, out: Path) -> None:
    with ThreadPoolExecutor(1 if step.timed else machine.side_by_side()) as pool:
        for made in as_completed([pool.submit(make_row, task) for task in step.tasks(context)]):
            row = report.add(made.result())
            say(f"{row.name}: {row.result} [{row.verdict.value}]")
            report.save(out)  # What is known survives an interruption.


def run_steps(context: Context, flags: argparse.Namespace, report: Report) -> None:
    for name in (name for name in STEPS if name in flags.only):
        start = time.monotonic()
        context.shell.deadline = start + flags.timeout
        run_step(context, STEPS[name], report, flags.out)
        report.step_seconds[name] = round(time.monotonic() - start, 1)
        say(f"the step {name} took {report.step_seconds[name]} s")


def main() -> int:
    # Ctrl-C ends us at once, as any other signal does, and the programs end with us.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    flags = parse_flags()
    shell = Shell(flags.out / "log.txt", {"HINDSIGHT_CACHE": str(flags.work / "cache")})
    gpus = machine.list_gpus(shell)
    if flags.rehearse:
        say(REHEARSAL)
        shell.variables["OMP_WAIT_POLICY"] = "passive"  # Its runs are tiny, and may share cores.
    elif not gpus:
        say("nvidia-smi finds no GPU here. Use a machine that has one, or --rehearse on the CPU.")
        return NO_GPU

    report = Report(flags.rehearse, machine.describe(gpus))
    start = time.monotonic()
    try:
        build = make_build(flags, shell, gpus)
        info = json.loads(shell.output([build.program("hindsight"), "info", "--json"]))
    except StepError as error:
        report.add(failure("build", error))
    else:
        if flags.exec:
            os.chdir(ROOT)
            os.execvpe(flags.exec[0], flags.exec, os.environ | shell.variables)
        if not flags.rehearse and not info.get("gpus"):
            say("this build sees no GPU. It needs CUDA, a driver of version 580 or later, and a")
            say("GPU that CUDA_VISIBLE_DEVICES does not hide.")
            return NO_GPU
        report.setting |= {key: info[key] for key in ("version", "revision", "libtorch")}
        report.setting["sizes"] = "tiny" if flags.rehearse else "quick" if flags.quick else "full"
        report.add(measurement("build", f"ready after {time.monotonic() - start:.0f} s"))
        report.save(flags.out)
        cora = str(flags.cora or "cora")
        context = Context(
            shell,
            build,
            flags.work,
            flags.python,
            flags.libraries,
            cora,
            flags.rehearse,
            flags.quick,
        )
        run_steps(context, flags, report)

    report.save(flags.out)
    print(report.markdown(), report.json(), sep="\n", end="")
    say(f"report.md, report.json and log.txt are in {flags.out}")
    return 1 if report.failed() else 0


if __name__ == "__main__":
    sys.exit(main())
