"""step_job.py RANK FOLDER: one of two DDP ranks that compute without a pause.

As each step ends, rank 0 adds a line to FOLDER/steps: the time, and the CPU time of the watcher
whose run directory is FOLDER/run.
"""

import json
import sys
import time

import torch  # type: ignore[import-not-found]


def watchers_clock(folder: str) -> int:
    with open(f"{folder}/run/events.jsonl") as events:
        pid: int = json.loads(events.readline())["watcher"]
    return ~pid << 3 | 2  # As clock_getcpuclockid gives it.


def train(rank: int, folder: str) -> None:
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", None, 2, rank)
    torch.manual_seed(rank)
    layers = [torch.nn.Linear(128, 128) for _ in range(4)]
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(*layers))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    clock = watchers_clock(folder)
    with open(f"{folder}/steps", "a", buffering=1) as log:
        for _step in range(10**9):
            optimizer.zero_grad()
            model(torch.rand(2048, 128)).square().mean().backward()
            optimizer.step()
            if rank == 0:
                print(time.monotonic(), time.clock_gettime(clock), file=log)


train(int(sys.argv[1]), sys.argv[2])
