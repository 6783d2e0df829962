"""Faster forward passes for the slowest stock layers. They keep the layers' parameters and maths.

This goes beyond settings: it is what a user who profiles PyTorch Geometric could write by hand.
"""

from functools import partial

import torch
from onednn import OneDnnLinear
from torch import Tensor, nn
from torch_geometric.nn import GATConv, GCN2Conv
from torch_sparse import SparseTensor  # type: ignore[import-not-found]


def dropout(layer: nn.Dropout, x: Tensor) -> Tensor:
    """Draws a byte per element, where PyTorch draws a number for each on one thread."""
    if not layer.training:
        return x
    words = torch.empty((x.numel() + 7) // 8, dtype=torch.int64).random_(-(2**63), None)
    kept = words.view(torch.uint8)[: x.numel()].view_as(x).ge_(round(256 * layer.p))
    return x * kept.float().div_(1 - layer.p)


def attention(layer: GATConv, pair: tuple[Tensor, Tensor], adjacency: SparseTensor) -> Tensor:
    """Maps each row once, and makes no message per edge: each head is a sparse product."""
    x = layer.lin(pair[0])
    vectors = [torch.block_diag(*att[0]) for att in (layer.att_src, layer.att_dst)]
    source, target = (x @ torch.cat(vectors).t()).chunk(2, dim=1)
    scores = source.contiguous(), target[: adjacency.size(0)].contiguous()
    weights = layer.edge_updater(adjacency, alpha=scores, edge_attr=None)
    adjacency.fill_cache_()  # The heads share one transpose.
    heads = [
        adjacency.set_value(weight.contiguous(), layout="csr").matmul(rows.contiguous())
        for weight, rows in zip(weights.unbind(1), x.chunk(layer.heads, dim=1), strict=True)
    ]
    return torch.cat(heads, dim=1).add_(layer.bias)


def gcn2(layer: GCN2Conv, x: Tensor, first: Tensor, adjacency: SparseTensor) -> Tensor:
    """Reuses the batch's transpose, and folds the identity into one product by oneDNN."""
    mixed = adjacency.matmul(x).lerp(first, layer.alpha)
    weight = torch.eye(layer.channels).lerp(layer.weight1.t(), layer.beta)
    return OneDnnLinear.apply(mixed, weight, None)


def adopt(model: nn.Module) -> None:
    for layer in model.modules():
        if isinstance(layer, nn.Dropout):
            layer.forward = partial(dropout, layer)
        elif isinstance(layer, GATConv):
            layer.forward = partial(attention, layer)
        elif isinstance(layer, GCN2Conv):
            layer.forward = partial(gcn2, layer)
