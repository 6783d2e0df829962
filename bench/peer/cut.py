"""Prints the seconds that pyg-lib's METIS takes to cut a folder of .npy files, loading included."""

import argparse
import time
from pathlib import Path

from gas import Batches
from train import Dataset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", type=int, required=True)
    parser.add_argument("--partition", type=Path, required=True, help="a file to save it in")
    flags = parser.parse_args()
    flags.partition.unlink(missing_ok=True)
    start = time.perf_counter()
    Batches(Dataset(flags.data).adjacency, flags.parts, 1, [], flags.partition)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
