"""Writes one six-node graph to fixtures/ in every layout. Needs NumPy, SciPy and PyTorch."""

import datetime
import gzip
import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import torch  # type: ignore[import, unused-ignore]
from numpy.typing import ArrayLike
from scipy.sparse import coo_matrix, csr_matrix, save_npz  # type: ignore[import, unused-ignore]

FOLDER = Path(__file__).parent / "fixtures"

# One edge is a loop, and the last node is isolated.
EDGES = np.array([[0, 1, 2, 3, 4], [1, 2, 2, 0, 3]])
X = np.array([[1, 0, 0.5], [0, 2, 0], [0, 0, 0], [-1, 0, 3], [1, 1, 0], [0, 0, 1]], np.float32)
Y = np.array([0, 1, 2, 1, 0, 2])
MULTI_LABEL = np.array([[1, 1], [0, 1], [0, 0], [1, 0], [1, 1], [0, 1]])
TRAIN, VAL, TEST = [0, 1, 2], [3], [4]
ROLES = np.array([1, 1, 1, 2, 3, 0])
ADJACENCY = coo_matrix((np.full(5, 7), (EDGES[0], EDGES[1])), shape=(6, 6))
UNUSED = np.array({"made by": "nobody"}, dtype=object)


def place(name: str) -> Path:
    path = FOLDER / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_npz() -> None:
    arrays: dict[str, Any] = {"edge_index": EDGES, "x": X, "y": Y, "notes": UNUSED}
    arrays |= {"train_idx": TRAIN, "val_mask": ROLES == 2, "test_idx": TEST}
    np.savez(place("stored.npz"), **arrays)
    arrays |= {"x": np.asfortranarray(X.astype(">f8")), "edge_index": EDGES.T.astype(np.int16)}
    np.savez_compressed(place("deflated.npz"), **arrays)


def write_heterophilous() -> None:
    roles = np.stack([np.roll(ROLES, split) for split in range(3)])
    np.savez_compressed(
        place("heterophilous.npz"),
        node_features=X,
        node_labels=Y,
        edges=EDGES.T,
        train_masks=np.asfortranarray(roles == 1),
        val_masks=roles == 2,
        test_masks=(roles == 3).T,
    )


def write_sparse() -> None:
    # X, with its first row unsorted and a column of it given twice.
    data = [0.25, 1, 0.25, 2, -1, 3, 1, 1, 1]
    features = csr_matrix((data, [2, 0, 2, 1, 0, 2, 0, 1, 2], [0, 3, 4, 4, 6, 8, 9]), (6, 3))
    for name, infix in ("sparse.npz", "_"), ("sparse_dotted.npz", "_matrix."):
        arrays: dict[str, Any] = {"labels": Y, "metadata": UNUSED}
        for prefix, matrix in ("adj", ADJACENCY.tocsr()), ("attr", features):
            for part in "data", "indices", "indptr", "shape":
                arrays[prefix + infix + part] = getattr(matrix, part)
        np.savez(place(name), **arrays)


def write_csv(name: str, rows: ArrayLike) -> None:
    text = io.BytesIO()
    np.savetxt(text, rows, fmt="%g", delimiter=",")
    place(name + ".csv.gz").write_bytes(gzip.compress(text.getvalue(), mtime=0))


def write_ogb() -> None:
    labels = np.where(ROLES > 0, Y, np.nan).astype(np.float32).reshape(-1, 1)
    write_csv("ogb_csv/raw/edge", EDGES.T)
    write_csv("ogb_csv/raw/node-feat", X)
    write_csv("ogb_csv/raw/node-label", labels)
    write_csv("ogb_csv/raw/num-node-list", [6])
    write_csv("ogb_csv/raw/num-edge-list", [5])
    np.savez_compressed(
        place("ogb_binary/raw/data.npz"),
        edge_index=EDGES,
        node_feat=X,
        num_nodes_list=[6],
        num_edges_list=[5],
    )
    np.savez_compressed(place("ogb_binary/raw/node-label.npz"), node_label=labels)
    for folder in "ogb_csv", "ogb_binary":
        for part, nodes in ("train", TRAIN), ("valid", VAL), ("test", TEST):
            write_csv(f"{folder}/split/time/{part}", nodes)


def write_reddit() -> None:
    np.savez(place("reddit/reddit_data.npz"), feature=X, label=Y, node_types=ROLES)
    save_npz(place("reddit/reddit_graph.npz"), ADJACENCY)


def write_graphsaint() -> None:
    save_npz(place("graphsaint/adj_full.npz"), ADJACENCY.tocsr())
    save_npz(place("adj_by_column.npz"), ADJACENCY.tocsc())
    np.save(place("graphsaint/feats.npy"), X.astype(np.float64))
    classes = {str(node): int(Y[node]) for node in (3, 0, 5, 1, 4, 2)}
    place("graphsaint/class_map.json").write_text(json.dumps(classes))
    place("graphsaint/role.json").write_text(json.dumps({"tr": TRAIN, "va": VAL, "te": TEST}))


def write_ppi() -> None:
    for scale, part in enumerate(("train", "valid", "test"), 1):
        graph = {
            "directed": True,
            "graph": {},
            "nodes": [{"id": node} for node in range(6)],
            "links": [{"source": source, "target": target} for source, target in EDGES.T.tolist()],
        }
        place(f"ppi/{part}_graph.json").write_text(json.dumps(graph))
        np.save(place(f"ppi/{part}_feats.npy"), X.astype(np.float64) * scale)
        np.save(place(f"ppi/{part}_labels.npy"), MULTI_LABEL)
        np.save(place(f"ppi/{part}_graph_id.npy"), np.full(6, scale))


def write_torch() -> None:
    x, edges, y = torch.tensor(X), torch.tensor(EDGES), torch.tensor(Y)
    plain = {"x": x, "edge_index": edges, "y": y.to(torch.int16), "seed": 2**40}
    # The same graph with doubled features, as slices of larger tensors.
    views = {
        "x": torch.cat([x, 2 * x]).T.contiguous().T[6:],
        "edge_index": torch.cat([edges + 1, edges], dim=1)[:, 5:],
        "y": y.repeat_interleave(2)[::2],
    }
    torch.save([[plain, views], [plain], (views,)], place("cluster/CLUSTER_v2.pt"))
    torch.save([[plain], [], []], place("old.pt"), _use_new_zipfile_serialization=False)
    torch.save([[plain | {"day": datetime.date(2020, 1, 1)}], [], []], place("other_class.pt"))
    torch.save([[plain | {"y": y[:1]}], [], []], place("graph_labels.pt"))


def write_attributed() -> None:
    attributes = np.stack([10 * EDGES[0] + EDGES[1], -0.5 * EDGES[0]], axis=1)
    ids = np.stack([2**62 + np.arange(6), np.arange(6) - 3], axis=1)
    np.savez_compressed(
        place("attributed/arrays.npz"),
        edge_index=EDGES,
        edge_attr=np.asfortranarray(attributes.astype(np.float16)),
        x_ids=np.asfortranarray(ids.astype(">i8")),
    )
    write_csv("attributed/ogb_csv/raw/edge", EDGES.T)
    write_csv("attributed/ogb_csv/raw/edge-feat", attributes)
    write_csv("attributed/ogb_csv/raw/node-feat", X)
    write_csv("attributed/ogb_csv/raw/num-node-list", [6])
    write_csv("attributed/ogb_csv/raw/num-edge-list", [5])
    np.savez_compressed(
        place("attributed/ogb_binary/raw/data.npz"),
        edge_index=EDGES,
        edge_feat=attributes,
        node_feat=X,
        num_nodes_list=[6],
        num_edges_list=[5],
    )
    x, edges, y = torch.tensor(X), torch.tensor(EDGES), torch.tensor(Y)
    graph = {"x": x, "edge_index": edges, "y": y, "edge_attr": torch.tensor(attributes)}
    lone = {"x": x[:1], "edge_index": edges[:, :0], "y": y[:1]}
    torch.save([[graph, graph, lone], [graph], []], place("attributed/graphs.pt"))
    torch.save([[graph, graph | {"edge_attr": None}], [], []], place("attributed/mixed.pt"))


def write_class_names() -> None:
    names = np.array(["a", "caf\u00e9s", "\U0001f600"])
    kinds = {
        "unicode": names,
        "big_endian": names.astype(">U9"),
        "bytes": np.char.encode(names, "utf-8"),
        "objects": names.astype(object),
        "too_few": names[:2],
    }
    matrix = ADJACENCY.tocsr()
    arrays = {"adj_" + part: getattr(matrix, part) for part in ("indices", "indptr", "shape")}
    for kind, class_names in kinds.items():
        np.savez(place(f"named/{kind}.npz"), labels=Y, class_names=class_names, **arrays)


if __name__ == "__main__":
    write_npz()
    write_heterophilous()
    write_sparse()
    write_ogb()
    write_reddit()
    write_graphsaint()
    write_ppi()
    write_torch()
    write_attributed()
    write_class_names()
