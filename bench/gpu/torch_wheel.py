"""Prints where this Python's PyTorch is, and the folders of the libraries that came with it.

It runs as a script in a Python other than the check's, and does not import PyTorch, which is slow.
"""

import json
import sys
from importlib import metadata, util
from pathlib import Path
from typing import Any


def describe_torch() -> dict[str, Any]:
    spec = util.find_spec("torch")
    if spec is None or spec.origin is None:
        sys.exit(f"{sys.executable} has no PyTorch")
    folder = Path(spec.origin).parent
    libraries = [folder / "lib", *sorted(folder.parent.glob("nvidia/*/lib"))]
    return {
        "folder": str(folder),
        "libraries": [str(each) for each in libraries],
        "torch": metadata.version("torch").partition("+")[0],
    }


if __name__ == "__main__":
    print(json.dumps(describe_torch()))
