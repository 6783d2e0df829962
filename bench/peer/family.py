# mypy: allow-subclassing-any
"""GAT, GCNII and PNA, as `hindsight train` builds them. They are called as those of networks.py."""

from itertools import pairwise, product

import torch
from gas import Exchange
from torch import Tensor, nn
from torch_geometric.nn import GATConv, GCN2Conv, MessagePassing
from torch_geometric.utils import spmm
from torch_sparse import SparseTensor  # type: ignore[import-not-found]


class Gat(nn.Module):
    """The graph already has its loops. The last layer has one head."""

    def __init__(self, features: int, hidden: int, classes: int, layers: int, heads: int) -> None:
        super().__init__()
        results = [*[(hidden // heads, heads)] * (layers - 1), (classes, 1)]
        self.convolutions = nn.ModuleList(
            GATConv(hidden if layer > 0 else features, *result, dropout=0.5, add_self_loops=False)
            for layer, result in enumerate(results)
        )
        self.dropout = nn.Dropout(0.5)

    def forward(
        self, x: Tensor, adjacency: SparseTensor, exchange: Exchange
    ) -> tuple[Tensor, Tensor]:
        for layer, convolution in enumerate(self.convolutions):
            if layer > 0:
                x = self.dropout(exchange(layer - 1, nn.functional.elu_(x)))
            x = convolution((x, x[: adjacency.size(0)]), adjacency)
        return x, torch.zeros(())


class Gcn2(nn.Module):
    """The graph is already normalised."""

    def __init__(self, features: int, hidden: int, classes: int, layers: int) -> None:
        super().__init__()
        self.input = nn.Linear(features, hidden)
        self.convolutions = nn.ModuleList(
            GCN2Conv(hidden, alpha=0.1, theta=0.5, layer=layer + 1, normalize=False)
            for layer in range(layers)
        )
        self.output = nn.Linear(hidden, classes)
        self.dropout = nn.Dropout(0.5)

    def forward(
        self, x: Tensor, adjacency: SparseTensor, exchange: Exchange
    ) -> tuple[Tensor, Tensor]:
        x = self.input(x).relu_()
        first = x[: adjacency.size(0)]
        for layer, convolution in enumerate(self.convolutions):
            if layer > 0:
                x = exchange(layer - 1, x)
            x = convolution(self.dropout(x), first, adjacency).relu_()
        return self.output(self.dropout(x)), torch.zeros(())


class PnaConv(MessagePassing):
    """PyGAS's form, with four aggregators and three scalers."""

    def __init__(self, features: int, out: int, mean_log_degree: float) -> None:
        super().__init__(aggr=None)
        self.pairs = list(product(("mean", "max", "min", "sum"), range(3)))
        self.before = nn.ModuleList(nn.Linear(features, out) for _ in self.pairs)
        self.after = nn.ModuleList(nn.Linear(out, out) for _ in self.pairs)
        self.root = nn.Linear(features, out)
        self.mean_log_degree = mean_log_degree
        self.fuse = True

    def forward(self, x: Tensor, adjacency: SparseTensor) -> Tensor:
        return self.propagate(adjacency, x=x).add_(self.root(x[: adjacency.size(0)]))

    def message_and_aggregate(self, adj_t: SparseTensor, x: Tensor) -> Tensor:
        logs = adj_t.storage.rowcount().log1p()[:, None]
        factors = [logs / self.mean_log_degree, logs.sign() * self.mean_log_degree / (logs + 1e-5)]
        out = x.new_zeros(len(logs), self.root.out_features)
        for (reduce, scaler), before, after in zip(
            self.pairs, self.before, self.after, strict=True
        ):
            messages = before(x).relu_()
            # The faster of the two fused products for each reduction.
            extreme = reduce in ("max", "min")
            term = after(
                spmm(adj_t, messages, reduce) if extreme else adj_t.matmul(messages, reduce)
            )
            out = out.add_(term) if scaler == 0 else out.addcmul_(term, factors[scaler - 1])
        return out


class Pna(nn.Module):
    def __init__(
        self, features: int, hidden: int, classes: int, layers: int, mean_log_degree: float
    ) -> None:
        super().__init__()
        widths = [features, *[hidden] * (layers - 1), classes]
        self.convolutions = nn.ModuleList(
            PnaConv(*pair, mean_log_degree) for pair in pairwise(widths)
        )
        self.dropout = nn.Dropout(0.5)

    def forward(
        self, x: Tensor, adjacency: SparseTensor, exchange: Exchange
    ) -> tuple[Tensor, Tensor]:
        for layer, convolution in enumerate(self.convolutions):
            if layer > 0:
                x = self.dropout(exchange(layer - 1, x.relu_()))
            x = convolution(x, adjacency)
        return x, torch.zeros(())
