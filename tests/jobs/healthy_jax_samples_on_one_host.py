"""Process 0 generates samples for a long time, while its peer waits in the next step.

Launch: each-rank 2 python $JOB {}
Cue: sampling
State: healthy
"""

import sys
import time

import jax
import numpy as np
import toy

jax.distributed.initialize("127.0.0.1:8476", 2, int(sys.argv[1]))
average = jax.pmap(lambda x: jax.lax.pmean(x, "hosts"), "hosts")
denoise = jax.jit(lambda image: jax.numpy.tanh(image @ image))
for step in range(60):
    average(np.random.rand(1)).block_until_ready()
    time.sleep(0.05)
    if step == 50 and jax.process_index() == 0:
        print("sampling")
        for _ in toy.for_a_while():
            denoise(np.random.rand(384, 384)).block_until_ready()
            time.sleep(0.04)
