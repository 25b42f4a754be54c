"""Rank 0 is rate limited once, in a `while` loop that could poll, and an alarm keeps waking it.

Launch: each-rank 2 env RANK={} WORLD_SIZE=2 python $JOB
Cue: rate limited
State: healthy
"""

import os
import signal
import time

import toy

rank = int(os.environ["RANK"])
group = toy.Group(rank, 2)
step = 0
while True:
    step += 1
    if (rank, step) == (0, 50):
        print("rate limited")
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 2, 2)
        time.sleep(toy.PAUSE)
        signal.setitimer(signal.ITIMER_REAL, 0)
    group.mean(toy.compute())
    if step == 60:
        break
