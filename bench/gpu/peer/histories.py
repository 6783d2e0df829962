"""Where batches and histories live: on the device, or in pinned memory as in PyGAS."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import torch
from torch import Tensor

from .batches import Batch


class Resident:
    def __init__(self, nodes: int, widths: list[int], device: torch.device) -> None:
        self.tables = [torch.zeros(nodes, width, device=device) for width in widths]

    def push(self, own: slice, layer: int, x: Tensor) -> None:
        # A compiled backward pass may read the halo again. No push changes that, so `data` hides
        # this one from autograd's check.
        self.tables[layer].data[own].copy_(x)


@dataclass(frozen=True)
class Fetched:
    """A batch on the device, and its halo's rows of each history."""

    batch: Batch
    halos: list[Tensor]


class Streamed:
    """Pushes and pulls have streams of their own, and a thread gathers the halo."""

    def __init__(self, nodes: int, widths: list[int], device: torch.device) -> None:
        self.device = device
        self.on_gpu = device.type == "cuda"
        self.backend = torch.cuda if self.on_gpu else torch.cpu  # Whose streams do nothing.
        self.tables = [torch.zeros(nodes, width, pin_memory=self.on_gpu) for width in widths]
        self.pushes, self.pulls = self.backend.Stream(), self.backend.Stream()
        self.worker = ThreadPoolExecutor(1)

    def to_host(self, batch: Batch) -> Batch:
        if not self.on_gpu:
            return batch
        return batch.moved(lambda tensor: tensor.cpu().pin_memory(), batch.halo.cpu())

    def prefetch(self, batch: Batch) -> Future[Fetched]:
        """To be called after a forward pass, so that it overlaps the backward pass."""
        return self.worker.submit(self.fetch, batch)

    def fetch(self, batch: Batch) -> Fetched:
        with self.backend.stream(self.pulls):
            moved = batch.moved(self.upload, batch.halo)
            if self.on_gpu:
                self.pushes.synchronize()
            return Fetched(moved, [self.pull(table, batch.halo) for table in self.tables])

    def upload(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.device, non_blocking=True)

    def pull(self, table: Tensor, nodes: Tensor) -> Tensor:
        # PyTorch keeps pinned blocks, and reuses each once its copy has ended.
        rows = torch.empty(len(nodes), table.size(1), pin_memory=self.on_gpu)
        return self.upload(torch.index_select(table, 0, nodes, out=rows))

    def receive(self, pending: Future[Fetched]) -> Fetched:
        fetched = pending.result()
        if self.on_gpu:
            batch, compute = fetched.batch, torch.cuda.current_stream()
            compute.wait_stream(self.pulls)
            for tensor in (batch.x, batch.y, batch.degrees, *batch.edges, *fetched.halos):
                tensor.record_stream(compute)
        return fetched

    def push(self, own: slice, layer: int, x: Tensor) -> None:
        if self.on_gpu:
            self.pushes.wait_stream(torch.cuda.current_stream())
            x.record_stream(self.pushes)
        with self.backend.stream(self.pushes):
            self.tables[layer][own].copy_(x.float(), non_blocking=True)
