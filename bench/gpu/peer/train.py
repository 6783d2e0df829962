"""Trains GIN or GraphSAGE with histories. Flags and JSON lines are those of `hindsight train`."""

import argparse
import json
import random
import time
from functools import partial
from pathlib import Path

import torch
import torch_geometric
from torch import nn

from .batches import Batch, make_batches
from .histories import Histories
from .networks import Gin, Sage, sparse_adjacency


def train_epoch(
    model: nn.Module, optimizer: torch.optim.Optimizer, batches: list[Batch], histories: Histories
) -> float:
    total = torch.zeros((), device=histories.device)
    order = random.sample(batches, len(batches))
    pending = histories.prefetch(order[0])
    for following in [*order[1:], None]:
        batch = histories.receive(pending)
        adjacency = sparse_adjacency(batch.adjacency, batch.transposed)
        scores, penalty = model(batch.x, adjacency, partial(histories.push_and_pull, batch))
        if following:
            pending = histories.prefetch(following)
        loss = nn.functional.cross_entropy(scores, batch.y) + penalty
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss.detach()
    histories.backend.synchronize()
    return float(total) / len(batches)


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", choices=["gin", "sage"], required=True)
    for name in ("layers", "hidden", "parts", "batch-size", "epochs"):
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--lr", type=float, required=True)
    parser.add_argument("--batch-statistics", choices=["true"], help="its GIN has no other kind")
    parser.add_argument("--device", choices=["cpu", "cuda"], required=True)
    parser.add_argument("--metis", type=Path, required=True, help="used if pyg_lib is missing")
    return parser.parse_args()


def main() -> None:
    flags = parse_flags()
    random.seed(0)
    torch.manual_seed(0)
    device = torch.device(flags.device)
    batches = make_batches(flags.data, flags.parts, flags.batch_size, flags.metis, device)
    classes = max(int(batch.y.max()) for batch in batches) + 1
    network = Gin if flags.model == "gin" else Sage
    model = network(batches[0].x.size(1), flags.hidden, classes, flags.layers).to(device)
    optimizer = torch.optim.Adam(model.parameters(), flags.lr, fused=True)
    histories = Histories(batches[-1].own.stop, [flags.hidden] * (flags.layers - 1), device)

    for epoch in range(1, flags.epochs + 1):
        start = time.perf_counter()
        loss = train_epoch(model, optimizer, batches, histories)
        seconds = time.perf_counter() - start
        print(json.dumps({"epoch": epoch, "loss": loss, "train_seconds": seconds}), flush=True)
    versions = f"PyG {torch_geometric.__version__}, torch {torch.__version__}"
    print(json.dumps({"versions": versions}))


if __name__ == "__main__":
    main()
