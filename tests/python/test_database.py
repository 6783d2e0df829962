import importlib
import os
import re
import sys

import numpy as np
import pyarrow as pa
import pytest
import torch
from support import METHODS, ROOT, finished, losses, tables, train

import hindsight

PACKAGE = os.environ.get("HINDSIGHT_TEST_DATABASE", "ladybug")


@pytest.mark.skipif(PACKAGE == "kuzu", reason="this is that process")
def test_all_of_this_with_kuzu(monkeypatch):
    """In a process of its own, since the two packages cannot be loaded into one."""
    monkeypatch.setenv("HINDSIGHT_TEST_DATABASE", "kuzu")
    assert "5 passed" in finished(sys.executable, "-m", "pytest", __file__).stdout


@pytest.fixture
def open_database(tmp_path, monkeypatch):
    monkeypatch.setattr("hindsight._frames.CHUNK_VALUES", 5000)
    package = importlib.import_module(PACKAGE)
    database = package.Database(tmp_path / "db", buffer_pool_size=128 << 20, max_num_threads=2)
    connection = package.Connection(database)

    def filled(nodes, edges):
        key = "STRING" if pa.types.is_string(nodes["id"].type) else "INT64"
        connection.execute(
            f"CREATE NODE TABLE `order`(id {key} PRIMARY KEY, x FLOAT[12], y INT64, split STRING)"
        )
        weight = ", `a weight` FLOAT" if edges.num_columns > 2 else ""
        connection.execute(f"CREATE REL TABLE link(FROM `order` TO `order`{weight})")
        connection.execute("COPY `order` FROM $rows", {"rows": nodes})
        connection.execute("COPY link FROM $rows", {"rows": edges})
        return connection, database.get_torch_geometric_remote_backend

    yield filled
    connection.close()
    database.close()


@METHODS
def test_a_database_gives_the_losses_of_files(folder, arrays, open_database, method):
    _, stores = open_database(*tables(arrays))
    expected = train(folder, method)
    assert losses(train(stores(), method)) == losses(expected)
    small_cache = {"cache_size": "40KiB", "cache_policy": "lfu"}
    fetched = train(hindsight.Stores(*stores(), fetch=True), method, **small_cache)
    assert losses(fetched) == losses(expected)
    assert 0 < fetched.metrics["cache_hit_rate"] < 1
    assert torch.equal(fetched.predict(), expected.predict())


def test_text_keys_deleted_nodes_weights_and_an_import(arrays, open_database, tmp_path):
    arrays["edge_weight"] = np.linspace(1, 2, arrays["edge_index"].shape[1], dtype=np.float32)
    ids = [f"o'{i:04}" for i in range(1200)]
    nodes, edges = tables(arrays, ids)
    extra = nodes.slice(0, 1).set_column(0, "id", pa.array(["gone"]))
    nodes = pa.concat_tables([extra, nodes]).combine_chunks()
    connection, stores = open_database(nodes, edges.append_column("w", [arrays["edge_weight"]]))
    connection.execute("MATCH (n:`order` {id: 'gone'}) DELETE n")
    expected = losses(train(arrays, model="gcn"))
    fetching = hindsight.Stores(*stores(), weight="a weight", fetch=True)
    assert losses(train(fetching, model="gcn")) == expected
    with pytest.raises(hindsight.InputError, match="an import must stream"):
        hindsight.import_dataset(fetching, tmp_path / "set")
    hindsight.import_dataset(hindsight.Stores(*stores(), weight="a weight"), tmp_path / "set")
    run = train(tmp_path / "set", model="gcn")
    assert losses(run) == expected
    assert run.node_ids() == ids


def test_a_database_may_grow_and_what_it_lacks_is_named(arrays, open_database):
    connection, stores = open_database(*tables(arrays))
    with pytest.raises(hindsight.InputError, match="no column 'x RETURN 1'"):
        train(hindsight.Stores(*stores(), features="x RETURN 1"))
    run = train(stores())
    connection.execute(
        f"MATCH (a:`order` {{id: 0}}) CREATE (a)-[:link]->(:`order` {{id: 5000, x: {[0.5] * 12}}})"
    )
    assert len(run.predict()) == 1201
    connection.execute("CREATE NODE TABLE shop(id INT64 PRIMARY KEY)")
    connection.execute("CREATE REL TABLE sold(FROM shop TO `order`)")
    with pytest.raises(hindsight.InputError, match="edge_type must be one of"):
        train(stores())
    with pytest.raises(hindsight.InputError, match="two kinds of node"):
        train(hindsight.Stores(*stores(), edge_type=("shop", "sold", "order")))


def test_the_example_writes_its_labels_back(tmp_path):
    flags = ["--package", PACKAGE, "--nodes", 3000, "--hidden", 32, "--epochs", 6]
    result = finished(sys.executable, ROOT / "examples/graph_database.py", tmp_path / "db", *flags)
    assert float(re.search(r"([\d.]+)% of the test papers", result.stdout)[1]) > 25
    module = importlib.import_module(PACKAGE)
    connection = module.Connection(module.Database(tmp_path / "db", buffer_pool_size=64 << 20))
    assert connection.execute("MATCH (p:paper) RETURN count(p.predicted)").get_next() == [3000]
