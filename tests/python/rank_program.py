"""What each process of torchrun does in test_clusters.py: it leaves its findings as JSON."""

import json
import sys
import time
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
import torch.distributed as dist
from support import SAMPLES, losses, tables, train
from torch_geometric.data import Data

import hindsight


def sockets():
    links = (file.readlink().name for file in Path("/proc/self/fd").iterdir() if file.exists())
    return sorted(link for link in links if link.startswith("socket:"))


def late_on_first_rank(table):
    def batches():
        time.sleep(4 if dist.get_rank() == 0 else 0)
        yield from table.to_batches()

    return pa.RecordBatchReader.from_batches(table.schema, batches())


def main(folder, out):
    found = {}
    try:
        train(folder)
    except hindsight.InputError as error:
        found["without_group"] = str(error)

    dist.init_process_group("gloo")
    dist.barrier()
    before, during = sockets(), []
    run = train(folder, after_epoch=lambda _: during.append(sockets()))
    found |= {"same_sockets": during == [before] * 3, "gas": losses(run), "summary": run.metrics}
    found["alone"] = run.predict().tolist()
    found["shared"] = run.predict(group="auto").tolist()

    data = Data(**{file.stem: torch.from_numpy(np.load(file)) for file in folder.glob("*.npy")})
    fetching = hindsight.Stores(data, data, fetch=True)
    exact = {"dropout": 0, "optimizer": "sgd", "lr": 0.1}
    found["sampled"] = losses(train(data, SAMPLES, **exact))
    found["fetched"] = losses(train(fetching, SAMPLES, **exact))
    found["sampled_alone"] = losses(train(data, SAMPLES, group=None, **exact))

    # The second rank waits for the first longer than this group would let it.
    nodes, edges = tables({file.stem: np.load(file) for file in folder.glob("*.npy")})
    dist.barrier()
    hasty = dist.new_group(timeout=timedelta(seconds=2))
    slow = hindsight.Tables(late_on_first_rank(nodes), edges)
    found["patient"] = losses(train(slow, group=hasty))
    found["time_out"] = hasty._get_backend(torch.device("cpu")).options._timeout.seconds

    total = torch.ones(1)
    dist.all_reduce(total)
    found["group_still_works"] = total.item() == 2
    (out / f"{dist.get_rank()}.json").write_text(json.dumps(found))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
