"""One table gives one dataset, or one refusal, as CSV, as Parquet and as a data frame."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import imported, stored

import hindsight

# Not its launcher, which takes seconds to import PyTorch.
PROGRAM = Path(hindsight.__file__).with_name("bin") / "hindsight"
SEEDS = range(40)


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def with_gaps(random, values, gap=None):
    return [gap if random.random() < 0.15 else value for value in values]


def random_labels(random, count):
    classes = random.integers(3, size=count)
    words = np.array(["oak", "elm", "a, b"])[classes].tolist()
    return pick(
        random,
        classes,
        classes > 0,
        np.where(classes > 0, 1, -1),
        with_gaps(random, classes, np.nan),
        with_gaps(random, classes, -1),
        pd.array(with_gaps(random, classes), "Int64"),
        pd.Categorical(with_gaps(random, words)),
        with_gaps(random, words, pick(random, "NA", "?", "-1", "")),
        (random.random((count, 3)) < 0.5).astype(int).tolist(),
    )


def random_feature(random, count):
    return pick(
        random,
        random.normal(size=count),
        random.normal(size=count).astype(np.float32),
        random.integers(-99, 99, count).astype(np.int16),
        1_700_000_000 + random.integers(500, size=count),
        random.random(count) < 0.5,
        random.normal(size=(count, 3)).tolist(),
        [f"note {word}" for word in random.integers(9, size=count)],
        pd.Timestamp(2024, 1, 1, 12) + pd.to_timedelta(random.integers(99, size=count), "D"),
    )


def random_tables(random):
    count = int(random.integers(30, 150))
    numbers = np.arange(count)
    ids = pick(random, numbers, 10**15 + 7 * numbers, np.array([f'é "{i}"' for i in numbers]))
    nodes = {"id": ids, "size": random.normal(size=count)}
    nodes |= {f"f{i}": random_feature(random, count) for i in range(random.integers(4))}
    nodes[pick(random, "label", "y")] = random_labels(random, count)
    part = numbers % 4
    nodes |= pick(
        random,
        {},
        {"split": np.array(["train", "train", "valid", "test"])[part]},
        {"train_mask": part < 2, "val_mask": part == 2, "test_mask": part == 3},
    )
    ends = pick(random, ("source", "target"), ("src", "dst"))
    edges = {end: random.choice(ids, 3 * count) for end in ends}
    edges |= pick(random, {}, {"weight": random.random(3 * count)})
    frames = [pd.DataFrame(columns) for columns in (nodes, edges)]
    frames = [frame[random.permutation(frame.columns)] for frame in frames]
    return [pick(random, frame, frame.sample(frac=1, random_state=1)) for frame in frames]


def spoil(random, nodes, edges):
    label = "label" if "label" in nodes else "y"
    third_row = np.arange(len(nodes)) == 2
    return pick(
        random,
        (nodes.assign(size=nodes["size"].mask(third_row)), edges),
        (nodes.assign(id=nodes["id"].mask(third_row, nodes["id"].iloc[0])), edges),
        (nodes.assign(**{label: 1}), edges),
        (nodes.assign(**{label: nodes["size"].round(3)}), edges),
        (
            nodes.assign(**{label: np.arange(len(nodes)) % 3, "f9": np.arange(len(nodes)) % 3}),
            edges,
        ),
        (nodes.assign(split="learn"), edges),
        (nodes, pd.DataFrame(random.integers(9, size=(20, 3)), columns=["p", "q", "r"])),
    )


def cause(message):
    """A refusal without the place, which each format words in its own way."""
    message = re.sub(r"the (node|edge) table|\S*/(nodes|edges)\.\w+|\bdata\b", "T", message)
    return re.sub(r", (line|row) \d+", "", message)


def outcome(data, out):
    try:
        return imported(data, out)
    except hindsight.InputError as error:
        return cause(str(error))


def outcome_of_command(nodes, edges, out):
    flags = ["--features", nodes, "--edges", edges, "--out", out, "--parts", "1"]
    variables = os.environ | {"LD_LIBRARY_PATH": str(hindsight._libtorch.FOLDER)}
    result = subprocess.run(
        [PROGRAM, "import", *flags], env=variables, capture_output=True, text=True
    )
    assert result.returncode in (0, 2), result.stderr
    if result.returncode == 0:
        return stored(out)
    return cause(result.stderr.splitlines()[-1].partition("error: ")[2])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_formats_agree(seed, tmp_path):
    random = np.random.default_rng(seed)
    frames = random_tables(random)
    spoilt = seed % 3 == 0
    if spoilt:
        frames = spoil(random, *frames)
    csv = [tmp_path / "nodes.csv", tmp_path / "edges.csv"]
    parquet = [file.with_suffix(".parquet") for file in csv]
    for frame, as_csv, as_parquet in zip(frames, csv, parquet, strict=True):
        frame.to_csv(as_csv, index=not frame.index.is_monotonic_increasing)
        frame.to_parquet(as_parquet, row_group_size=50)

    expected = outcome(hindsight.Tables(*csv), tmp_path / "csv")
    assert isinstance(expected, str) == spoilt, expected
    assert outcome(hindsight.Tables(*parquet), tmp_path / "parquet") == expected
    assert outcome_of_command(*parquet, tmp_path / "command") == expected
    assert outcome(hindsight.Tables(*frames), tmp_path / "pandas") == expected
    assert (
        outcome(hindsight.Tables(*map(pl.read_parquet, parquet)), tmp_path / "polars") == expected
    )
