# mypy: allow-subclassing-any
"""PyG's GIN and GraphSAGE. Each gives the own nodes' scores, and a term to add to the loss."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Protocol

import torch
from torch import Tensor, nn
from torch_geometric.nn import GINConv, SAGEConv
from torch_geometric.typing import OptPairTensor

# Takes a layer's number and output, and gives the next layer's input.
Exchange = Callable[[int, Tensor], Tensor]


class Neighbors(Protocol):
    """A layer's edges. Each method gives a row for each node that the layer computes."""

    def own(self, x: Tensor) -> Tensor: ...
    def total(self, x: Tensor) -> Tensor: ...
    def mean(self, x: Tensor) -> Tensor: ...


class FastGinConv(GINConv):
    def propagate(self, edge_index: Neighbors, x: OptPairTensor, size: object) -> Tensor:
        return edge_index.total(x[0])


class FastSageConv(SAGEConv):
    def propagate(self, edge_index: Neighbors, x: OptPairTensor, size: object) -> Tensor:
        return edge_index.mean(x[0])


class Gin(nn.Module):
    """The model of recipes/cluster-gin.toml, with its Lipschitz penalty."""

    def __init__(self, features: int, hidden: int, classes: int, layers: int) -> None:
        super().__init__()
        self.input = nn.Linear(features, hidden)
        self.sums = nn.ModuleList(FastGinConv(nn.Identity(), train_eps=True) for _ in range(layers))
        self.mlps = nn.ModuleList(
            nn.Sequential(
                nn.Linear(hidden, hidden),
                nn.BatchNorm1d(hidden, track_running_stats=False),
                nn.ReLU(inplace=True),
                nn.Linear(hidden, hidden),
                nn.ReLU(inplace=True),
            )
            for _ in range(layers)
        )
        self.output = nn.Linear(hidden, classes)

    def forward(
        self, x: Tensor, edges: Sequence[Neighbors], exchange: Exchange
    ) -> tuple[Tensor, Tensor]:
        last = len(self.mlps) - 1
        penalty = x.new_zeros(())
        x = self.input(x).relu_()
        for layer, mlp in enumerate(self.mlps):
            own = edges[layer].own(x)
            summed = self.sums[layer]((x, own), edges[layer])
            out = mlp(summed)
            if 0 < layer < last:
                noisy = mlp(summed.add(torch.randn_like(summed), alpha=0.1))
                penalty = penalty + (out - noisy).norm(dim=1).mean() / last
            x = out + own
            if layer < last:
                x = exchange(layer, x)
        return self.output(x), penalty


class Sage(nn.Module):
    def __init__(self, features: int, hidden: int, classes: int, layers: int) -> None:
        super().__init__()
        widths = [features, *[hidden] * (layers - 1), classes]
        self.convolutions = nn.ModuleList(FastSageConv(*pair) for pair in pairwise(widths))
        self.dropout = nn.Dropout(0.5)

    def forward(
        self, x: Tensor, edges: Sequence[Neighbors], exchange: Exchange
    ) -> tuple[Tensor, Tensor]:
        for layer, convolution in enumerate(self.convolutions):
            if layer > 0:
                x = self.dropout(exchange(layer - 1, x.relu_()))
            x = convolution((x, edges[layer].own(x)), edges[layer])
        return x, x.new_zeros(())
