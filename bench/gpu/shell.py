"""Runs programs within a deadline, logs their output as it comes, and leaves none behind."""

import itertools
import math
import os
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

# The checkout, or the folder of a bundle, which has the same layout.
ROOT = Path(__file__).resolve().parents[2]

# Starts a program beside a watcher that kills their process group once standard input closes. We
# hold its other end, so the program and its children end with us even if we are killed outright.
ON_A_LEASH = 'exec 3<&0 </dev/null; { read -r _ <&3; kill -KILL 0; } >&- 2>&- & exec "$@" 3<&-'


class StepError(Exception):
    """Something could not be checked."""


def say(message: str) -> None:
    print(f"gpu-check: {message}", file=sys.stderr, flush=True)


def as_arguments(flags: Mapping[str, object]) -> list[str]:
    """A boolean is a switch, as in --name and --no-name."""
    return [
        f"--{'' if value else 'no-'}{name}" if isinstance(value, bool) else f"--{name}={value}"
        for name, value in flags.items()
    ]


@dataclass(frozen=True)
class Finished:
    program: str
    status: int
    stdout: str
    stderr: str
    out_of_time: bool

    def last_words(self) -> str:
        if self.out_of_time:
            return f"{self.program} was stopped when the step ran out of time; see --timeout"
        line = (self.stderr.strip() or self.stdout.strip()).rpartition("\n")[2]
        return f"{self.program} ended with status {self.status} ({line[:300]})"


@dataclass
class Shell:
    """Several threads may run programs at once. A number marks each one's lines in the log."""

    log: Path
    variables: dict[str, str] = field(default_factory=dict)
    deadline: float = math.inf  # By time.monotonic().
    numbers: Iterator[int] = field(default_factory=lambda: itertools.count(1))

    def search_path(self, name: str, *first: object) -> str:
        """The value of a variable such as PYTHONPATH, with more folders in front."""
        rest = (os.environ | self.variables).get(name)
        return os.pathsep.join(str(folder) for folder in [*first, rest] if folder)

    def prepend(self, name: str, *first: object) -> None:
        self.variables[name] = self.search_path(name, *first)

    def note(self, number: int, line: str) -> None:
        with self.log.open("a") as log:
            log.write(f"[{number}] {line.rstrip()}\n")

    def run(
        self,
        command: Sequence[object],
        variables: Mapping[str, str] | None = None,
        kill_at: Callable[[str], bool] = lambda _: False,
    ) -> Finished:
        """Kills the program at the first line of its standard output that `kill_at` accepts."""
        words, variables = [str(word) for word in command], dict(variables or {})
        start, number = time.monotonic(), next(self.numbers)
        if start >= self.deadline:
            raise StepError("the step ran out of time; see --timeout")
        self.note(number, "$ " + shlex.join([*(f"{k}={v}" for k, v in variables.items()), *words]))
        process = subprocess.Popen(
            ["sh", "-c", ON_A_LEASH, "sh", *words],
            cwd=ROOT,
            env=os.environ | self.variables | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        out: list[str] = []
        err: list[str] = []

        def read(stream: IO[str], lines: list[str]) -> None:
            for line in stream:
                lines.append(line)
                self.note(number, line)
                if lines is out and kill_at(line):
                    process.kill()

        readers = [
            threading.Thread(target=read, args=pair, daemon=True)
            for pair in ((process.stdout, out), (process.stderr, err))
        ]
        for reader in readers:
            reader.start()
        with process:
            out_of_time = not self.wait_and_unleash(process)
            for reader in readers:
                reader.join()
        self.note(number, f"status {process.returncode} after {time.monotonic() - start:.1f} s")
        name = Path(words[0]).name
        return Finished(name, process.returncode, "".join(out), "".join(err), out_of_time)

    def wait_and_unleash(self, process: subprocess.Popen[str]) -> bool:
        """Tells whether the program ended in time. Either way, nothing of its group goes on."""
        try:
            process.wait(self.deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            return False
        finally:
            if process.stdin:
                process.stdin.close()
        return True

    def output(self, command: Sequence[object], variables: Mapping[str, str] | None = None) -> str:
        """The standard output of a command that must succeed."""
        done = self.run(command, variables)
        if done.status != 0:
            raise StepError(done.last_words())
        return done.stdout
