"""Graphs from arrays: a mapping of them, or PyTorch Geometric's `Data`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from hindsight._errors import InputError
from hindsight._graph import SPLITS, Array, FeatureChunks, Graph

_NAMES = (
    *("edge_index", "x", "y", "x_ids", "edge_weight", "edge_attr"),
    *(f"{split}_{form}" for split in SPLITS for form in ("mask", "idx")),
    "valid_idx",
)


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


def _compressed_rows(matrix: Any) -> tuple[Array, Array, Array]:  # noqa: ANN401
    if isinstance(matrix, torch.Tensor):
        rows = matrix.to_sparse_csr()
        return to_numpy(rows.crow_indices()), to_numpy(rows.col_indices()), to_numpy(rows.values())
    rows = matrix.tocsr()
    return rows.indptr, rows.indices, rows.data


# The engine makes the chunks sparse again where that is quicker, as it does for any source.
def _sparse_features(matrix: Any) -> FeatureChunks:  # noqa: ANN401
    starts, columns, values = _compressed_rows(matrix)
    nodes, width = matrix.shape

    def rows_of(run: Array) -> Array:
        bounds = starts[run[0] : run[-1] + 2]
        entries = slice(bounds[0], bounds[-1])
        rows = np.zeros((len(run), width), np.float32)
        places = rows_of_entries(bounds), columns[entries]
        np.add.at(rows, places, values[entries])
        return rows

    return FeatureChunks.by_node(nodes, width, rows_of)


def from_mapping(given: Mapping[str, Any], name: str) -> Graph:
    arrays = {key: value for key, value in given.items() if value is not None}
    nodes = arrays.pop("num_nodes", None)
    if unknown := [key for key in arrays if key not in _NAMES]:
        raise InputError(f"{name} has '{unknown[0]}', which is none of {', '.join(_NAMES)}")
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
    return Graph(
        name,
        {key: to_numpy(value) for key, value in arrays.items()},
        None if nodes is None else int(nodes),
        features=features,
    )


# As ToSparseTensor leaves it: a row for each target.
def _edges_of_adjacency(transposed: Any) -> dict[str, Array]:  # noqa: ANN401
    if isinstance(transposed, torch.Tensor):
        starts, sources, values = _compressed_rows(transposed)
    else:  # torch_sparse's
        starts, sources, values = transposed.csr()
    targets = rows_of_entries(to_numpy(starts))
    edges = {"edge_index": np.stack([to_numpy(sources), targets])}
    if values is not None and (to_numpy(values) != 1).any():
        edges["edge_weight" if values.ndim == 1 else "edge_attr"] = to_numpy(values)
    return edges


def from_pyg(data: Any, name: str) -> Graph:  # noqa: ANN401
    given = {key: data[key] for key in _NAMES if key in data}
    if "edge_index" not in given and "adj_t" in data:
        given |= _edges_of_adjacency(data["adj_t"])
    return from_mapping({**given, "num_nodes": data.num_nodes}, name)
