"""A neighbour sampler in plain PyTorch, which runs on the device that holds the graph.

As in Hindsight, a node's neighbours are drawn once, without replacement, in the hop that first
reaches it.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from .graph import Graph, compress

RANDOM_RANGE = 2**31 - 1


@dataclass(frozen=True)
class Sample:
    """Each table has a row for each node that was expanded, and a column for each draw."""

    nodes: Tensor  # The seeds, and then what each hop but the last has added.
    sizes: list[int]  # How many of the nodes are within each number of hops.
    drawn: Tensor  # The neighbours' ids. The last hop needs no more, so it is never renumbered.
    places: Tensor  # Their places in `nodes`, for all hops but the last.
    weights: Tensor  # Those of a mean, and 0 where a node has run out of neighbours.


class Sampler:
    """The id `nobody` comes after the graph's. It has no neighbours, and fills all gaps.

    Padded samples have `nobody` in place of repeated nodes. Their shapes are fixed, so drawing one
    reads nothing back. Other samples leave the repeats out.
    """

    def __init__(self, graph: Graph, fanout: int, hops: int, padded: bool) -> None:
        self.nobody = len(graph.y)
        size = self.nobody + 1
        self.offsets, columns = compress(graph.targets, graph.sources, size, size)
        self.columns = torch.cat([columns, columns.new_full((1,), self.nobody)])
        self.strata = torch.arange(fanout + 1, device=columns.device)
        self.fanout, self.hops, self.padded = fanout, hops, padded

    def draw(self, nodes: Tensor) -> Tensor:
        """Turns each list of neighbours at random, cuts it evenly, and takes one from each piece.

        The draws are distinct, and each neighbour is as likely as any other. Drawing every subset
        with the same chance would take a sort or a loop, which would only slow the peer.
        """
        first = self.offsets[nodes].unsqueeze(1)
        degree = self.offsets[nodes + 1].unsqueeze(1) - first
        bounds = degree * self.strata // self.fanout
        lengths = bounds[:, 1:] - bounds[:, :-1]
        numbers = torch.randint(RANDOM_RANGE, bounds.shape, device=nodes.device)
        turned = numbers[:, :1] + bounds[:, :-1] + numbers[:, 1:] % lengths.clamp(min=1)
        edges = torch.where(lengths > 0, first + turned % degree.clamp(min=1), -1)
        return self.columns[edges].long()

    def __call__(self, seeds: Tensor) -> Sample:
        device = seeds.device
        unseen = torch.iinfo(torch.int64).max
        place = torch.full((self.nobody + 1,), unseen, device=device)
        place.scatter_(0, seeds, torch.arange(len(seeds), device=device))
        place[self.nobody :].zero_()  # So it is never new.
        reached, sizes, drawn = [seeds], [len(seeds)], [self.draw(seeds)]
        places = [seeds.new_empty(0, self.fanout)]
        for _ in range(self.hops - 1):
            found = drawn[-1].flatten()
            claims = torch.arange(sizes[-1], sizes[-1] + len(found), device=device)
            place.scatter_reduce_(0, found, claims, "amin")
            is_new = place[found] == claims
            if self.padded:
                new = torch.where(is_new, found, self.nobody)
            else:
                new = found[is_new]
                place.scatter_(0, new, claims[: len(new)])
            places.append(place[drawn[-1]])
            reached.append(new)
            sizes.append(sizes[-1] + len(new))
            drawn.append(self.draw(new))
        ids = torch.cat(drawn)
        real = ids != self.nobody
        weights = real / real.sum(dim=1, keepdim=True).clamp(min=1)
        return Sample(torch.cat(reached), sizes, ids, torch.cat(places), weights)
