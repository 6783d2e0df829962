"""Times an epoch from Python beside the command line's: ./run python bench/python_epoch.py DATA"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np

import hindsight
from hindsight._job import Metrics

KEYS = {"model": "sage", "layers": 3, "hidden": 256, "parts": 80, "batch-size": 10, "epochs": 4}


def from_command_line(folder: Path) -> list[Metrics]:
    flags = [f"--{key}={value}" for key, value in KEYS.items()]
    command = [sys.executable, "-m", "hindsight", "train", str(folder), "--json", *flags]
    printed = subprocess.run(command, check=True, capture_output=True).stdout
    return [json.loads(line) for line in printed.splitlines()[:-1]]


def from_python(folder: Path) -> list[Metrics]:
    arrays = {file.stem: np.load(file) for file in folder.glob("*.npy")}
    return hindsight.train(arrays, verbose=False, **KEYS).epochs  # type: ignore[arg-type]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of .npy files")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    program: list[float] = []
    package: list[float] = []
    for _ in range(options.rounds):
        runs = from_command_line(options.data), from_python(options.data)
        if len({tuple(epoch["loss"] for epoch in run) for run in runs}) > 1:
            sys.exit("the losses differ")
        # The first epoch pays for touching new memory.
        for seconds, run in zip((program, package), runs, strict=True):
            seconds.extend(epoch["train_seconds"] + epoch["eval_seconds"] for epoch in run[1:])
    theirs, ours = statistics.median(program), statistics.median(package)
    print(f"command line {theirs:.3f} s, Python {ours:.3f} s: {ours / theirs - 1:+.1%}")


if __name__ == "__main__":
    main()
