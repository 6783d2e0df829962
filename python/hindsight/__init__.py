"""Trains graph neural networks on large graphs without dropping an edge."""

from hindsight import _libtorch  # noqa: F401  (first, since the rest needs what it loads)
from hindsight._commands import import_dataset, plan, train
from hindsight._core import version as __version__
from hindsight._errors import Error, InputError
from hindsight._run import Run, open_run
from hindsight._sources import Parquet, Stores, Tables

__all__ = [
    "Error",
    "InputError",
    "Parquet",
    "Run",
    "Stores",
    "Tables",
    "__version__",
    "import_dataset",
    "open_run",
    "plan",
    "train",
]
