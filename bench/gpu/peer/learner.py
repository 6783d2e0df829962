"""What every peer does in a step once it has its batch, and how steps are compiled or captured."""

from collections.abc import Callable, Sequence
from typing import TypeVar, cast

import torch
from torch import Tensor, nn

from .networks import Exchange, Neighbors

Function = TypeVar("Function", bound=Callable[..., object])
Step = Callable[[], None]


class Learner:
    def __init__(self, model: nn.Module, lr: float, precision: str, device: torch.device) -> None:
        # The newer fp32_precision raises an error where a library reads the older setting.
        torch.set_float32_matmul_precision("high" if precision == "tf32" else "highest")
        self.narrow = precision == "bf16"
        self.model = model.to(device)
        on_gpu = device.type == "cuda"
        self.optimizer = torch.optim.Adam(model.parameters(), lr, fused=True, capturable=on_gpu)
        self.total = torch.zeros((), device=device)

    def loss(self, x: Tensor, y: Tensor, edges: Sequence[Neighbors], exchange: Exchange) -> Tensor:
        if not self.narrow:
            scores, penalty = self.model(x, edges, exchange)
        else:
            with torch.autocast(x.device.type, torch.bfloat16):
                scores, penalty = self.model(x, edges, exchange)
        return nn.functional.cross_entropy(scores.float(), y) + penalty

    def learn(self, loss: Tensor) -> None:
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.total.add_(loss.detach())

    def take_total(self) -> float:
        """The sum of the losses since the last call. It is all that an epoch reads back."""
        total = float(self.total)
        self.total.zero_()
        return total


def compiled(function: Function, **options: object) -> Function:
    """A break in the graph is an error here, since it would slow the peer unnoticed."""
    options["assert_indirect_indexing"] = False
    return cast(Function, torch.compile(function, fullgraph=True, options=options))


def captured(steps: Sequence[Step]) -> list[Step]:
    """A CUDA graph of each step, all of which must have run on the current stream before.

    The graphs share their memory. No step keeps a tensor that it made, so any order is safe.
    """
    pool, stream = torch.cuda.graph_pool_handle(), torch.cuda.current_stream()
    replays = []
    for step in steps:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=pool, stream=stream):
            step()
        replays.append(graph.replay)
    return replays
