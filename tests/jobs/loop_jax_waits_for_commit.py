"""Process 1 polls for a commit marker that no one writes, while its peer is in the next step.

Launch: each-rank 2 python $JOB {}
Cue: waiting for the commit
State: stuck
Cause: endless-loop
Ranks: 1
"""

import sys
import time
from pathlib import Path

import jax
import numpy as np


def finish_checkpoint(step):
    if jax.process_index() == 0:
        Path(f"commit_{step}").touch()
        return
    print("waiting for the commit")
    while not Path(f"commit_{step:08}").exists():  # blame
        time.sleep(1)  # blame


# The coordinator's heartbeats must come within the patience, to show that they are not progress.
frequent = {"heartbeat_timeout_seconds": 16} if jax.__version_info__ >= (0, 7) else {}
jax.distributed.initialize("127.0.0.1:8476", 2, int(sys.argv[1]), **frequent)
average = jax.pmap(lambda x: jax.lax.pmean(x, "hosts"), "hosts")
for step in range(1, 100_000):
    average(np.random.rand(1)).block_until_ready()
    if step % 50 == 0:
        finish_checkpoint(step)
    time.sleep(0.05)
