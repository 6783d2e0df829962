import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from support import command, losses, tables, train

import hindsight


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    monkeypatch.setattr("hindsight._frames.CHUNK_VALUES", 1000)


@pytest.fixture
def write(tmp_path):
    def write_both(nodes, edges, **columns):
        pq.write_table(nodes, tmp_path / "nodes.parquet", row_group_size=500)
        (tmp_path / "edges").mkdir(exist_ok=True)
        pq.write_table(edges.slice(0, 100), tmp_path / "edges/0.parquet")
        pq.write_table(edges.slice(100), tmp_path / "edges/1.parquet")
        return hindsight.Parquet(tmp_path / "nodes.parquet", tmp_path / "edges", **columns)

    return write_both


def with_column(table, name, values):
    return table.set_column(table.schema.get_field_index(name), name, pa.array(values))


@pytest.mark.parametrize(
    "ids",
    [range(1200), range(5, 2**62, 2**62 // 1200 + 1), [f"é {i:04}" for i in range(1200)]],
    ids=["numbers", "gaps", "text"],
)
def test_tables_give_the_losses_of_files(folder, arrays, write, ids):
    expected = train(folder)
    run = train(write(*tables(arrays, list(ids))))
    assert losses(run) == losses(expected)
    assert run.node_ids() == [str(name) for name in ids]
    torch.testing.assert_close(run.predict(nodes=[ids[7]]), expected.predict()[7:8])
    assert torch.equal(run.predict(nodes=np.arange(1200) == 7), run.predict(nodes=[ids[7]]))


def test_folders_may_hold_a_column(folder, arrays, write, tmp_path):
    nodes, edges = tables(arrays)
    pq.write_to_dataset(nodes, tmp_path / "parts", partition_cols=["split"])
    pq.write_to_dataset(nodes, tmp_path / "parts/_temporary")
    source = hindsight.Parquet(tmp_path / "parts", write(nodes, edges).edges)
    assert losses(train(source)) == losses(train(folder))


def test_a_run_reads_rewritten_files_anew(arrays, write):
    nodes, edges = tables(arrays)
    run = train(write(nodes, edges))
    before = run.predict()
    write(nodes.sort_by("id"), edges)
    assert torch.equal(run.predict(), before)


def test_plain_columns_masks_and_edge_values(arrays, write):
    count = arrays["edge_index"].shape[1]
    arrays["edge_weight"] = np.linspace(1, 2, count, dtype=np.float32)
    arrays["edge_attr"] = np.arange(2.0 * count).reshape(count, 2)
    arrays["x_ids"] = 2**60 + np.arange(1200) % 7
    nodes = {f"f{i}": column for i, column in enumerate(arrays["x"].T)}
    nodes |= {name: arrays[name] for name in ("train_mask", "test_mask")}
    nodes["valid_mask"] = arrays["val_mask"]
    nodes |= {"label": arrays["y"], "shop": arrays["x_ids"], "note": ["text"] * 1200}
    edges = dict(zip("ab", arrays["edge_index"], strict=True))
    edges |= {"w": arrays["edge_weight"], "kind": arrays["edge_attr"].tolist()}
    columns = {"id": None, "source": "a", "target": "b", "weight": "w", "attributes": "kind"}
    source = write(pa.table(nodes), pa.table(edges), id_features="shop", **columns)
    options = {"model": "gcn", "embedding_dim": 4, "directed": True}
    assert losses(train(source, **options)) == losses(train(arrays, **options))


def test_an_import_keeps_ids_and_class_names(arrays, write, tmp_path):
    nodes, edges = tables(arrays, [f"n{i:04}" for i in range(1200)])
    names = np.array(["ant", "Bee", "cat"], object)[nodes["y"].to_numpy()]
    names[:10] = None
    source = write(with_column(nodes, "y", pa.array(names).dictionary_encode()), edges)
    facts = hindsight.import_dataset(source, tmp_path / "set", parts=12, verbose=False)
    assert (facts["nodes"], facts["classes"], facts["unlabeled_nodes"]) == (1200, 3, 10)
    run = train(tmp_path / "set")
    assert losses(run) == losses(train(source))
    assert run.class_names == ["ant", "Bee", "cat"]
    command("predict", run.folder, tmp_path / "set", "--out", tmp_path / "labels.csv")
    first = (tmp_path / "labels.csv").read_text().splitlines()[1].split(",")
    assert first[:2] == ["n0000", run.class_names[run.predict()[0].argmax()]]


def test_a_prepared_copy_follows_the_files_and_the_columns(arrays, write):
    nodes, edges = tables(arrays)
    nodes = nodes.append_column("z", pa.array(np.arange(1200.0) % 3))
    source = write(nodes, edges)

    def from_disk(data):
        return losses(train(data, feature_store="disk"))

    first = from_disk(source)
    assert from_disk(hindsight.Parquet(source.nodes, source.edges, features="z")) != first
    assert from_disk(write(nodes, edges.slice(0, 500))) != first


def test_columns_are_found_again_by_name(arrays, write):
    nodes, edges = tables(arrays)
    x = np.stack(nodes["x"].to_numpy(zero_copy_only=False))
    nodes = nodes.drop_columns("x").append_column("age", [x[:, 0]]).append_column("sum", [x[:, 1]])
    run = train(write(nodes, edges))
    expected = run.predict()
    swapped = nodes.select(["sum", "id", "age"])
    assert torch.equal(run.predict(write(swapped, edges)), expected)
    with pytest.raises(hindsight.InputError, match="age"):
        run.predict(write(swapped.rename_columns(["sum", "id", "years"]), edges))
    beside = train((nodes, edges), val_data=(nodes, edges), allow_split_overlap=True)
    other_order = nodes.select(nodes.column_names[::-1])
    reordered = train((nodes, edges), val_data=(other_order, edges), allow_split_overlap=True)
    assert reordered.metrics["best_val"] == beside.metrics["best_val"]


def test_the_rules_of_the_first_release_read_lists_and_masks_but_no_weights(arrays, write):
    nodes = {name: arrays[name] for name in ("y", "train_mask", "val_mask", "test_mask")}
    nodes |= {"id": range(1200), "v": list(arrays["x"])}
    edges = tables(arrays)[1]
    edges = edges.append_column("weight", [np.linspace(1, 9, len(edges))])
    options = {"model": "gcn", "data_rules": 1}
    source = write(pa.table(nodes), edges)
    assert losses(train(source, **options)) == losses(train(arrays, **options))


def test_python_loads_no_second_arrow_library(arrays, write):
    train(write(*tables(arrays)).nodes.parent)
    assert "libhindsight_parquet" not in Path("/proc/self/maps").read_text()


def test_parts_may_differ_in_order_type_and_format(folder, arrays, write, tmp_path):
    nodes, edges = tables(arrays)
    source = write(nodes, edges.slice(200))
    narrow = pa.schema({"target": pa.int16(), "source": pa.float64()})
    pq.write_table(edges[:100].select([1, 0]).cast(narrow), source.edges / "000002_0")
    edges[100:200].to_pandas().to_csv(source.edges / "3.csv.gz", index=False)
    assert losses(train(source)) == losses(train(folder))
    (source.edges / "_delta_log").mkdir()
    with pytest.raises(hindsight.InputError, match="a Delta table"):
        train(source)


@pytest.mark.parametrize(
    ("table", "column", "values", "cause"),
    [
        (0, "id", [0, *range(1199)], "row 2: node '0' has an earlier row too"),
        (0, "id", [None, *range(1, 1200)], "column 'id': an id is empty"),
        (0, "x", [[1.0]] * 1199 + [[1.0, 2.0]], "row 1200: column 'x' has a list of 2 numbers"),
        (0, "x", [1.0] * 1199 + [None], "has '' in column 'x'"),
        (0, "x", ["a"] * 1200, "has 'a' in column 'x'"),
        (0, "split", ["learn"] * 1200, "the split is 'learn'"),
        (1, "target", [None] * 200, "column 'target': an id is empty"),
        (1, "target", [f"n{i}" for i in range(200)], "none of the 200 ids in column 'target'"),
    ],
)
def test_bad_cells_are_named(arrays, write, table, column, values, cause):
    nodes, edges = tables(arrays)
    both = [nodes, edges.slice(0, 200)]
    both[table] = with_column(both[table], column, values)
    with pytest.raises(hindsight.InputError, match=cause):
        train(write(*both, features="x"))


def test_an_edge_may_name_a_node_without_a_row(arrays, write, tmp_path):
    nodes, edges = tables(arrays)
    others = nodes.filter(nodes["id"].to_numpy() != edges["source"][0].as_py())
    facts = hindsight.import_dataset(write(others, edges), tmp_path / "set", verbose=False)
    assert (facts["nodes"], facts["unknown_nodes"]) == (1200, 1)


def test_bad_files_and_columns_are_named(arrays, write, tmp_path):
    with pytest.raises(hindsight.InputError, match=r"no column 'kind' .* 'id', 'x', 'y', 'split'"):
        train(write(*tables(arrays), label="kind"))
    source = write(*tables(arrays))
    (tmp_path / "edges/1.parquet").write_bytes(b"PAR1")
    with pytest.raises(hindsight.InputError, match=r"cannot read .*1\.parquet"):
        train(source)


def test_the_least_budget_covers_the_pages_of_a_wide_file(tmp_path):
    count, random = 150_000, np.random.default_rng(0)
    nodes = {"id": np.arange(count), "label": np.arange(count) % 2}
    nodes |= {f"f{i}": random.random(count) for i in range(48)}
    pq.write_table(pa.table(nodes), tmp_path / "nodes.parquet")
    pq.write_table(pa.table({"source": [0, 1], "target": [1, 2]}), tmp_path / "edges.parquet")
    words = ["import", tmp_path, "--out", tmp_path / "set", "--parts", 1, "--memory"]
    with pytest.raises(AssertionError, match="the least that would do") as refusal:
        command(*words, "100MiB")
    least = int(re.search(r"these settings is (\d+)MiB", str(refusal.value))[1])
    assert command(*words, f"{least}MiB")[-1]["peak_rss_mb"] <= least
