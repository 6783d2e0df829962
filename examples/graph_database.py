"""Trains the recipe papers-sage-jk from an embedded graph database, and writes its labels back.

./run python examples/graph_database.py papers.db

A database that is not there is first filled with a generated graph. One of your own needs these:

    paper(id INT64 PRIMARY KEY, x FLOAT[N], y INT64, split STRING)
    cites(FROM paper TO paper)
"""

import argparse
import importlib
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa

import hindsight

ROWS_AT_ONCE = 50_000


def fill(connection: Any, nodes: int) -> None:  # noqa: ANN401
    with TemporaryDirectory() as scratch:
        graph = Path(scratch, "graph")
        command = ["generate", "sbm", "--nodes", str(nodes), "--out", str(graph)]
        subprocess.run([sys.executable, "-m", "hindsight", *command], check=True)
        x, y, edges = (np.load(graph / f"{name}.npy") for name in ("x", "y", "edge_index"))
    columns = f"id INT64 PRIMARY KEY, x FLOAT[{x.shape[1]}], y INT64, split STRING"
    connection.execute(f"CREATE NODE TABLE paper({columns})")
    connection.execute("CREATE REL TABLE cites(FROM paper TO paper)")
    papers = {
        "id": np.arange(nodes),
        "x": pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1]),
        "y": y.astype(np.int64),
        "split": np.random.default_rng(0).choice(
            ["train", "val", "test"], nodes, p=[0.6, 0.2, 0.2]
        ),
    }
    connection.execute("COPY paper FROM $rows", {"rows": pa.table(papers)})
    citations = pa.table(list(edges.astype(np.int64)), ["source", "target"])
    connection.execute("COPY cites FROM $rows", {"rows": citations})


def write_back(connection: Any, run: hindsight.Run) -> int:  # noqa: ANN401
    ids = np.array(run.node_ids(), dtype=np.int64)
    labels = pa.table({"paper_id": ids, "guess": run.predict().argmax(dim=1).numpy()})
    connection.execute("ALTER TABLE paper ADD IF NOT EXISTS predicted INT64")
    for first in range(0, len(labels), ROWS_AT_ONCE):
        some = pa.table(labels.slice(first, ROWS_AT_ONCE).to_pydict())
        connection.execute(
            "LOAD FROM $rows MATCH (p:paper {id: paper_id}) SET p.predicted = guess", {"rows": some}
        )
    return len(labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("database", type=Path)
    add("--package", choices=["ladybug", "kuzu"], default="ladybug")
    add("--buffer-pool", type=int, default=256, metavar="MIB", help="the database's RAM")
    add("--stream", action="store_true", help="copy the features out once, instead of fetching")
    add("--nodes", type=int, default=20_000, help="of the generated graph")
    add("--epochs", type=int)
    add("--hidden", type=int)
    add("--lr", type=float)
    options = parser.parse_args()

    package = importlib.import_module(options.package)
    is_new = not options.database.exists()
    database = package.Database(options.database, buffer_pool_size=options.buffer_pool << 20)
    connection = package.Connection(database)
    if is_new:
        fill(connection, options.nodes)

    stores = hindsight.Stores(
        *database.get_torch_geometric_remote_backend(),
        edge_type=("paper", "cites", "paper"),
        fetch=not options.stream,
    )
    run = hindsight.train(
        stores, recipe="papers-sage-jk", epochs=options.epochs, hidden=options.hidden, lr=options.lr
    )
    written = write_back(connection, run)
    [share] = connection.execute(
        "MATCH (p:paper) WHERE p.split = 'test' "
        "RETURN avg(CASE WHEN p.predicted = p.y THEN 1.0 ELSE 0.0 END)"
    ).get_next()
    print(f"wrote {written} labels to paper.predicted; {share:.2%} of the test papers' are right")


if __name__ == "__main__":
    main()
