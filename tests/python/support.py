import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import hindsight

ROOT = Path(__file__).parents[2]
CLUSTERS = {"model": "sage", "hidden": 16, "parts": 12, "batch_size": 4, "batching": "fixed"}
SAMPLES = {"model": "sage", "hidden": 16, "method": "neighbor", "fanout": [4, 3], "parts": 12}
SAMPLES |= {"batch_size": 128}
METHODS = pytest.mark.parametrize("method", [CLUSTERS, SAMPLES], ids=["gas", "neighbor"])


def finished(*words, timeout=240):
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=timeout)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-6000:]
    return result


def command(*words):
    """The JSON lines of the command line that the package installs."""
    printed = finished(Path(sys.executable).with_name("hindsight"), *words, "--json").stdout
    return [json.loads(line) for line in printed.splitlines()]


def train(data, method=CLUSTERS, **options):
    usual = {"epochs": 3, "threads": 1, "device": "cpu", "verbose": False}
    return hindsight.train(data, **(usual | method | options))


def losses(run):
    return [epoch["loss"] for epoch in run.epochs]


def tables(arrays, ids=None):
    """Nodes and edges, with the nodes' rows shuffled. `ids` must sort as the nodes do."""
    ids = np.arange(len(arrays["y"])) if ids is None else np.asarray(ids)
    x = arrays["x"]
    split = np.select([arrays["train_mask"], arrays["val_mask"]], ["train", "val"], "test")
    rows = pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])
    nodes = pa.table({"id": ids, "x": rows, "y": arrays["y"].astype(np.int64), "split": split})
    source, target = ids[arrays["edge_index"]]
    shuffled = np.random.default_rng(0).permutation(len(ids))
    return nodes.take(shuffled), pa.table({"source": source, "target": target})


def imported(data, out, **options):
    hindsight.import_dataset(data, out, parts=1, verbose=False, **options)
    return stored(out)


def stored(folder):
    """Its manifest has a checksum for each file."""
    manifest = json.loads((folder / "hindsight.json").read_text())
    return {key: value for key, value in manifest.items() if not key.endswith("checksum")}
