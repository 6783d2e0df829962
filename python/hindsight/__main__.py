"""The command line, which is a program of its own inside the package."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from hindsight import _libtorch


def main() -> NoReturn:
    libraries = filter(None, [str(_libtorch.FOLDER), os.environ.get("LD_LIBRARY_PATH")])
    os.execve(
        Path(__file__).parent / "bin" / "hindsight",
        ["hindsight", *sys.argv[1:]],
        {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(libraries)},
    )


if __name__ == "__main__":
    main()
