"""Groups clusters into fixed batches, so that a step has nothing left to assemble."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from .graph import Clusters, Graph, compress

# torch.compile would compile the step again for a size of 0, and again for 1.
LEAST_HALO = 2


@dataclass(frozen=True)
class Batch:
    own: slice  # Nodes are numbered batch by batch, so a push is one copy.
    halo: Tensor
    x: Tensor  # Of the own nodes, and then the halo.
    y: Tensor
    degrees: Tensor  # A column, in which a node without neighbours has 1.
    # The offsets and columns of the matrix and of its transpose, or else targets and sources.
    edges: list[Tensor]

    def moved(self, move: Callable[[Tensor], Tensor], halo: Tensor) -> "Batch":
        edges = [move(part) for part in self.edges]
        return Batch(self.own, halo, move(self.x), move(self.y), move(self.degrees), edges)


def make_batches(graph: Graph, clusters: Clusters, batch_size: int, as_csr: bool) -> list[Batch]:
    """Consecutive clusters, as under `--batching fixed`."""
    position = clusters.order.argsort()
    x, y = graph.x[clusters.order], graph.y[clusters.order]
    sources, targets = position[graph.sources], position[graph.targets]

    batches = []
    for begin, end in pairwise([*clusters.offsets[:-1:batch_size], len(y)]):
        size = end - begin
        kept = (targets >= begin) & (targets < end)
        rows, neighbors = targets[kept] - begin, sources[kept]
        outside = (neighbors < begin) | (neighbors >= end)
        halo, slots = neighbors[outside].unique(return_inverse=True)
        halo = torch.cat([halo, halo.new_zeros(max(0, LEAST_HALO - len(halo)))])
        columns = (neighbors - begin).masked_scatter_(outside, slots + size)
        width = size + len(halo)
        offsets, sorted_columns = compress(rows, columns, size, width)
        if as_csr:
            edges = [offsets, sorted_columns, *compress(columns, rows, width, size)]
        else:
            edges = [rows.sort().values.int(), sorted_columns]
        degrees = offsets.diff().clamp(min=1).float().unsqueeze(1).clone()
        inputs = torch.cat([x[begin:end], x[halo]])
        batches.append(Batch(slice(begin, end), halo, inputs, y[begin:end].clone(), degrees, edges))
    return batches
