# mypy: allow-subclassing-any, allow-untyped-decorators
"""The ways to sum neighbours in a batch of clusters. Which is quickest depends on the graph."""

import time
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .batches import Batch


def sparse_matrix(offsets: Tensor, columns: Tensor, ones: Tensor, width: int) -> Tensor:
    shape = offsets.size(0) - 1, width
    return torch.sparse_csr_tensor(offsets, columns, ones, shape, check_invariants=False)


class SparseProduct(torch.autograd.Function):
    """It is given the transpose, which PyTorch would sort out in each backward pass."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: Tensor, transposed: Tensor) -> Tensor:  # noqa: ANN401
        ctx.transposed = transposed
        if not torch.is_autocast_enabled(x.device.type):
            return matrix @ x
        with torch.autocast(x.device.type, enabled=False):
            return matrix @ x

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:  # noqa: ANN401
        return ctx.transposed @ gradient, None, None


@torch.library.custom_op("peer::opaque_product", mutates_args=())
def opaque_product(
    x: Tensor, ones: Tensor, offsets: Tensor, columns: Tensor, back: Tensor, rows: Tensor, size: int
) -> Tensor:
    """The same product as one operator, since torch.compile cannot trace sparse tensors."""
    return (sparse_matrix(offsets, columns, ones, x.size(0)) @ x).contiguous()


@opaque_product.register_fake
def product_shape(
    x: Tensor, ones: Tensor, offsets: Tensor, columns: Tensor, back: Tensor, rows: Tensor, size: int
) -> Tensor:
    return x.new_empty(size, x.size(1))


def keep_matrices(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:  # noqa: ANN401
    ctx.width = inputs[0].size(0)
    ctx.save_for_backward(*inputs[1:-1])


def product_gradient(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # noqa: ANN401
    ones, offsets, columns, back, rows = ctx.saved_tensors
    of_x = opaque_product(gradient.contiguous(), ones, back, rows, offsets, columns, ctx.width)
    return of_x, *[None] * 6


opaque_product.register_autograd(product_gradient, setup_context=keep_matrices)


@dataclass(frozen=True)
class ClusterSums:
    degrees: Tensor

    def own(self, x: Tensor) -> Tensor:
        return x[: self.degrees.size(0)]

    def total(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def mean(self, x: Tensor) -> Tensor:
        summed = self.total(x)
        return summed / self.degrees.to(summed.dtype)


@dataclass(frozen=True)
class EagerCsr(ClusterSums):
    matrix: Tensor
    transposed: Tensor

    def total(self, x: Tensor) -> Tensor:
        return SparseProduct.apply(x.to(self.matrix.dtype), self.matrix, self.transposed)


@dataclass(frozen=True)
class CompiledCsr(ClusterSums):
    ones: Tensor
    edges: list[Tensor]

    def total(self, x: Tensor) -> Tensor:
        rows = x.to(self.ones.dtype).contiguous()
        return opaque_product(rows, self.ones, *self.edges, self.degrees.size(0))


@dataclass(frozen=True)
class Scatter(ClusterSums):
    """PyG's way with an edge list. torch.compile makes it one kernel, with no row for each edge."""

    targets: Tensor
    sources: Tensor

    def total(self, x: Tensor) -> Tensor:
        rows = x.float()
        zeros = rows.new_zeros(self.degrees.size(0), x.size(1))
        return zeros.index_add(0, self.targets, rows.index_select(0, self.sources))


def make_sums(batch: Batch, compiled: bool, dtype: torch.dtype) -> ClusterSums:
    if len(batch.edges) == 2:
        return Scatter(batch.degrees, *batch.edges)
    offsets, columns, back, rows = batch.edges
    ones = torch.ones_like(columns, dtype=dtype)
    if compiled:
        return CompiledCsr(batch.degrees, ones, batch.edges)
    matrix = sparse_matrix(offsets, columns, ones, batch.x.size(0))
    return EagerCsr(batch.degrees, matrix, sparse_matrix(back, rows, ones, batch.y.size(0)))


def quickest_type(batch: Batch, width: int) -> torch.dtype:
    """The type in which a sparse product sums rows of bf16 soonest."""
    x = torch.randn(batch.x.size(0), width, dtype=torch.bfloat16, device=batch.x.device)

    def seconds(dtype: torch.dtype) -> float:
        sums, times = make_sums(batch, False, dtype), []
        for _ in range(30):
            start = time.perf_counter()
            float(sums.total(x)[0, 0])  # Reading a number waits for the device.
            times.append(time.perf_counter() - start)
        return min(times)  # Other peers are warming up meanwhile.

    try:
        return min(torch.float32, torch.bfloat16, key=seconds)
    except RuntimeError:  # Not every build has the product in bf16.
        return torch.float32
