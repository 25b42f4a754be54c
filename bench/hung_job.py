"""hung_job.py FOLDER WORLD RANK...: PyTorch ranks, of which rank 0 enters the wrong collective.

Several ranks are forked from one process, since 64 imports of PyTorch would take minutes.
"""

import os
import sys
from pathlib import Path

import torch  # type: ignore[import-not-found]


def train(folder: Path, world: int, rank: int) -> None:
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", None, world, rank)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64))
    for step in range(10):
        loss = model(torch.rand(16, 64)).square().mean()
        if step == 3:
            (folder / f"rank{rank}").write_text(str(os.getpid()))
            if rank == 0:
                torch.distributed.barrier()
        loss.backward()


def main() -> None:
    world, *ranks = map(int, sys.argv[2:])
    rank = next((rank for rank in ranks[1:] if os.fork() == 0), ranks[0])
    train(Path(sys.argv[1]), world, rank)


main()
