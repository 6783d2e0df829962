"""Writes the Parquet files that parquet_test.cpp reads."""

from datetime import date
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

folder = Path(__file__).with_name("fixtures")
folder.mkdir(exist_ok=True)

typed = {
    "place": [{"east": 1, "north": 2}] * 3,
    "id": pa.array([7, None, -9], pa.int16()),
    "x": pa.array([[0.5, 1], [], [2, None]], pa.list_(pa.float64())),
    "kind": pa.array(["oak", "elm", None]).dictionary_encode(),
    "price": [Decimal("1.25"), Decimal("123456789012345678.00"), None],
    "day": [date(2020, 2, 29), date(1969, 12, 31), None],
    "seen": [True, None, False],
}
pq.write_table(pa.table(typed), folder / "typed.parquet", row_group_size=2, store_schema=False)

frame = pd.DataFrame({"a": [1.5, 2.5, 3.5]})
frame.iloc[[2, 0, 1]].to_parquet(folder / "shuffled.parquet")
frame.set_axis(pd.RangeIndex(10, 5, -2, name="id")).to_parquet(folder / "range.parquet")
