# mypy: allow-untyped-decorators
"""Trains a model with histories in PyTorch Geometric, on a folder of .npy files.

Flags and JSON lines are named as those of `hindsight train`.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import numpy as np
import onednn
import rewritten
import torch
from family import Gat, Gcn2, Pna
from gas import Batches, peak_rss_mb
from networks import Gin, Sage
from torch import nn
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_sparse import SparseTensor  # type: ignore[import-not-found]


class Dataset:
    def __init__(self, folder: Path) -> None:
        arrays = {file.stem: torch.from_numpy(np.load(file)) for file in folder.glob("*.npy")}
        self.x, self.y = arrays["x"], arrays["y"]
        nodes = len(self.y)
        source, target = arrays["edge_index"]
        self.adjacency = SparseTensor(row=target, col=source, sparse_sizes=(nodes, nodes))
        self.trained = torch.zeros(nodes, dtype=torch.bool).index_fill_(0, arrays["train_idx"], 1)
        self.scored = {s: arrays[f"{s}_idx"] for s in ("val", "test") if f"{s}_idx" in arrays}


def train_epoch(
    model: nn.Module, optimizer: torch.optim.Optimizer, data: Dataset, batches: Batches
) -> float:
    model.train()
    losses = []
    for batch in batches:
        optimizer.zero_grad()
        x = data.x.index_select(0, batch.nodes)
        scores, penalty = model(x, batch.adjacency, batch.push_and_pull)
        rows = data.trained[batch.own]
        loss = nn.functional.cross_entropy(scores[rows], data.y[batch.own][rows]) + penalty
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return statistics.fmean(losses)


@torch.no_grad()
def evaluate(model: nn.Module, data: Dataset, batches: Batches) -> dict[str, float]:
    """One forward pass over the whole graph, which refreshes the histories; none without splits."""
    if not data.scored:
        return {}
    model.eval()
    scores, _ = model(data.x, data.adjacency, batches.refresh)
    right = scores.argmax(dim=1) == data.y
    return {split: right[rows].float().mean().item() for split, rows in data.scored.items()}


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", choices=["gin", "sage", "gat", "gcn2", "pna"], required=True)
    for name in ("layers", "hidden", "parts", "batch-size", "epochs"):
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--lr", type=float, required=True)
    parser.add_argument("--heads", type=int, default=1)
    parser.add_argument("--partition", type=Path, help="a file to read it from, or to save it in")
    parser.add_argument("--no-onednn", action="store_true", help="keep PyTorch's default products")
    parser.add_argument("--rewritten", action="store_true", help="use the layers of rewritten.py")
    return parser.parse_args()


def make_model(flags: argparse.Namespace, data: Dataset) -> nn.Module:
    shape = data.x.size(1), flags.hidden, int(data.y.max()) + 1, flags.layers
    if flags.model == "gat":
        return Gat(*shape, flags.heads)
    if flags.model == "pna":
        return Pna(*shape, data.adjacency.storage.rowcount().log1p().mean().item())
    return {"gin": Gin, "sage": Sage, "gcn2": Gcn2}[flags.model](*shape)


def main() -> None:
    flags = parse_flags()
    torch.manual_seed(0)
    data = Dataset(flags.data)
    model = make_model(flags, data)
    with_onednn = not flags.no_onednn and onednn.is_faster(flags.hidden)
    if with_onednn:
        onednn.adopt(model)
    if flags.rewritten:
        rewritten.adopt(model)
    optimizer = torch.optim.Adam(model.parameters(), flags.lr, fused=True)
    widths = [flags.hidden] * (flags.layers - 1)
    batches = Batches(data.adjacency, flags.parts, flags.batch_size, widths, flags.partition)
    # Only now: METIS must not see the added loops.
    if flags.model == "gat":
        data.adjacency = batches.adjacency = data.adjacency.set_diag()
    elif flags.model == "gcn2":
        data.adjacency = batches.adjacency = gcn_norm(data.adjacency)

    evaluate(model, data, batches)
    for epoch in range(1, flags.epochs + 1):
        start = time.perf_counter()
        loss = train_epoch(model, optimizer, data, batches)
        trained = time.perf_counter()
        scores = evaluate(model, data, batches)
        seconds = {"train_seconds": trained - start, "eval_seconds": time.perf_counter() - trained}
        print(json.dumps({"epoch": epoch, "loss": loss, **scores, **seconds}), flush=True)
    print(json.dumps({"peak_rss_mb": peak_rss_mb(), "onednn": with_onednn}))


if __name__ == "__main__":
    main()
