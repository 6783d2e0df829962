"""GNNAutoScale's epochs: on batches that stay on the device, or that come from the host."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import torch
from torch import Tensor

from .batches import Batch
from .histories import Resident, Streamed
from .learner import Learner, Step, captured, compiled
from .sums import ClusterSums, make_sums, quickest_type

Push = Callable[[int, Tensor], None]
Item = TypeVar("Item")


def epoch_orders(items: Sequence[Item]) -> Iterator[list[Item]]:
    """The first is not shuffled, so that kernels are tuned on a full batch and not on the last."""
    yield list(items)
    while True:
        yield random.sample(items, len(items))


class Forward:
    """A batch's loss. The halo's rows are those of `stored` that `halo` names, or else all."""

    def __init__(self, learner: Learner, example: Batch, width: int, compile_it: bool) -> None:
        self.learner = learner
        self.compiled = compiled(self.loss_and_rows) if compile_it else None
        has_choice = learner.narrow and len(example.edges) > 2
        self.sum_type = quickest_type(example, width) if has_choice else torch.float32

    def sums(self, batch: Batch) -> ClusterSums:
        return make_sums(batch, self.compiled is not None, self.sum_type)

    def loss(
        self,
        x: Tensor,
        y: Tensor,
        sums: ClusterSums,
        stored: list[Tensor],
        halo: Tensor | None,
        push: Push,
    ) -> Tensor:
        def exchange(layer: int, rows: Tensor) -> Tensor:
            push(layer, rows.detach())
            pulled = stored[layer] if halo is None else stored[layer].index_select(0, halo)
            return torch.cat([rows, pulled.to(rows.dtype)])

        return self.learner.loss(x, y, [sums] * (len(stored) + 1), exchange)

    def loss_and_rows(
        self, x: Tensor, y: Tensor, sums: ClusterSums, stored: list[Tensor], halo: Tensor | None
    ) -> tuple[Tensor, list[Tensor]]:
        """Pushes are left to the caller, which keeps streams and offsets out of the graph."""
        pushed: list[Tensor] = []
        return self.loss(x, y, sums, stored, halo, lambda _, rows: pushed.append(rows)), pushed

    def __call__(
        self, batch: Batch, sums: ClusterSums, stored: list[Tensor], halo: Tensor | None, push: Push
    ) -> Tensor:
        if self.compiled is None:
            return self.loss(batch.x, batch.y, sums, stored, halo, push)
        # Batches differ in their rows and edges. Widths stay fixed, which gives quicker kernels.
        ragged = [batch.x, batch.y, *batch.edges, *(stored if halo is None else [halo])]
        for tensor in (*ragged, *vars(sums).values()):
            if isinstance(tensor, Tensor) and not hasattr(tensor, "is_marked"):
                torch._dynamo.maybe_mark_dynamic(tensor, 0)
                tensor.is_marked = True
        loss, pushed = self.compiled(batch.x, batch.y, sums, stored, halo)
        for layer, rows in enumerate(pushed):
            push(layer, rows)
        return loss


class ResidentEpochs:
    def __init__(self, forward: Forward, batches: list[Batch], widths: list[int]) -> None:
        self.forward = forward
        self.histories = Resident(batches[-1].own.stop, widths, batches[0].x.device)
        self.steps: list[Step] = [partial(self.step, each, forward.sums(each)) for each in batches]
        self.orders = epoch_orders(self.steps)

    def step(self, batch: Batch, sums: ClusterSums) -> None:
        push = partial(self.histories.push, batch.own)
        loss = self.forward(batch, sums, self.histories.tables, batch.halo, push)
        self.forward.learner.learn(loss)

    def capture(self) -> bool:
        """Each batch gets a graph of its own, so none is padded or copied."""
        # The graphs hold no references, so `steps` must keep their tensors alive.
        self.orders = epoch_orders(captured(self.steps))
        return True

    def run(self) -> float:
        for step in next(self.orders):
            step()
        return self.forward.learner.take_total() / len(self.steps)


class StreamedEpochs:
    def __init__(self, forward: Forward, batches: list[Batch], widths: list[int]) -> None:
        self.forward = forward
        self.histories = Streamed(batches[-1].own.stop, widths, batches[0].x.device)
        self.orders = epoch_orders([self.histories.to_host(batch) for batch in batches])

    def capture(self) -> bool:
        """The host's gather comes between the steps, and gives new tensors each time."""
        return False

    def run(self) -> float:
        order = next(self.orders)
        pending = self.histories.prefetch(order[0])
        for following in [*order[1:], None]:
            fetched = self.histories.receive(pending)
            batch, push = fetched.batch, partial(self.histories.push, fetched.batch.own)
            loss = self.forward(batch, self.forward.sums(batch), fetched.halos, None, push)
            if following:
                pending = self.histories.prefetch(following)
            self.forward.learner.learn(loss)
        self.histories.backend.synchronize()
        return self.forward.learner.take_total() / len(order)
