"""What each process of torchrun does in test_clusters.py: it leaves its findings as JSON."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from support import SAMPLES, losses, train
from torch_geometric.data import Data

import hindsight


def sockets():
    links = (file.readlink().name for file in Path("/proc/self/fd").iterdir() if file.exists())
    return sorted(link for link in links if link.startswith("socket:"))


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

    total = torch.ones(1)
    dist.all_reduce(total)
    found["group_still_works"] = total.item() == 2
    (out / f"{dist.get_rank()}.json").write_text(json.dumps(found))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
