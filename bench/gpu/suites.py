"""The steps that run the test programs' `cuda` cases, plainly and under compute-sanitizer."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .build import TEST_PROGRAMS
from .context import Context, Task
from .report import Row, check
from .shell import Finished, StepError


@dataclass(frozen=True)
class Cases:
    """What a test program has printed, which tells much even if it has crashed or been stopped."""

    done: Finished

    def marked(self, mark: str) -> list[str]:
        # The summary at the end names the failures again, without their times.
        return re.findall(
            rf"\[ +{mark} +\] ([^\s,]+).* \(\d+ ms\)$", self.done.stdout, re.MULTILINE
        )

    @property
    def good(self) -> bool:
        return self.done.status == 0 and bool(self.marked("OK"))

    def __str__(self) -> str:
        passed, skipped, failed = map(self.marked, ("OK", "SKIPPED", "FAILED"))
        text = f"{len(passed)} passed, {len(skipped)} skipped, {len(failed)} failed"
        if failed:
            text += ": " + ", ".join(failed[:5]) + (", ..." if len(failed) > 5 else "")
        started = re.findall(r"\[ RUN +\] (\S+)", self.done.stdout)
        if started and started[-1] not in {*passed, *skipped, *failed}:
            return f"{text}; in {started[-1]}, {self.done.last_words()}"
        return text if self.good or failed else f"{text}; {self.done.last_words()}"


def run_cases(
    context: Context, command: list[object], suites: str = "*", **variables: str
) -> Cases:
    """A rehearsal runs the same cases on the stand-in device."""
    device = "stand_in" if context.rehearsal else "cuda"
    # The programs run side by side, and their graphs are tiny.
    variables |= {
        "HINDSIGHT_REQUIRE_GPU": "1",
        "OMP_NUM_THREADS": "2",
        "OMP_WAIT_POLICY": "passive",
    }
    return Cases(context.shell.run([*command, f"--gtest_filter={suites}/{device}"], variables))


def run_suite(context: Context, program: str, name: str) -> Row:
    cases = run_cases(context, [context.build.program(program)])
    return check(name, str(cases), "all pass", cases.good, cases=len(cases.marked("OK")))


def tests(context: Context) -> Iterator[Task]:
    for program in TEST_PROGRAMS[:-1]:
        yield program, partial(run_suite, context, program)


def invariants(context: Context) -> Iterator[Task]:
    """The models' tests take longer than all the others, so they have a step to themselves."""
    yield TEST_PROGRAMS[-1], partial(run_suite, context, TEST_PROGRAMS[-1])


def find_sanitizer(context: Context) -> str:
    nvcc = Path(context.build.variable("CMAKE_CUDA_COMPILER") or "/usr/local/cuda/bin/nvcc")
    toolkits = [nvcc.resolve().parents[1], Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))]
    folders = [str(kit / folder) for kit in toolkits for folder in ("bin", "compute-sanitizer")]
    found = shutil.which("compute-sanitizer", path=os.pathsep.join(os.get_exec_path() + folders))
    if found:
        return found
    folder = context.install("compute-sanitizer", "nvidia-cuda-sanitizer-api==13.0.85")
    return str(next(folder.rglob("compute-sanitizer/compute-sanitizer")))


def run_memcheck(context: Context, program: str, suites: str, name: str) -> Row:
    # Tests provoke failing calls on purpose, and every status is checked anyway.
    options = ["--tool=memcheck", "--error-exitcode=1", "--report-api-errors=no"]
    sanitizer = [] if context.rehearsal else [find_sanitizer(context), *options]
    # An overrun by a kernel would otherwise land unseen in the allocator's own blocks.
    variables = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"} if program == "kernels_tests" else {}
    cases = run_cases(context, [*sanitizer, context.build.program(program)], suites, **variables)
    if context.rehearsal:
        return check(name, f"{cases}, without compute-sanitizer", "no errors", cases.good)
    summaries = re.findall(r"ERROR SUMMARY: (\d+) error", cases.done.stdout + cases.done.stderr)
    if not summaries:
        raise StepError(f"compute-sanitizer printed no summary; {cases}")
    errors = max(map(int, summaries))
    good = cases.good and errors == 0
    return check(name, f"{errors} errors; {cases}", "no errors", good, errors=errors)


def sanitizer(context: Context) -> Iterator[Task]:
    chosen = {"kernels_tests": "*", "history_tests": "*", "engine_tests": "*.TrainingAgrees*"}
    for program, suites in chosen.items():
        yield f"memcheck: {program}", partial(run_memcheck, context, program, suites)
