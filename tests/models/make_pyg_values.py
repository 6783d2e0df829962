# mypy: allow-subclassing-any
"""Writes pyg_values.json: what PyTorch Geometric's layers give, in float64, on one small graph.

Needs PyTorch and PyG. Each layer's parameters and their gradients are saved under our names and in
our shapes. The gradients are of the output's dot product with `direction`.
"""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import torch
import torch_geometric
from torch import Tensor, nn
from torch_geometric import nn as pyg
from torch_geometric.utils import degree, softmax

NODES, WIDTH, OUT, TYPES = 10, 4, 3, 3


def drawn(*shape: int) -> Tensor:
    """Short decimals, which keep the file small."""
    return (torch.rand(shape) * 2 - 1).round(decimals=3)


torch.set_default_dtype(torch.float64)
torch.manual_seed(0)
# Directed, with a loop at node 3. No edge enters node 8, and node 9 has none at all.
EDGES = torch.tensor(
    [
        [1, 2, 5, 8, 0, 6, 0, 1, 7, 3, 4, 2, 6, 0, 4, 7, 8, 5, 1, 3],
        [0, 0, 0, 0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 5, 5, 6, 6, 7, 7],
    ]
)
WEIGHTS = drawn(EDGES.size(1)).abs() + 0.25
KINDS = torch.randint(TYPES, (EDGES.size(1),))
ATTRIBUTES = torch.cat([KINDS.unsqueeze(1), drawn(EDGES.size(1), 1)], dim=1)
X = drawn(NODES, WIDTH).requires_grad_()


class Aggregation(pyg.MessagePassing):
    def forward(self, x: Tensor) -> Tensor:
        return self.propagate(EDGES, x=x)


class Pna(nn.Module):
    """PyGAS's PNA: linear, ReLU, aggregate, linear and scale for each pair, and a root term."""

    def __init__(self) -> None:
        super().__init__()
        logs = degree(EDGES[1], NODES).log1p().unsqueeze(1)
        # Our attenuation is zero without edges, where the plain inverse would be 100,000-fold.
        scales = [1, logs / logs.mean(), (logs > 0) * logs.mean() / (logs + 1e-5)]
        self.pairs = list(product(map(Aggregation, ["mean", "max", "min", "sum"]), scales))
        self.before = nn.ModuleList(nn.Linear(WIDTH, OUT) for _ in self.pairs)
        self.after = nn.ModuleList(nn.Linear(OUT, OUT) for _ in self.pairs)
        self.root = nn.Linear(WIDTH, OUT)

    def forward(self, x: Tensor) -> Tensor:
        parts = zip(self.pairs, self.before, self.after, strict=True)
        return self.root(x) + sum(
            scale * after(aggregate(before(x).relu()))
            for (aggregate, scale), before, after in parts
        )


class Differences(pyg.MessagePassing):
    """A user's own message, which needs both gathers and the softmax."""

    def forward(self, x: Tensor) -> Tensor:
        return self.propagate(EDGES, x=x)

    def message(self, x_i: Tensor, x_j: Tensor, index: Tensor) -> Tensor:
        return softmax(x_i * x_j, index, num_nodes=NODES) * (x_j - 2 * x_i)


@dataclass
class Case:
    layer: nn.Module
    call: Callable[[nn.Module], Tensor]
    names: dict[str, str]  # PyG's to ours, where they differ.
    reshape: Callable[[str, Tensor], Tensor] = lambda _, value: value


def gat_case(concat: bool) -> Case:
    return Case(
        pyg.GATConv(WIDTH, OUT, heads=2, concat=concat),
        lambda layer: layer(X, EDGES),
        {"lin.weight": "weight", "att_src": "att_source", "att_dst": "att_target"},
        lambda name, value: value.squeeze(0) if name.startswith("att") else value,
    )


def rgcn_shape(name: str, value: Tensor) -> Tensor:
    return value if name == "root.bias" else value.transpose(-1, -2).reshape(-1, WIDTH)


def cases() -> dict[str, Case]:
    first = X.tanh()  # Stands for the first embedding.
    return {
        "sage": Case(
            pyg.SAGEConv(WIDTH, OUT),
            lambda layer: layer(X, EDGES),
            {"lin_l": "neighbors", "lin_r": "root"},
        ),
        "gcn": Case(
            pyg.GCNConv(WIDTH, OUT),
            lambda layer: layer(X, EDGES, WEIGHTS),
            {"lin.weight": "weight"},
        ),
        "gin": Case(pyg.GINConv(nn.Identity(), train_eps=True), lambda layer: layer(X, EDGES), {}),
        "gat": gat_case(concat=True),
        "gat averaged": gat_case(concat=False),
        "appnp": Case(pyg.APPNP(K=1, alpha=0.2), lambda layer: layer(X, EDGES, WEIGHTS), {}),
        "gcn2": Case(
            pyg.GCN2Conv(WIDTH, alpha=0.2, theta=2 * (math.exp(0.4) - 1), layer=2),  # beta is 0.4
            lambda layer: layer(X, first, EDGES, WEIGHTS),
            {"weight1": "weight"},
            lambda _, value: value.t(),
        ),
        "pna": Case(Pna(), lambda layer: layer(X), {}),
        "gine": Case(
            pyg.GINEConv(nn.Linear(WIDTH, OUT), train_eps=True, edge_dim=2),
            lambda layer: layer(X, EDGES, ATTRIBUTES),
            {"lin.": "edge.", "nn.": "update."},
        ),
        "rgcn": Case(
            pyg.RGCNConv(WIDTH, OUT, TYPES),
            lambda layer: layer(X, EDGES, KINDS),
            {"weight": "relations.weight", "root": "root.weight", "bias": "root.bias"},
            rgcn_shape,
        ),
        **{
            f"messages {how}": Case(Differences(how), lambda layer: layer(X), {})
            for how in ("sum", "mean", "max", "min")
        },
    }


def saved(value: Tensor) -> dict[str, Any]:
    values = [float(f"{number:.7g}") for number in value.flatten().tolist()]
    return {"shape": list(value.shape), "values": values}


def values_of(case: Case) -> dict[str, Any]:
    for parameter in case.layer.parameters():
        parameter.data = drawn(*parameter.shape)
    X.grad = None
    output = case.call(case.layer)
    direction = drawn(*output.shape)
    output.backward(direction)
    parameters, gradients = {}, {}
    for theirs, parameter in case.layer.named_parameters():
        prefix = next((prefix for prefix in case.names if theirs.startswith(prefix)), "")
        ours = case.names.get(prefix, "") + theirs.removeprefix(prefix)
        parameters[ours] = saved(case.reshape(ours, parameter))
        gradients[ours] = saved(case.reshape(ours, parameter.grad))
    return {
        "parameters": parameters,
        "output": saved(output),
        "direction": saved(direction),
        "gradients": gradients,
        "x_gradient": saved(X.grad),
    }


def main() -> None:
    entries = {
        "made_with": f"PyG {torch_geometric.__version__}, PyTorch {torch.__version__}",
        "sources": EDGES[0].tolist(),
        "targets": EDGES[1].tolist(),
        "weights": saved(WEIGHTS),
        "attributes": saved(ATTRIBUTES),
        "x": saved(X),
        **{name: values_of(case) for name, case in cases().items()},
    }
    compact = json.JSONEncoder(separators=(",", ":"))
    lines = (f'"{name}":{compact.encode(value)}' for name, value in entries.items())
    Path(__file__).with_name("pyg_values.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
