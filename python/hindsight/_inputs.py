"""Turns whatever a user calls data into what the engine takes."""

import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from hindsight._arrays import from_mapping
from hindsight._errors import InputError
from hindsight._frames import Table, is_frame, to_table
from hindsight._graph import Graph, TableGraph
from hindsight._sources import Stores, Tables, is_path

Input = bytes | Graph

PARTS = {"edges": "the edge table", "features": "the node table", "labels": "the label table"}
"""The options that name a graph's tables, and what messages call a frame there."""


def _from_stores(stores: Stores) -> Graph:
    from hindsight._stores import from_stores  # It needs PyArrow.

    return from_stores(stores)


def _from_pyg_object(data: object, name: str) -> Graph | None:
    pyg = sys.modules.get("torch_geometric.data")  # Nobody has its objects without importing it.
    if pyg is None:
        return None
    from hindsight._pyg import from_data, from_dataset

    if isinstance(data, pyg.HeteroData):
        raise InputError(f"{name} has several kinds of node; give its to_homogeneous()")
    if isinstance(data, pyg.Dataset):
        return from_dataset(data, name)
    if isinstance(data, tuple) and len(data) == 2 and isinstance(data[0], pyg.FeatureStore):
        return _from_stores(Stores(*data))
    return from_data(data, name) if isinstance(data, pyg.Data) else None


def _from_tables(given: Tables, name: str) -> Graph:
    parts: dict[str, Any] = {"edges": given.edges, "features": given.nodes}
    tables = {part: t if isinstance(t, Table) else os.fsencode(t) for part, t in parts.items()}
    return TableGraph(name, tables, given.choices())


def to_input(data: object, name: str = "data") -> Input:
    if isinstance(data, str | bytes | os.PathLike):
        return os.fsencode(data)
    if isinstance(data, Graph):
        return data
    if isinstance(data, Tables):
        return _from_tables(data, name)
    if isinstance(data, Stores):
        return _from_stores(data)
    if isinstance(data, Mapping):
        return from_mapping(data, name)
    if is_frame(data):
        return TableGraph(name, {"edges": to_table(data, PARTS["edges"])})
    if isinstance(data, tuple) and len(data) == 2 and any(map(is_frame, data)):
        return _from_tables(Tables(*data), name)
    if graph := _from_pyg_object(data, name):
        return graph
    raise TypeError(
        f"{name} is a {type(data).__name__}; give a path, a dataset's name, a PyG Data, a dict of "
        "arrays, Tables(...) or Stores(...)"
    )


def with_parts(data: Input, options: dict[str, object]) -> Input:
    """Moves `edges`, `features` and `labels` out of `options`, unless all are paths beside one."""
    given: dict[str, Any] = {part: options[part] for part in PARTS if options.get(part) is not None}
    if not given or (isinstance(data, bytes) and all(map(is_path, given.values()))):
        return data
    graph = TableGraph("data", {}, source=data) if isinstance(data, bytes) else data
    tables: dict[str, Table | bytes] = {}
    for part, table in given.items():
        if not isinstance(graph, TableGraph) or part in graph.tables:
            raise InputError(
                f"{graph.name} is no path, and brings its own {part}; leave {part}= out here. "
                "Columns are chosen in Tables(...) and Stores(...)"
            )
        tables[part] = os.fsencode(table) if is_path(table) else to_table(table, PARTS[part])
        del options[part]
    assert isinstance(graph, TableGraph)
    return replace(graph, tables=graph.tables | tables)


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


def anchored_path(path: bytes) -> bytes:
    found = Path(os.fsdecode(path))
    return os.fsencode(found.absolute()) if path and found.exists() else path


def anchored(data: Input) -> Input:
    """So that a run still finds its data from another working folder."""
    if not isinstance(data, TableGraph):
        return anchored_path(data) if isinstance(data, bytes) else data
    tables = {
        part: anchored_path(t) if isinstance(t, bytes) else t for part, t in data.tables.items()
    }
    return replace(data, tables=tables, source=anchored_path(data.source))
