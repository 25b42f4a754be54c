"""Rank 0 logs into a pipe whose reader, outside the job, no longer reads.

Setup: mkfifo shipper; sleep infinity 0<>shipper &
Launch: each-rank 2 env RANK={} WORLD_SIZE=2 python $JOB >shipper
Cue: dumping the histograms
State: stuck
Cause: output-blocked
Ranks: 0
"""

import logging
import os
import sys

import toy

logging.basicConfig(stream=sys.stdout, level=logging.INFO)
group = toy.Group(int(os.environ["RANK"]), 2)
for step in range(1, 1000):
    group.mean(toy.compute())
    if group.rank == 0 and step % 50 == 0:
        print("dumping the histograms", file=sys.stderr)
        logging.info("histograms: %s", list(range(50_000)))  # blame
