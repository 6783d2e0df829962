"""Graphs from PyTorch Geometric's pair of stores."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from hindsight._arrays import rows_of_entries, to_numpy
from hindsight._cypher import from_database
from hindsight._errors import InputError
from hindsight._frames import LookedUp, to_table
from hindsight._graph import Array, TableGraph
from hindsight._sources import Stores

_CYPHER_PACKAGES = ("kuzu", "ladybug")
_ROW = "row of the store"


def _chosen_edges(source: Stores) -> Any:  # noqa: ANN401
    offered = {edges.edge_type: edges for edges in source.graph_store.get_all_edge_attrs()}
    chosen = None if source.edge_type is None else tuple(source.edge_type)
    if chosen is None and len(offered) == 1:
        chosen = next(iter(offered))
    if chosen not in offered:
        raise InputError(f"edge_type must be one of the graph store's: {list(offered)}")
    if chosen is not None and chosen[0] != chosen[-1]:
        raise InputError(f"{chosen} joins two kinds of node, but a graph can have only one")
    return offered[chosen]


def _edge_table(store: Any, edges: Any, nodes: int) -> pa.Table:  # noqa: ANN401
    rows, columns = map(to_numpy, store.get_edge_index(edges))
    if edges.layout.value == "csr":
        rows = rows_of_entries(rows)
    elif edges.layout.value == "csc":
        columns = rows_of_entries(columns)
    for ends in filter(len, (rows, columns)):
        if not 0 <= ends.min() <= ends.max() < nodes:
            stray = ends.min() if ends.min() < 0 else ends.max()
            raise InputError(f"the graph store names node {stray}, but there are {nodes} nodes")
    return pa.table({"source": rows, "target": columns})


def _to_column(tensor: object) -> pa.Array:
    values = to_numpy(tensor)
    if values.ndim == 1:
        return pa.array(values)
    return pa.FixedSizeListArray.from_arrays(values.ravel(), int(np.prod(values.shape[1:])))


class _StoredNodes(LookedUp):
    """A column for each tensor, after one of the nodes' numbers."""

    def __init__(self, store: Any, edge_type: tuple[str, str, str] | None) -> None:  # noqa: ANN401
        self.name = "the feature store"
        group = {} if edge_type is None else {"group_name": edge_type[0]}
        names = [
            attr.attr_name
            for attr in store.get_all_tensor_attrs()
            if not group or attr.group_name == group["group_name"]
        ]
        if not names:
            raise InputError("the feature store has nothing for the nodes of these edges")
        self.rows = store.get_tensor_size(attr_name=names[0], **group)[0]
        self.names = [_ROW, *names]
        self._get = partial(store.get_tensor, **group)
        self._lock = threading.Lock()

    def _find(self, rows: Array, names: Sequence[str]) -> pa.Table:
        index = torch.from_numpy(rows)
        with self._lock:
            found = [index if n == _ROW else self._get(attr_name=n, index=index) for n in names]
        return pa.table(list(map(_to_column, found)), names)


def _from_any_stores(source: Stores, edges: Any) -> TableGraph:  # noqa: ANN401
    nodes = _StoredNodes(source.feature_store, edges.edge_type)
    links = to_table(_edge_table(source.graph_store, edges, nodes.rows), "the graph store")
    nodes.fetched = source.fetch
    return TableGraph("the stores", {"edges": links, "features": nodes}, {"id-column": [_ROW]})


def from_stores(source: Stores) -> TableGraph:
    edges = _chosen_edges(source)
    if type(source.graph_store).__module__.partition(".")[0] in _CYPHER_PACKAGES:
        graph = from_database(source, edges.edge_type)
    else:
        graph = _from_any_stores(source, edges)
    graph.columns |= source.choices()
    return graph
