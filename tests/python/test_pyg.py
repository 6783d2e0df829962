import numpy as np
import pytest
import torch
from support import imported, losses, train
from torch_geometric.data import Batch, Data, InMemoryDataset

import hindsight

SPLITS = ("train", "val", "test")


def as_data(arrays):
    return Data(**{name: torch.as_tensor(values) for name, values in arrays.items()})


def as_dataset(*graphs):
    dataset = InMemoryDataset()
    dataset.data, dataset.slices = dataset.collate([as_data(graph) for graph in graphs])
    return dataset


def take_ids(arrays):
    return {split: np.flatnonzero(arrays.pop(f"{split}_mask")) for split in SPLITS}


def test_unused_attributes_are_named_and_valid_mask_is_read(folder, arrays, capsys):
    arrays["valid_mask"] = arrays.pop("val_mask")
    data = as_data(arrays | {"feat": arrays["x"], "weight": arrays["edge_index"][0]})
    data.title = ["a paper"] * 1200
    assert losses(run := train(data, verbose=True)) == losses(expected := train(folder))
    assert run.metrics["best_val"] == expected.metrics["best_val"]
    assert "data: not used: feat, title, weight\n" in capsys.readouterr().err


def test_a_dataset_of_ogb_keeps_its_split(folder, arrays, tmp_path, capsys):
    ids = take_ids(arrays)
    dataset = as_dataset(arrays)
    dataset.get_idx_split = lambda: {
        "train": ids["train"],
        "valid": ids["val"],
        "test": ids["test"],
    }
    assert imported(dataset, tmp_path / "a") == imported(folder, tmp_path / "b")
    assert losses(train(dataset, data_rules=1)) == losses(train(arrays, data_rules=1))

    own = as_dataset(arrays | {"train_mask": np.arange(1200) < 100})
    own.get_idx_split = dataset.get_idx_split
    train(own, verbose=True)
    assert "not used: get_idx_split()" in capsys.readouterr().err


def test_a_dataset_of_ogb_keeps_its_metric(arrays):
    dataset = as_dataset(arrays | {"y": (arrays["x"][:, :3] + arrays["x"][:, 3:6] > 0).astype(int)})
    assert train(dataset).metrics["metric"] == "micro_f1"
    dataset.eval_metric = "rocauc"
    assert train(dataset).metrics["metric"] == "roc_auc"
    assert train(dataset, metric="micro-f1").metrics["metric"] == "micro_f1"


def test_the_index_splits_of_joined_graphs_are_offset(arrays, tmp_path):
    expected = imported(as_dataset(arrays, arrays), tmp_path / "masks")
    arrays |= {f"{split}_idx": ids for split, ids in take_ids(arrays).items()}
    assert imported(as_dataset(arrays, arrays), tmp_path / "dataset") == expected
    batch = Batch.from_data_list([as_data(arrays)] * 2)
    assert imported(batch, tmp_path / "batch") == expected
    with pytest.raises(hindsight.InputError, match="test_idx of graph 0 names node 1200"):
        train(as_dataset(arrays | {"test_idx": np.array([1200])}, arrays))


def test_a_split_of_graphs_takes_their_nodes(arrays, tmp_path):
    take_ids(arrays)
    dataset = as_dataset(arrays, arrays, arrays)
    dataset.get_idx_split = lambda: {"train": [2], "valid": [0], "test": [1]}
    masked = [
        arrays | {f"{split}_mask": np.full(1200, split == own) for split in SPLITS}
        for own in ("val", "test", "train")
    ]
    assert imported(dataset, tmp_path / "a") == imported(as_dataset(*masked), tmp_path / "b")
