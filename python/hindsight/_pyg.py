"""Graphs from PyTorch Geometric's `Data` and datasets."""

from typing import Any

import numpy as np
import torch
from torch_geometric.data import Batch

from hindsight._arrays import (
    NAMES,
    SPLIT_NAMES,
    compressed_rows,
    from_mapping,
    rows_of_entries,
    to_numpy,
)
from hindsight._errors import InputError
from hindsight._graph import Array, ArrayGraph


# As ToSparseTensor leaves it: a row for each target.
def _edges_of_adjacency(transposed: Any) -> dict[str, Array]:  # noqa: ANN401
    if isinstance(transposed, torch.Tensor):
        starts, sources, values = compressed_rows(transposed)
    else:  # torch_sparse's
        starts, sources, values = transposed.csr()
    targets = rows_of_entries(to_numpy(starts))
    edges = {"edge_index": np.stack([to_numpy(sources), targets])}
    if values is not None and (to_numpy(values) != 1).any():
        edges["edge_weight" if values.ndim == 1 else "edge_attr"] = to_numpy(values)
    return edges


def _joined_ids(graphs: list[Any], key: str) -> Array:
    """PyG shifts ids when it joins graphs only if their attribute has "index" in its name."""
    joined, first = [], 0
    for number, graph in enumerate(graphs):
        ids = to_numpy(graph[key]).ravel()
        if ids.dtype == bool:
            ids = np.flatnonzero(ids)
        if (strays := ids[(ids < 0) | (ids >= graph.num_nodes)]).size > 0:
            raise InputError(
                f"{key} of graph {number} names node {strays[0]}, but that graph has "
                f"{graph.num_nodes} nodes; count from 0 in each graph"
            )
        joined.append(ids + np.int64(first))
        first += graph.num_nodes
    return np.concatenate(joined)


def _index_splits_of_batch(batch: Any) -> dict[str, Array]:  # noqa: ANN401
    # An attribute that was set after the joining already counts over all graphs.
    slices = getattr(batch, "_slice_dict", {})
    keys = [
        key
        for key in SPLIT_NAMES
        if key.endswith("_idx") and key in slices and key in batch
        if slices[key][-1] == len(batch[key])
    ]
    graphs = batch.to_data_list() if keys else []
    return {key: _joined_ids(graphs, key) for key in keys}


def from_data(data: Any, name: str) -> ArrayGraph:  # noqa: ANN401
    given = {key: data[key] for key in NAMES if key in data}
    used = {*given, "num_nodes"}
    if "edge_index" not in given and "adj_t" in data:
        given |= _edges_of_adjacency(data["adj_t"])
        used.add("adj_t")
    graph = from_mapping({**given, "num_nodes": data.num_nodes}, name)
    if isinstance(data, Batch):
        graph.amended |= _index_splits_of_batch(data)
        used |= {"batch", "ptr"}
    graph.unused = sorted(set(data.keys()) - used)
    return graph


def _joined(graphs: list[Any], name: str) -> Any:  # noqa: ANN401
    if not graphs:
        raise InputError(f"{name} has no graphs")
    for number, graph in enumerate(graphs):
        if odd := sorted(set(graph.keys()) ^ set(graphs[0].keys())):
            raise InputError(
                f"only one of the graphs 0 and {number} of {name} has '{odd[0]}'; give all graphs "
                "the same attributes"
            )
    return graphs[0] if len(graphs) == 1 else Batch.from_data_list(graphs)


def from_dataset(dataset: Any, name: str) -> ArrayGraph:  # noqa: ANN401
    """OGB keeps its splits and its metric in the dataset, and not in the graphs."""
    data = _joined([dataset[number] for number in range(len(dataset))], name)
    graph = from_data(data, name)
    graph.scored_by_roc_auc = getattr(dataset, "eval_metric", None) == "rocauc"
    if not hasattr(dataset, "get_idx_split"):
        return graph
    if any(key in graph.arrays for key in SPLIT_NAMES):
        graph.unused.append("get_idx_split(), since the graph has splits of its own")
        return graph
    for split, ids in dataset.get_idx_split().items():
        if f"{split}_idx" not in SPLIT_NAMES:
            graph.unused.append(f"the split '{split}'")
        elif len(dataset) == 1:
            graph.amended[f"{split}_idx"] = to_numpy(ids)
        else:  # The ids are those of graphs.
            graph_of_node = np.asarray(dataset.indices())[to_numpy(data.batch)]
            graph.amended[f"{split}_mask"] = np.isin(graph_of_node, to_numpy(ids))
    return graph
