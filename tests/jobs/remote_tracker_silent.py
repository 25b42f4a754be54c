"""JAX process 0 reports to a tracking server that takes the request and never answers.

Setup: python -m object_store
Launch: each-rank 2 python $JOB {}
Cue: reporting
State: stuck
Cause: remote-wait
Ranks: 0
"""

import http.client
import sys
import time

import jax
import numpy as np


def report():
    print("reporting")
    tracker = http.client.HTTPConnection("127.0.0.1", 8080, timeout=3600)
    tracker.request("GET", "/silent")
    tracker.getresponse()  # blame


jax.distributed.initialize("127.0.0.1:8476", 2, int(sys.argv[1]))
average = jax.pmap(lambda x: jax.lax.pmean(x, "hosts"), "hosts")
for step in range(1, 100_000):
    average(np.random.rand(1)).block_until_ready()
    if step % 50 == 0 and jax.process_index() == 0:
        report()
    time.sleep(0.05)
