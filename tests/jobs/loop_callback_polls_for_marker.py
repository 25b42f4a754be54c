"""A callback that is handed each batch polls for a marker on rank 1. The data is not at fault.

Launch: each-rank 2 python $JOB {}
Cue: waiting for the marker
State: stuck
Cause: endless-loop
Ranks: 1
"""

import itertools
import os
import sys
import time

import jax
import numpy as np

rank = int(sys.argv[1])
jax.distributed.initialize("127.0.0.1:8476", 2, rank)
average = jax.pmap(lambda x: jax.lax.pmean(x, "hosts"), "hosts")


def on_batch_end(step, batch):
    time.sleep(0.05)
    if step == 50 and rank == 1:
        print("waiting for the marker")
        while not os.path.exists("approved"):  # blame
            time.sleep(0.5)  # blame


for step, batch in enumerate(np.random.rand(1, 4) for _ in itertools.count()):
    average(batch).block_until_ready()
    on_batch_end(step, batch)
