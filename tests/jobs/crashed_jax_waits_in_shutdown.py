"""Process 1 raises on a short batch, then waits in JAX's shutdown barrier for its peer.

Launch: each-rank 2 python $JOB {}
Cue: cannot reshape
State: stuck | failed
Cause: rank-crashed
Ranks: 1
"""

import sys
import time

import jax
import numpy as np

host = int(sys.argv[1])
jax.distributed.initialize("127.0.0.1:8476", num_processes=2, process_id=host)
total = jax.pmap(lambda batch: jax.lax.psum(batch.sum(), "hosts"), "hosts")
data = np.ones(8000 if host == 0 else 403, np.float32)
for start in range(0, 8000, 8):
    batch = data[start : start + 8].reshape(1, 8)  # blame
    total(batch).block_until_ready()
    time.sleep(0.05)
