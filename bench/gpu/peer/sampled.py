"""Epochs on sampled neighbours, with the graph and the sampler on the device."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from .graph import UNLABELLED, Graph
from .learner import Learner, Step, captured, compiled
from .sampler import Sample, Sampler


@dataclass(frozen=True)
class Drawn:
    """A layer's edges, as rows of its input. The first layer's input is all the features."""

    neighbors: Tensor
    weights: Tensor
    targets: Tensor | None = None  # By default they are the first rows.

    def own(self, x: Tensor) -> Tensor:
        return x[: len(self.neighbors)] if self.targets is None else x.index_select(0, self.targets)

    def total(self, x: Tensor) -> Tensor:
        raise NotImplementedError("only GraphSAGE is sampled")

    def mean(self, x: Tensor) -> Tensor:
        if not x.requires_grad and not torch.compiler.is_compiling():
            # This makes no row for each edge. Its backward pass sorts, so it serves only here.
            bag = nn.functional.embedding_bag
            return bag(self.neighbors, x, mode="sum", per_sample_weights=self.weights)
        rows = x.float().index_select(0, self.neighbors.flatten())
        return (rows.view(*self.neighbors.shape, -1) * self.weights.unsqueeze(2)).sum(dim=1)


class SampledEpochs:
    def __init__(
        self, learner: Learner, graph: Graph, sampler: Sampler, batch_size: int, compile_it: bool
    ) -> None:
        self.learner, self.nobody = learner, sampler.nobody
        self.x = nn.functional.pad(graph.x, (0, 0, 0, 1))
        self.y = nn.functional.pad(graph.y, (0, 1), value=UNLABELLED)
        self.trained = (graph.y != UNLABELLED).nonzero().flatten()
        self.count = math.ceil(len(self.trained) / batch_size)
        # A captured step always reads its seeds from the same place.
        self.seeds = self.trained.new_empty(math.ceil(len(self.trained) / self.count))
        self.sample = compiled(sampler.__call__) if compile_it else sampler
        # Unrolled, a mean over the draws fuses with the operations around it.
        unrolled = {"unroll_reductions_threshold": sampler.fanout + 1}
        self.forward = compiled(self.loss, **unrolled) if compile_it else self.loss
        self.replays: list[Step] = []

    def loss(self, sample: Sample) -> Tensor:
        """Each layer computes only the nodes that later ones read."""
        edges = [Drawn(sample.drawn, sample.weights, sample.nodes)]
        edges += [Drawn(sample.places[:n], sample.weights[:n]) for n in sample.sizes[-2::-1]]
        y = self.y[sample.nodes[: sample.sizes[0]]]
        return self.learner.loss(self.x, y, edges, lambda _, x: x)

    def step(self) -> None:
        self.learner.learn(self.forward(self.sample(self.seeds)))

    def capture(self) -> bool:
        self.replays = captured([self.step])
        return True

    def shuffled_seeds(self) -> Tensor:
        """A row for each step. As in Hindsight, their seeds differ in number by one at most."""
        size = len(self.trained)
        seeds = self.trained.new_full((len(self.seeds) * self.count,), self.nobody)
        seeds[:size] = self.trained[torch.randperm(size, device=seeds.device)]
        return seeds.view(-1, self.count).t()

    def run(self) -> float:
        [step] = self.replays or [self.step]
        for seeds in self.shuffled_seeds():
            self.seeds.copy_(seeds)
            step()
        return self.learner.take_total() / self.count
