"""Reads an edge list as users of PyTorch Geometric do, or with --write makes a random one."""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from gas import peak_rss_mb
from torch_geometric.utils import to_undirected

LINES_PER_NODE = 10


def write(file: Path, lines: int) -> None:
    ends = np.random.default_rng(0).integers(0, lines // LINES_PER_NODE, (lines, 2))
    pd.DataFrame(ends, columns=["source", "target"]).to_csv(file, index=False)


def read(file: Path) -> None:
    start = time.perf_counter()
    edges = to_undirected(torch.tensor(pd.read_csv(file).to_numpy().T))
    figures = {"seconds": time.perf_counter() - start, "peak_rss_mb": peak_rss_mb()}
    print(json.dumps({**figures, "edges": int((edges[0] < edges[1]).sum())}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--write", type=int, metavar="LINES")
    flags = parser.parse_args()
    if flags.write:
        write(flags.file, flags.write)
    else:
        read(flags.file)


if __name__ == "__main__":
    main()
