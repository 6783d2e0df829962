import datetime
import tracemalloc
import uuid
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from support import imported, losses, tables, train

import hindsight

ROWS = 20
PATH = pa.table({"source": range(ROWS - 1), "target": range(1, ROWS)})


def read_once(table):
    return pa.RecordBatchReader.from_batches(table.schema, table.to_batches(100))


def in_duckdb(table):
    return duckdb.connect().from_arrow(table).order("random()")


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    monkeypatch.setattr("hindsight._frames.CHUNK_VALUES", 1000)
    monkeypatch.setattr("hindsight._frames._FEWEST_ROWS", 64)


@pytest.mark.parametrize(
    "form", [pa.table, pa.Table.to_pandas, pl.from_arrow, in_duckdb, read_once]
)
def test_frames_give_the_losses_and_predictions_of_files(folder, arrays, form):
    expected = train(folder)
    nodes, edges = tables(arrays, [f"a long name, {i:04}" for i in range(1200)])
    source = hindsight.Tables(form(nodes), form(edges))
    assert hindsight.plan(source, verbose=False)
    run = train(source)
    assert losses(run) == losses(expected)
    assert torch.equal(run.predict(), expected.predict())


def test_frames_may_be_a_pair_or_stand_beside_files(folder, arrays, tmp_path):
    nodes, edges = tables(arrays)
    pq.write_table(edges, tmp_path / "edges.parquet")
    pq.write_table(nodes, tmp_path / "nodes.parquet")
    expected = train(folder)
    for run in (
        train((read_once(nodes), edges)),
        train(edges, features=nodes.drop_columns("y"), labels=nodes.select(["id", "y"])),
        train(edges, features=tmp_path / "nodes.parquet"),
        train(tmp_path / "edges.parquet", features=read_once(nodes)),
    ):
        assert losses(run) == losses(expected)
        assert torch.equal(run.predict(), expected.predict())
    with pytest.raises(hindsight.InputError, match="leave features= out"):
        train(arrays, features=nodes)
    with pytest.raises(hindsight.InputError, match="the edge table is no table"):
        train((nodes, edges["source"]))
    with pytest.raises(TypeError, match="the node table is a dict"):
        hindsight.Tables({}, edges)


def test_a_spent_or_failing_stream_is_refused(arrays):
    nodes, edges = tables(arrays)
    spent = read_once(edges)
    train((nodes, spent))
    with pytest.raises(hindsight.InputError, match="a stream that was read before"):
        train((nodes, spent))

    def failing():
        yield from edges.to_batches(100)[:3]
        raise ConnectionError("the line went dead")

    source = hindsight.Tables(nodes, pa.RecordBatchReader.from_batches(edges.schema, failing()))
    with pytest.raises(OSError, match="the line went dead"):
        train(source)
    with pytest.raises(hindsight.InputError, match="read in part before"):
        train(source)


def test_a_frame_is_converted_in_chunks(tmp_path):
    count = 20_000
    rows = list(np.random.default_rng(0).random((count, 100)))
    nodes = pd.DataFrame({"id": range(count), "x": rows, "label": np.arange(count) % 2})
    pool = pa.proxy_memory_pool(usual := pa.default_memory_pool())
    pa.set_memory_pool(pool)
    tracemalloc.start()
    try:
        hindsight.import_dataset((nodes, PATH), tmp_path / "set", parts=1, verbose=False)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        pa.set_memory_pool(usual)
    assert 0 < pool.max_memory() + peak < count * 100 * 8 / 5


def sliced(values, kind):
    """With values before them in the same buffers, and in two chunks."""
    whole = pa.array([*values[-3:], *values], kind).slice(3)
    return pa.chunked_array([whole.slice(0, 9), whole.slice(9)])


SMALL = [i % 7 for i in range(ROWS)]
QUARTERS = [(i - 5) / 4 for i in range(ROWS)]
PAIRS = [[i % 5 + 0.5, -i] for i in range(ROWS)]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DECIMALS = [pa.decimal32(6, 2), pa.decimal64(12, 2), pa.decimal128(30, 9), pa.decimal256(70, 40)]
LISTS = [pa.list_, pa.large_list, pa.list_view, pa.large_list_view, lambda item: pa.list_(item, 2)]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        *((SMALL, pa.type_for_alias(name)) for name in INTEGERS),
        *((QUARTERS, kind) for kind in (pa.float16(), pa.float32(), pa.float64())),
        *((list(map(Decimal, QUARTERS)), kind) for kind in DECIMALS),
        ([i % 3 == 0 for i in range(ROWS)], pa.bool_()),
        (QUARTERS, pa.dictionary(pa.int8(), pa.float64())),
        *((PAIRS, form(pa.float64())) for form in LISTS),
        *((PAIRS, pa.list_(item)) for item in (pa.float16(), pa.float32())),
        ([[i % 2 == 0, i % 3 == 0] for i in range(ROWS)], pa.list_(pa.bool_(), 2)),
    ],
    ids=lambda given: str(given) if isinstance(given, pa.DataType) else "",
)
def test_each_type_of_number_is_a_feature(values, kind, tmp_path):
    labels = np.arange(ROWS) // 10
    nodes = pa.table({"id": range(ROWS), "f": sliced(values, kind), "label": labels})
    plain = {"edge_index": np.array(PATH.columns), "x": np.array(values, float), "y": labels}
    found, expected = imported((nodes, PATH), tmp_path / "a"), imported(plain, tmp_path / "b")
    del found["column_names"]
    assert found == expected


WORDS = [f"é{'w' * i}" for i in range(ROWS)]
TIMES = [datetime.datetime(1969, 12, 25, 1, 2, 3) + datetime.timedelta(i) for i in range(ROWS)]
UUIDS = [uuid.UUID(int=7**i) for i in range(ROWS)]


@pytest.mark.parametrize(
    ("ids", "kind"),
    [
        *((WORDS, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())),
        *((WORDS, kind) for kind in (pa.binary(), pa.large_binary(), pa.binary_view())),
        (WORDS, pa.dictionary(pa.uint8(), pa.string())),
        ([2**64 - 1 - i for i in range(ROWS)], pa.uint64()),
        ([Decimal(10**30 + i) for i in range(ROWS)], pa.decimal128(38, 0)),
        *((TIMES, pa.timestamp(unit)) for unit in ("s", "ms", "us", "ns")),
        *(([time.date() for time in TIMES], kind) for kind in (pa.date32(), pa.date64())),
        ([datetime.time(i, 5, 6) for i in range(ROWS)], pa.time32("ms")),
        ([datetime.time(i, 5, 6, 70) for i in range(ROWS)], pa.time64("us")),
        (UUIDS, pa.uuid()),
    ],
    ids=lambda given: str(given) if isinstance(given, pa.DataType) else "",
)
def test_each_type_of_id_is_named_by_its_text(ids, kind):
    column = sliced(ids, kind)
    nodes = pa.table({"id": column, "f": QUARTERS, "label": np.arange(ROWS) % 2})
    run = train((nodes, pa.table({"source": column[1:], "target": column[:-1]})), parts=1)
    assert sorted(run.node_ids()) == sorted(map(str, ids))


def test_nulls_are_no_label_and_other_types_are_named_as_unused(tmp_path, capsys):
    labels = sliced([None if i % 5 == 0 else "ab"[i % 2] for i in range(ROWS)], pa.string())
    nodes = {"id": range(ROWS), "f": QUARTERS, "label": labels, "born": TIMES}
    nodes |= {"place": [{"east": 1}] * ROWS, "tags": [["a"]] * ROWS}
    facts = hindsight.import_dataset((pa.table(nodes), PATH), tmp_path / "set", parts=1)
    assert (facts["features"], facts["classes"], facts["unlabeled_nodes"]) == (1, 2, 4)
    assert "not used: 'born', 'place', 'tags'" in capsys.readouterr().err
    with pytest.raises(hindsight.InputError, match="<struct>"):
        train(hindsight.Tables(pa.table(nodes), PATH, features="place"))


@pytest.mark.parametrize("right", [True, False])
def test_ranges_from_cut_are_classes(tmp_path, right):
    label = pd.cut(np.arange(ROWS) % 5, [0, 2, 4], right=right)
    nodes = pd.DataFrame({"id": range(ROWS), "f": QUARTERS, "label": label})
    facts = hindsight.import_dataset((nodes, PATH), tmp_path / "set", parts=1)
    assert (facts["classes"], facts["unlabeled_nodes"]) == (2, 4)


@pytest.mark.parametrize("saved", [False, True], ids=["frame", "parquet"])
def test_the_index_of_pandas_may_be_the_ids_but_is_never_a_feature(tmp_path, saved):
    nodes = pd.DataFrame({"id": range(ROWS), "f": QUARTERS, "label": np.arange(ROWS) % 2})
    expected = imported((nodes, PATH), tmp_path / "plain")
    shuffled = nodes.sample(frac=1, random_state=0)
    forms = [
        shuffled,
        shuffled.rename_axis("rank"),
        shuffled.set_index("id"),
        shuffled.set_index("id", drop=False),
        shuffled.set_index(["id", shuffled.index * 3]),
        nodes.drop(columns="id").set_axis(pd.RangeIndex(ROWS, name="id")),
    ]
    for number, form in enumerate(forms):
        if saved:
            form.to_parquet(file := tmp_path / f"{number}.parquet")
        source = hindsight.Tables(file if saved else form, PATH)
        found = imported(source, tmp_path / str(number))
        assert found["column_names"]["feature-columns"] == ["f"], number
        assert found["files"] == expected["files"], number


def test_tensors_and_the_vectors_of_spark_are_vectors(tmp_path):
    x = np.random.default_rng(0).random((ROWS, 3), np.float32)
    x[::2, 1] = 0
    nodes = pd.DataFrame({"id": range(ROWS), "v": x.tolist(), "label": np.arange(ROWS) % 2})
    expected = imported((nodes, PATH), tmp_path / "lists")
    assert imported((nodes.assign(v=list(torch.from_numpy(x))), PATH), tmp_path / "t") == expected

    def as_spark(row):
        if row[1] != 0:
            return {"type": 1, "size": None, "indices": None, "values": row}
        return {"type": 0, "size": 3, "indices": [0, 2], "values": row[::2]}

    vectors = list(map(as_spark, x.tolist()))
    spark = pa.table(nodes).set_column(1, "v", sliced(vectors, None))
    assert imported((spark, PATH), tmp_path / "spark") == expected
    vectors[4]["indices"] = [0, 3]
    with pytest.raises(hindsight.InputError, match=r"row 5.*damaged vector"):
        train((spark.set_column(1, "v", pa.array(vectors)), PATH))


def test_a_column_of_mixed_objects_means_its_text():
    ids = [i if i % 2 else f"n{i}" for i in range(ROWS)]
    nodes = pd.DataFrame({"id": ids, "f": QUARTERS, "label": [1, "b", None, 1] * 5})
    run = train((nodes, pd.DataFrame({"source": ids[1:], "target": ids[:-1]})), parts=1)
    assert sorted(run.node_ids()) == sorted(map(str, ids))
    assert run.class_names == ["1", "b"]


def test_columns_may_be_named_by_integers(tmp_path):
    rows = np.arange(ROWS)
    nodes = pd.DataFrame({1: rows % 3 / 2, 0: rows % 5 / 2, 2: rows % 2, 3: rows})
    edges = pd.DataFrame({1: rows[1:], 0: rows[:-1]})
    given = hindsight.Tables(nodes, edges, id=3, features=[0, 1], label=2, source=0, target=1)
    named = hindsight.Tables(
        nodes.rename(columns=str), edges, id="3", features=["0", "1"], label="2", source="0"
    )
    assert imported(given, tmp_path / "given") == imported(named, tmp_path / "named")
    with pytest.raises(hindsight.InputError, match="column named 1"):
        hindsight.Tables(nodes.add_prefix("c"), edges, features=[1])


def test_a_struct_is_not_dropped_in_silence():
    about = [{"age": row} for row in range(ROWS)]
    nodes = pa.table({"id": range(ROWS), "about": about, "label": np.arange(ROWS) % 2})
    with pytest.raises(hindsight.InputError, match=r"no feature is left.*'about'"):
        train((nodes, PATH))
