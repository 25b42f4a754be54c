"""An evaluator's ranks agree in each round that there is no checkpoint yet, and sleep unequally.

Launch: each-rank 2 env RANK={} WORLD_SIZE=2 python $JOB
Cue: waiting
State: healthy
"""

import os
import time

import toy

rank = int(os.environ["RANK"])
group = toy.Group(rank, 2)
end = time.monotonic() + toy.PAUSE
print("waiting")
while not group.mean(os.path.exists("checkpoint") or time.monotonic() > end):
    time.sleep(0.7 + 0.6 * rank)
