# mypy: allow-untyped-decorators
"""Trains GraphSAGE on samples from PyG's NeighborLoader, which pyg-lib draws.

Flags and JSON lines are named as those of `hindsight train`. `elapsed_seconds` leaves out the
seconds that Python takes to import PyTorch.
"""

import argparse
import json
import statistics
import time
from itertools import accumulate
from pathlib import Path

import onednn
import rewritten
import torch
from gas import peak_rss_mb
from networks import Sage
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader
from torch_geometric.typing import WITH_PYG_LIB
from torch_sparse import SparseTensor  # type: ignore[import-not-found]
from train import Dataset


def seed_scores(model: Sage, sample: Data) -> Tensor:
    """Each layer computes only the hops that later ones read."""
    nodes = list(accumulate(sample.num_sampled_nodes))
    edges = list(accumulate(sample.num_sampled_edges))
    x: Tensor = sample.x
    for layer, convolution in enumerate(model.convolutions):
        hops = len(edges) - 1 - layer
        source, target = sample.edge_index[:, : edges[hops]]
        adjacency = SparseTensor(
            row=target,
            col=source,
            sparse_sizes=(nodes[hops], len(x)),
            is_sorted=True,
            trust_data=True,
        )
        if layer > 0:
            x = model.dropout(x.relu_())
        x = convolution((x, x[: nodes[hops]]), adjacency)
    return x


def train_epoch(model: Sage, optimizer: torch.optim.Optimizer, loader: NeighborLoader) -> float:
    model.train()
    losses = []
    for sample in loader:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(
            seed_scores(model, sample), sample.y[: sample.batch_size]
        )
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return statistics.fmean(losses)


@torch.no_grad()
def evaluate(model: Sage, data: Dataset) -> dict[str, float]:
    model.eval()
    scores, _ = model(data.x, data.adjacency, lambda _, x: x)
    right = scores.argmax(dim=1) == data.y
    return {split: right[rows].float().mean().item() for split, rows in data.scored.items()}


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    for name in ("layers", "hidden", "batch-size", "epochs", "seed"):
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument(
        "--fanout", type=lambda text: list(map(int, text.split(","))), required=True
    )
    parser.add_argument("--lr", type=float, required=True)
    parser.add_argument("--stop-at", type=float, help="a validation accuracy that ends the run")
    parser.add_argument("--rewritten", action="store_true", help="use the layers of rewritten.py")
    return parser.parse_args()


def main() -> None:
    flags = parse_flags()
    if not WITH_PYG_LIB:
        raise SystemExit("PyG cannot find pyg-lib, so it would sample slowly")
    with_onednn = onednn.is_faster(flags.hidden)
    began = time.perf_counter()
    torch.manual_seed(flags.seed)
    data = Dataset(flags.data)
    model = Sage(data.x.size(1), flags.hidden, int(data.y.max()) + 1, flags.layers)
    if with_onednn:
        onednn.adopt(model)
    if flags.rewritten:
        rewritten.adopt(model)
    optimizer = torch.optim.Adam(model.parameters(), flags.lr, fused=True)
    target, source, _ = data.adjacency.coo()
    loader = NeighborLoader(
        Data(x=data.x, y=data.y, edge_index=torch.stack([source, target])),
        flags.fanout,
        input_nodes=data.trained,
        batch_size=flags.batch_size,
        shuffle=True,
        is_sorted=True,
    )
    for epoch in range(1, flags.epochs + 1):
        start = time.perf_counter()
        loss = train_epoch(model, optimizer, loader)
        trained = time.perf_counter()
        scores = evaluate(model, data)
        now = time.perf_counter()
        seconds = {
            "train_seconds": trained - start,
            "eval_seconds": now - trained,
            "elapsed_seconds": now - began,
        }
        print(json.dumps({"epoch": epoch, "loss": loss, **scores, **seconds}), flush=True)
        if flags.stop_at is not None and scores["val"] >= flags.stop_at:
            break
    print(json.dumps({"peak_rss_mb": peak_rss_mb(), "onednn": with_onednn}))


if __name__ == "__main__":
    main()
