"""ddp_job.py FOLDER: DistributedDataParallel, with four loader workers for each rank.

Once FOLDER has a file `hang`, rank 3 goes into the wrong collective.
"""

import itertools
import sys
import time
from pathlib import Path

import torch  # type: ignore[import-not-found]

WORKERS = 4


def train(folder: Path) -> None:
    torch.distributed.init_process_group("gloo")
    rank = torch.distributed.get_rank()
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    torch.manual_seed(rank)
    samples = torch.rand(1024, 64)
    loader = torch.utils.data.DataLoader(
        samples, 16, sampler=itertools.cycle(range(1024)), num_workers=WORKERS
    )
    for step, batch in enumerate(loader):
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        if step == 20:
            (folder / "warm").touch()
        if rank == 3 and (folder / "hang").exists():
            torch.distributed.barrier()
        time.sleep(0.1)  # Stands for the time that a step spends on an accelerator.


train(Path(sys.argv[1]))
