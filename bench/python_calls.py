"""Prints the seconds that the package takes to import a graph, train for two epochs and predict."""

import argparse
import json
import time
from pathlib import Path

import hindsight


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path, help="a new folder")
    flags = parser.parse_args()
    flags.out.mkdir()

    start = time.perf_counter()
    hindsight.import_dataset(flags.data, flags.out / "imported", verbose=False)
    imported = time.perf_counter()
    run = hindsight.train(flags.data, out=flags.out / "run", epochs=2, verbose=False)
    trained = time.perf_counter()
    run.predict()
    seconds = {"import": imported - start, "train": trained - imported}
    print(json.dumps({**seconds, "predict": time.perf_counter() - trained}))


if __name__ == "__main__":
    main()
