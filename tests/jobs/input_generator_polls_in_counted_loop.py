"""The loop counts its batches, and asks a generator for each. Rank 1's polls for its next shard.

Launch: each-rank 2 python $JOB {}
Cue: waiting for the shard
State: stuck
Cause: input-stall
Ranks: 1
"""

import os
import sys
import time

import jax
import numpy as np

rank = int(sys.argv[1])
jax.distributed.initialize("127.0.0.1:8476", 2, rank)
average = jax.pmap(lambda x: jax.lax.pmean(x, "hosts"), "hosts")


def samples():
    for _ in range(50 if rank else 1000):
        yield np.random.rand(1, 4)
    print("waiting for the shard")
    while not os.path.exists("shard2"):  # blame
        time.sleep(0.5)  # blame


loader = samples()
for _batch_idx in range(1000):
    batch = next(loader)
    average(batch).block_until_ready()
    time.sleep(0.05)
