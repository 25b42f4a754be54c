"""One shard is a named pipe, which a staging script that no longer runs was meant to fill.

Setup: for n in 0 1 2; do echo data >part-$n.rec; done; mkfifo part-3.rec
Launch: python $JOB
Cue: opening part-3
State: stuck
Cause: storage-stall | input-stall
Ranks: 1
"""

import multiprocessing
import os

import toy


def main(slot):
    os.environ.update(RANK=str(slot), WORLD_SIZE="2")
    group = toy.Group(slot, 2)
    for part in (slot, slot + 2):
        print(f"opening part-{part}")
        with open(f"part-{part}.rec") as records:  # blame
            records.read()
        for _ in range(50):
            group.mean(toy.compute())


if __name__ == "__main__":
    spawn = multiprocessing.get_context("spawn")
    workers = [spawn.Process(target=main, args=(slot,)) for slot in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
