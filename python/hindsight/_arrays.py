"""Graphs from arrays: a mapping of them, under PyTorch Geometric's names."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

from hindsight._errors import InputError
from hindsight._frames import rows_per_chunk
from hindsight._graph import Array, ArrayGraph, FeatureChunks

SPLIT_NAMES = (
    *(f"{split}_{form}" for split in ("train", "val", "valid", "test") for form in ("mask", "idx")),
    *("is_train", "is_val", "is_test"),
)
NAMES = ("edge_index", "x", "y", "x_ids", "edge_weight", "edge_attr", *SPLIT_NAMES)


def to_numpy(values: Any) -> Array:  # noqa: ANN401
    """Shares the memory, where NumPy can."""
    if isinstance(values, torch.Tensor):
        if values.dtype == torch.bfloat16:
            values = values.float()
        values = values.as_tensor() if hasattr(values, "as_tensor") else values  # PyG's EdgeIndex
        values = values.numpy(force=True)
    return np.asarray(values)


def rows_of_entries(starts: Array) -> Array:
    """The row that each entry of a compressed matrix is in, from where its rows start."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def _is_sparse(values: object) -> bool:
    if isinstance(values, torch.Tensor):
        return bool(values.layout != torch.strided)
    return hasattr(values, "tocsr")


def compressed_rows(matrix: Any) -> tuple[Array, Array, Array]:  # noqa: ANN401
    if isinstance(matrix, torch.Tensor):
        rows = matrix.to_sparse_csr()
        return to_numpy(rows.crow_indices()), to_numpy(rows.col_indices()), to_numpy(rows.values())
    rows = matrix.tocsr()
    return rows.indptr, rows.indices, rows.data


# The engine makes the chunks sparse again where that is quicker, as it does for any source.
def _sparse_features(matrix: Any) -> FeatureChunks:  # noqa: ANN401
    starts, columns, values = compressed_rows(matrix)
    nodes, width = matrix.shape

    def read() -> Iterator[tuple[Array, Array]]:
        step = rows_per_chunk(width)
        for first in range(0, nodes, step):
            bounds = starts[first : first + step + 1]
            entries = slice(bounds[0], bounds[-1])
            rows = np.zeros((len(bounds) - 1, width), np.float32)
            np.add.at(rows, (rows_of_entries(bounds), columns[entries]), values[entries])
            yield np.arange(first, first + len(rows)), rows

    return FeatureChunks(width, read)


def _without_mask(key: str, values: Any) -> Array:  # noqa: ANN401
    """What is masked is missing. Where nothing may be, the engine refuses the NaN."""
    if key == "x_ids":
        return np.asarray(values.astype(np.int64).filled(-1))
    if values.dtype.kind not in "biuf":
        return np.asarray(values)
    return np.asarray(values.astype(np.result_type(values.dtype, np.float32)).filled(np.nan))


def from_mapping(given: Mapping[str, Any], name: str) -> ArrayGraph:
    arrays = {key: value for key, value in given.items() if value is not None}
    nodes = arrays.pop("num_nodes", None)
    if unknown := [key for key in arrays if key not in NAMES]:
        raise InputError(f"{name} has '{unknown[0]}', which is none of {', '.join(NAMES)}")
    if "edge_index" not in arrays:
        raise InputError(f"{name} has no edge_index; give the edges there, with shape (2, E)")
    features = None
    if _is_sparse(arrays.get("x")):
        x = arrays.pop("x")
        if len(x.shape) != 2 or nodes not in (None, x.shape[0]):
            raise InputError(f"x has shape {tuple(x.shape)}; give it a row per node")
        nodes, features = x.shape[0], _sparse_features(x)
    for key, value in arrays.items():
        if _is_sparse(value):
            raise InputError(f"{key} is a sparse matrix, which only x may be")
    return ArrayGraph(
        name,
        {key: to_numpy(value) for key, value in arrays.items()},
        None if nodes is None else int(nodes),
        features=features,
        amended={
            key: _without_mask(key, value)
            for key, value in arrays.items()
            if np.ma.isMaskedArray(value) and np.ma.is_masked(value)
        },
    )
