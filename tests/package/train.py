"""Trains with an installed package, on the graph in the folder given."""

import sys
from pathlib import Path

import hindsight

assert Path(hindsight.__file__).is_relative_to(sys.prefix), hindsight.__file__
run = hindsight.train(sys.argv[1], epochs=5, verbose=False)
assert run.metrics["test"] > 0.9, run.metrics
assert run.predict().shape == (2000, 4)
