"""Turns whatever a user calls data into what the engine takes."""

import os
import sys
from collections.abc import Mapping
from dataclasses import replace

from hindsight._arrays import from_mapping, from_pyg
from hindsight._errors import InputError
from hindsight._graph import Graph
from hindsight._sources import Parquet, Stores
from hindsight._stores import from_stores

Input = bytes | Graph


def _from_pyg_object(data: object, name: str) -> Graph | None:
    pyg = sys.modules.get("torch_geometric.data")  # Nobody has its objects without importing it.
    if pyg is None:
        return None
    if isinstance(data, pyg.HeteroData):
        raise InputError(f"{name} has several kinds of node; give its to_homogeneous()")
    if isinstance(data, pyg.Dataset):
        return from_pyg(data[0] if len(data) == 1 else pyg.Batch.from_data_list(list(data)), name)
    if isinstance(data, tuple) and len(data) == 2 and isinstance(data[0], pyg.FeatureStore):
        return from_stores(Stores(*data))
    return from_pyg(data, name) if isinstance(data, pyg.Data) else None


def to_input(data: object, name: str = "data") -> Input:
    if isinstance(data, str | bytes | os.PathLike):
        return os.fsencode(data)
    if isinstance(data, Graph):
        return data
    if isinstance(data, Parquet):
        from hindsight._parquet import from_parquet  # It needs PyArrow.

        return from_parquet(data)
    if isinstance(data, Stores):
        return from_stores(data)
    if isinstance(data, Mapping):
        return from_mapping(data, name)
    if graph := _from_pyg_object(data, name):
        return graph
    raise TypeError(
        f"{name} is a {type(data).__name__}; give a path, a dataset's name, a PyG Data, a dict of "
        "arrays, Parquet(...) or Stores(...)"
    )


def with_separate_graphs(data: Input, options: dict[str, object]) -> Input:
    """Moves a `val_data` or `test_data` that is no path out of `options`, and into the graph."""
    for key in ("val_data", "test_data"):
        if options.get(key) is None or isinstance(other := to_input(options[key], key), bytes):
            continue
        if isinstance(data, bytes):
            raise InputError(f"{key} must be a path or a name, since data is one")
        data = replace(data, val=other) if key == "val_data" else replace(data, test=other)
        del options[key]
    return data
