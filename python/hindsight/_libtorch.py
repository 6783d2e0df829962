"""Loads PyTorch's libraries, if they are those that the engine was built for."""

from pathlib import Path

import torch

FOLDER = Path(torch.__file__).parent / "lib"

_built_for = Path(__file__).with_name("torch-version.txt").read_text().strip()
# After a plus comes only the kind of build, such as cpu or cu130.
if _built_for.partition("+")[0] != torch.__version__.partition("+")[0]:
    raise ImportError(
        f"hindsight was built for PyTorch {_built_for}, but {torch.__version__} is installed, and "
        "PyTorch's C++ interface changes with each release; install that version, or build "
        "hindsight again with `pip install --force-reinstall --no-deps --no-cache-dir`"
    )
