"""Reads a graph that `hindsight generate` wrote, which is undirected and has no loops."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

UNLABELLED = -100  # What cross_entropy ignores.


@dataclass(frozen=True)
class Graph:
    x: Tensor
    y: Tensor  # Only training nodes have a label.
    classes: int
    sources: Tensor
    targets: Tensor

    @staticmethod
    def read(folder: Path, device: torch.device) -> "Graph":
        x, y, trained, edges = (
            torch.from_numpy(np.load(folder / f"{name}.npy")).to(device)
            for name in ("x", "y", "train_idx", "edge_index")
        )
        labels = torch.full_like(y, UNLABELLED).index_copy_(0, trained, y[trained])
        return Graph(x, labels, int(y.max()) + 1, *edges)


@dataclass(frozen=True)
class Clusters:
    order: Tensor  # The nodes, cluster by cluster.
    offsets: list[int]

    @staticmethod
    def read(checkpoint: Path, graph: Graph) -> "Clusters":
        """Those of the training graph. docs/file-formats.md describes the file."""
        with checkpoint.open("rb") as file:
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            arrays = {array["name"]: file.read(array["bytes"]) for array in header["arrays"]}
        order, offsets = (
            np.frombuffer(arrays[f"cut/training/{name}"], "<i4").astype(np.int64)
            for name in ("user_ids", "clusters")
        )
        if len(order) != len(graph.y):
            raise ValueError(f"{checkpoint} is not of a graph of {len(graph.y)} nodes")
        return Clusters(torch.from_numpy(order).to(graph.y.device), offsets.tolist())


def compress(rows: Tensor, columns: Tensor, height: int, width: int) -> tuple[Tensor, Tensor]:
    """The offsets and the sorted columns of a CSR matrix."""
    offsets = torch.zeros(height + 1, dtype=torch.int32, device=rows.device)
    offsets[1:] = rows.bincount(minlength=height).cumsum(0)
    return offsets, ((rows * width + columns).sort().values % width).int()
