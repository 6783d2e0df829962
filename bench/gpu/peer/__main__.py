"""Times one peer, and prints a line of JSON for each way in which it was timed.

Flags that `hindsight train` has too mean the same here.
"""

import argparse
import traceback
from pathlib import Path

from .turn import Turn


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m gpu.peer", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a folder that `hindsight generate` wrote")
    add("--model", choices=["gin", "sage"], required=True)
    for name in ("layers", "hidden", "batch-size", "epochs"):
        add(f"--{name}", type=int, required=True)
    add("--lr", type=float, required=True)
    add("--batch-statistics", action="store_true", help="its GIN has no other kind")
    add("--device", choices=["cpu", "cuda"], required=True)
    add("--precision", choices=["fp32", "tf32", "bf16"], default="fp32")
    method = parser.add_mutually_exclusive_group(required=True)
    method.add_argument("--clusters", type=Path, help="a checkpoint of Hindsight's on this graph")
    method.add_argument("--fanout", type=int, help="the neighbours that each hop draws")
    add("--streamed", action="store_true", help="keep the graph and the histories on the host")
    add("--compiled", action="store_true", help="use torch.compile, and then CUDA graphs too")
    add("--sums", choices=["csr", "scatter"], default="csr", help="how clusters are aggregated")
    add("--turns", type=Path, metavar="FILE", help="a lock for peers that start side by side")
    add("--patience", type=int, default=0, metavar="S", help="give up unless warmed up by then")
    return parser.parse_args()


def main() -> None:
    flags = parse_flags()
    turn = Turn(flags.turns, flags.patience)
    try:
        # Importing PyTorch takes seconds, which must not disturb a peer that is being timed.
        from .timing import measure

        measure(flags, turn)
    except Exception as error:
        # The report quotes the last line, where PyTorch's compiler would put only a hint.
        traceback.print_exc()
        reason = " ".join(str(error).strip().splitlines()[:2])
        raise SystemExit(f"{type(error).__name__}: {reason}") from error


if __name__ == "__main__":
    main()
