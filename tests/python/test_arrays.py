import tracemalloc

import numpy as np
import pytest
import scipy.sparse
import torch
from support import losses, train
from torch_geometric import EdgeIndex
from torch_geometric.data import Data, HeteroData, InMemoryDataset
from torch_geometric.transforms import ToSparseTensor

import hindsight


def as_data(arrays):
    return Data(**{name: torch.from_numpy(values) for name, values in arrays.items()})


def test_every_form_of_one_graph_gives_the_same_losses(folder, arrays):
    arrays["edge_index"] = arrays["edge_index"].astype(np.int64)
    x, edges = arrays["x"], arrays["edge_index"]
    dataset = InMemoryDataset()
    dataset.data, dataset.slices = dataset.collate([as_data(arrays)])
    forms = {
        "Data": as_data(arrays),
        "dataset": dataset,
        "adj_t": ToSparseTensor(layout=torch.sparse_csr)(as_data(arrays)),
        "EdgeIndex": arrays | {"edge_index": EdgeIndex(torch.from_numpy(edges))},
        "with gradient": arrays | {"x": torch.from_numpy(x).requires_grad_()},
        "by columns": arrays | {"x": np.asfortranarray(x, np.float64)},
        "strided": arrays | {"x": np.repeat(x, 2, axis=1)[:, ::2]},
        "lists": arrays | {"edge_index": edges.T.tolist()},
        "SciPy": arrays | {"x": scipy.sparse.coo_array(x)},
        "sparse tensor": arrays | {"x": torch.from_numpy(x).to_sparse()},
    }
    expected = losses(train(folder))
    for name, form in forms.items():
        assert losses(train(form)) == expected, name


def test_an_adjacency_keeps_its_direction_and_weights(arrays):
    edges = np.unique(arrays["edge_index"].astype(np.int64), axis=1)
    arrays["edge_index"] = edges[:, edges[0] < edges[1]]
    arrays["edge_weight"] = np.linspace(1, 9, arrays["edge_index"].shape[1], dtype=np.float32)
    expected = losses(train(arrays, model="gcn", directed=True))
    adjacency = ToSparseTensor(layout=torch.sparse_csr)(as_data(arrays))
    assert losses(train(adjacency, model="gcn", directed=True)) == expected
    assert losses(train(adjacency, model="gcn")) != expected


def test_arrays_are_read_in_place(arrays):
    arrays["x"] = np.random.default_rng(0).random((1200, 2000), np.float32)
    for x in (arrays["x"], np.asfortranarray(arrays["x"]), torch.from_numpy(arrays["x"])):
        tracemalloc.start()
        run = train(arrays | {"x": x}, epochs=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < arrays["x"].nbytes / 10
        before = run.predict()
        x *= 2
        assert not torch.equal(run.predict(), before)


def test_a_graph_without_features_keeps_its_last_isolated_nodes(arrays):
    data = as_data({"edge_index": arrays["edge_index"], "y": np.append(arrays["y"], [0, 1])})
    data.num_nodes = 1202
    assert train(data, embedding_dim=4).predict().shape == (1202, 3)


def test_separate_graphs_may_be_in_memory_too(folder, arrays):
    with pytest.raises(hindsight.InputError, match="training graph again"):
        train(arrays, val_data=as_data(arrays))
    expected = train(folder, val_data=folder, test_data=folder, allow_split_overlap=True)
    run = train(arrays, val_data=as_data(arrays), test_data=folder, allow_split_overlap=True)
    assert run.metrics["metrics"] == expected.metrics["metrics"]
    with pytest.raises(hindsight.InputError, match="val_data must be a path"):
        train(folder, val_data=arrays)


def test_labels_pass_the_checks_of_files(arrays, tmp_path):
    def classes_and_unlabelled(y, **options):
        out = tmp_path / str(len(list(tmp_path.iterdir())))
        facts = hindsight.import_dataset(arrays | {"y": y}, out, verbose=False, **options)
        return facts["classes"], facts["unlabeled_nodes"]

    thirds = np.arange(1200) // 400
    assert classes_and_unlabelled(np.where(thirds > 0, 1, -1)) == (2, 0)
    assert classes_and_unlabelled(thirds - 1, missing_label=-1) == (2, 400)
    assert classes_and_unlabelled(thirds - 1, missing_label="none") == (3, 0)
    assert classes_and_unlabelled(np.where(thirds > 1, 99, thirds), missing_label=[99]) == (2, 400)
    assert classes_and_unlabelled((thirds - 1).astype(np.uint8)) == (2, 400)
    assert classes_and_unlabelled(np.ma.masked_equal(thirds, 2)) == (2, 400)
    as_released = train(arrays | {"y": np.ma.masked_equal(thirds, 2)}, data_rules=1)
    assert as_released.predict().shape == (1200, 3)
    with pytest.raises(hindsight.InputError, match="class"):
        train(arrays | {"y": np.ones(1200)})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"edge_index": None}, "has no edge_index"),
        ({"edge_index": [[0], [1200]]}, "edge_index names node 1200"),
        ({"y": np.zeros(5)}, r"y has shape \(5,\)"),
        ({"x": np.full((1200, 2), np.nan)}, "nan"),
        ({"x": np.ma.masked_all((1200, 2))}, "nan"),
        ({"x": np.full((1200, 2), None)}, "Python objects"),
        ({"x": np.zeros((1200, 2, 2))}, "shape"),
        ({"num_nodes": 7}, "7 nodes"),
        ({"labels": []}, "has 'labels', which is none of"),
        ({"edge_index": scipy.sparse.eye_array(3)}, "only x may be"),
    ],
)
def test_bad_arrays_are_named(arrays, change, cause):
    with pytest.raises(hindsight.InputError, match=cause):
        train(arrays | change)


def test_several_kinds_of_node_are_refused():
    with pytest.raises(hindsight.InputError, match="to_homogeneous"):
        train(HeteroData())
