"""Prints the bus's bandwidth each way, and the bytes that a streamed epoch must send over it."""

import argparse
import json
import statistics
import time
from pathlib import Path

import torch

from .batches import Batch, make_batches
from .graph import Clusters, Graph

COPY_BYTES = 256 << 20
COPIES = 11


def bandwidths(device: torch.device) -> dict[str, float]:
    """Bytes a second in large copies of pinned memory, one way at a time."""
    on_gpu = device.type == "cuda"
    host = torch.empty(COPY_BYTES if on_gpu else 1 << 20, dtype=torch.uint8, pin_memory=on_gpu)
    there = host.random_().to(device, copy=True)
    rates = {}
    for name, target, source in (("upload_rate", there, host), ("download_rate", host, there)):
        times = []
        for _ in range(COPIES):
            start = time.perf_counter()
            target.copy_(source)  # It returns when the copy has ended.
            times.append(time.perf_counter() - start)
        rates[name] = len(host) / statistics.median(times)
    return rates


def traffic(batches: list[Batch], history_width: int) -> dict[str, int]:
    """Features, edges and pulls go up, and pushes come down. A transpose need not travel."""
    row_bytes = 4 * history_width
    inputs = sum(part.nbytes for batch in batches for part in (batch.x, *batch.edges[:2]))
    return {
        "upload_bytes": inputs + row_bytes * sum(len(batch.halo) for batch in batches),
        "download_bytes": row_bytes * sum(len(batch.y) for batch in batches),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--clusters", type=Path, required=True)
    for name in ("layers", "hidden", "batch-size"):
        parser.add_argument(f"--{name}", type=int, required=True)
    parser.add_argument("--device", type=torch.device, required=True)
    flags = parser.parse_args()
    graph = Graph.read(flags.data, flags.device)
    clusters = Clusters.read(flags.clusters, graph)
    batches = make_batches(graph, clusters, flags.batch_size, as_csr=True)
    needed = traffic(batches, flags.hidden * (flags.layers - 1))
    print(json.dumps({**needed, **bandwidths(flags.device)}))


if __name__ == "__main__":
    main()
