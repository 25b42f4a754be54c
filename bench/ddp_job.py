"""A DistributedDataParallel job whose rank 3 goes into the wrong collective on request."""

import sys
import time
from pathlib import Path

import torch  # type: ignore[import-not-found]


def train(folder: Path) -> None:
    torch.distributed.init_process_group("gloo")
    rank = torch.distributed.get_rank()
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(1_000_000):
        optimizer.zero_grad()
        model(torch.rand(16, 64)).square().mean().backward()
        optimizer.step()
        if step == 20:
            (folder / "warm").touch()
        if rank == 3 and (folder / "hang").exists():
            torch.distributed.barrier()
        time.sleep(0.1)  # Stands for the time that a step spends on an accelerator.


train(Path(sys.argv[1]))
