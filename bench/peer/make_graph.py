"""Writes the benchmark graphs as folders of .npy files, without Hindsight's own generators."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


def cluster(rng: np.random.Generator, graphs: int) -> Arrays:
    """CLUSTER's small graphs, joined into one."""
    blocks, nodes = 6, 0
    edges, hints, labels = [], [], []
    for _ in range(graphs):
        label = rng.permutation(np.repeat(np.arange(blocks), rng.integers(5, 35, blocks)))
        chance = np.where(np.equal.outer(label, label), 0.55, 0.25)
        drawn = np.triu(rng.random(chance.shape) < chance, 1)
        hint = np.zeros_like(label)
        for block in range(blocks):
            hint[rng.choice(np.flatnonzero(label == block))] = block + 1
        edges.append(np.argwhere(drawn | drawn.T).T + nodes)
        hints.append(hint)
        labels.append(label)
        nodes += len(label)
    return {
        "edge_index": np.ascontiguousarray(np.concatenate(edges, axis=1)),
        "x": np.eye(blocks + 1, dtype=np.float32)[np.concatenate(hints)],
        "y": np.concatenate(labels),
        "train_idx": np.arange(nodes),
    }


def heavy_tailed_edges(
    rng: np.random.Generator, nodes: int, count: int, block: int, stay: float, tail: float, cap: int
) -> NDArray[Any]:
    """Edges between nodes drawn by Pareto weights. None is a loop."""
    weight_through = np.cumsum(np.minimum(rng.pareto(tail, nodes) + 1, cap))
    total = weight_through[-1]
    source = np.searchsorted(weight_through, rng.random(count) * total)
    first = source // block * block
    low = np.where(first > 0, weight_through[first - 1], 0)
    high = weight_through[np.minimum(first + block, nodes) - 1]
    stays = rng.random(count) < stay
    near = low + rng.random(count) * (high - low)
    far = rng.random(count) * total
    target = np.searchsorted(weight_through, np.where(stays, near, far))
    return np.stack([source, target])[:, source != target]


def social(
    rng: np.random.Generator,
    nodes: int,
    degree: int,
    features: int,
    classes: int,
    block: int,
    stay: float,
    tail: float,
    cap: int,
    train: float,
) -> Arrays:
    """A block model shaped like the OGB graphs, in which 70% of a block shares its class."""
    edges = heavy_tailed_edges(rng, nodes, nodes * degree // 2, block, stay, tail, cap)
    block_class = rng.integers(0, classes, nodes // block + 1)[np.arange(nodes) // block]
    y = np.where(rng.random(nodes) < 0.7, block_class, rng.integers(0, classes, nodes))
    x = 0.15 * rng.standard_normal((classes, features), np.float32)[y]
    x += rng.standard_normal((nodes, features), np.float32)

    shuffled = rng.permutation(nodes)
    source, target = shuffled[edges]
    pairs = np.unique(np.concatenate([source * nodes + target, target * nodes + source]))
    original = np.argsort(shuffled)
    trainable, val, test = np.split(rng.permutation(nodes), [int(0.54 * nodes), int(0.72 * nodes)])
    return {
        "edge_index": np.stack(np.divmod(pairs, nodes)),
        "x": x[original],
        "y": y[original],
        "train_idx": np.sort(trainable[: int(train * nodes)]),
        "val_idx": np.sort(val),
        "test_idx": np.sort(test),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["cluster", "social"])
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--graphs", type=int, default=10_000, help="for cluster")
    shape: dict[str, float] = {
        "nodes": 170_000,
        "degree": 14,
        "features": 128,
        "classes": 40,
        "block": 400,
        "stay": 0.8,  # The share of edges within a block.
        "train": 0.54,  # The share of training nodes, and no more than this.
    }
    shape |= {"tail": 2.0, "cap": 200}  # Of the Pareto weights.
    for name, default in shape.items():
        parser.add_argument(f"--{name}", type=type(default), default=default, help="for social")
    flags = parser.parse_args()

    rng = np.random.default_rng(flags.seed)
    if flags.kind == "cluster":
        arrays = cluster(rng, flags.graphs)
    else:
        arrays = social(rng, **{name: getattr(flags, name) for name in shape})
    flags.out.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(flags.out / f"{name}.npy", array)


if __name__ == "__main__":
    main()
