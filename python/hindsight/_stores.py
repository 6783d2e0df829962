"""Graphs from PyTorch Geometric's pair of stores."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from hindsight._arrays import rows_of_entries, to_numpy
from hindsight._errors import InputError
from hindsight._graph import Array, FeatureChunks, Graph
from hindsight._roles import Roles
from hindsight._sources import Stores

_CYPHER_PACKAGES = ("kuzu", "ladybug")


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


def _edge_index(store: Any, edges: Any) -> Array:  # noqa: ANN401
    rows, columns = map(to_numpy, store.get_edge_index(edges))
    if edges.layout.value == "csr":
        rows = rows_of_entries(rows)
    elif edges.layout.value == "csc":
        columns = rows_of_entries(columns)
    return np.stack([rows, columns])


def _from_any_stores(source: Stores, edges: Any) -> Graph:  # noqa: ANN401
    store = source.feature_store
    group = {} if edges.edge_type is None else {"group_name": edges.edge_type[0]}
    names = [
        attr.attr_name
        for attr in store.get_all_tensor_attrs()
        if not group or attr.group_name == group["group_name"]
    ]
    roles = Roles.among(names, names, source)
    if source.weight or source.attributes or roles.split:
        raise InputError("these stores have no edge values or text; give the splits as masks")
    for name in [*roles.features, *roles.small()]:
        if name not in names:
            raise InputError(f"the feature store has no '{name}'; it has {', '.join(names)}")
    if not names:
        raise InputError("the feature store has nothing for the nodes of these edges")
    lock = threading.Lock()

    def rows_of(columns: Sequence[str], nodes: Array) -> Array:
        index = torch.from_numpy(nodes)
        with lock:
            found = [store.get_tensor(attr_name=c, index=index, **group) for c in columns]
        return np.column_stack([to_numpy(values) for values in found])

    count = store.get_tensor_size(attr_name=names[0], **group)[0]
    small = {"y": roles.label, "x_ids": roles.id_features} | {
        name: [column] for name, column in roles.masks.items()
    }
    arrays = {key: rows_of(columns, np.arange(count)) for key, columns in small.items() if columns}
    arrays["edge_index"] = _edge_index(source.graph_store, edges)
    graph = Graph("the stores", arrays, count)
    if roles.features:

        def features_of(nodes: Array) -> Array:
            return rows_of(roles.features, nodes)

        graph.features = FeatureChunks.by_node(count, features_of(np.arange(1)).size, features_of)
        graph.features.fetch = features_of if source.fetch else None
    return graph


def from_stores(source: Stores) -> Graph:
    edges = _chosen_edges(source)
    if type(source.graph_store).__module__.partition(".")[0] not in _CYPHER_PACKAGES:
        return _from_any_stores(source, edges)
    from hindsight._cypher import from_database  # It needs PyArrow.

    return from_database(source, edges.edge_type)
