"""A parent joins rank 0 and dismisses rank 1. The next program in the script then fails.

Launch: python $JOB && python $JOB upload
Cue: uploading
Attach: no
State: failed
Cause: none
"""

import multiprocessing
import os
import sys
import time

import toy


def work(rank):
    os.environ.update(RANK=str(rank), WORLD_SIZE="2")
    for _step in range(1000 if rank else 60):
        toy.compute()
        time.sleep(0.05)


if len(sys.argv) > 1:
    print("uploading")
    time.sleep(3)
    open("model.bin")
workers = [multiprocessing.Process(target=work, args=(rank,)) for rank in range(2)]
for worker in workers:
    worker.start()
workers[0].join()
workers[1].terminate()
