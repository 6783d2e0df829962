"""Trains through the Python package in one of a user's settings, and prints as `train --json`."""

import argparse
import contextlib
import json
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Data

import hindsight


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of .npy files")
    parser.add_argument("setting", choices=["arrays", "resident", "stream", "fp32_precision"])
    parser.add_argument("keys", type=json.loads, help="those of a recipe, as JSON")
    flags = parser.parse_args()
    keys = {key.replace("-", "_"): value for key, value in flags.keys.items()}
    on_gpu = keys["device"] != "cpu"

    data = Data(**{file.stem: torch.from_numpy(np.load(file)) for file in flags.data.glob("*.npy")})
    with contextlib.ExitStack() as surroundings:
        if flags.setting == "resident":
            data = data.to(keys["device"])
        elif flags.setting == "stream" and on_gpu:
            surroundings.enter_context(torch.cuda.stream(torch.cuda.Stream()))
        elif flags.setting == "fp32_precision":
            torch.backends.cuda.matmul.fp32_precision = "tf32"
            keys["precision"] = "tf32" if on_gpu else "fp32"
        run = hindsight.train(data, verbose=False, **keys)
    for line in [*run.epochs, run.metrics]:
        print(json.dumps(line))


if __name__ == "__main__":
    main()
