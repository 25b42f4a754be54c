"""A debugger was attached to JAX process 0, and forgotten at its prompt.

Setup: python -m debugger victim.pid &
Launch: each-rank 2 python $JOB {}
Cue: step 50
State: stuck
Cause: rank-stopped
Confidence: high
Ranks: 0
"""

import os
import sys
import time
from pathlib import Path

import jax
import numpy as np

jax.distributed.initialize("127.0.0.1:8476", 2, int(sys.argv[1]))
average = jax.pmap(lambda x: jax.lax.pmean(x, "hosts"), "hosts")
step = 0
while True:
    print(f"step {step} loss {np.asarray(average(np.random.rand(1)))}")
    if step == 50 and jax.process_index() == 0:
        Path("victim.pid").write_text(str(os.getpid()))
    step += 1
    time.sleep(0.05)
