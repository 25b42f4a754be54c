"""Bad samples print tracebacks and a helper program fails, but every rank goes on training.

Launch: each-rank 2 env RANK={} WORLD_SIZE=2 python $JOB
Cue: Traceback
State: healthy
"""

import os
import subprocess
import traceback

import toy

group = toy.Group(int(os.environ["RANK"]), 2)
for step in range(int(toy.PAUSE / 0.06)):
    if step % 100 == 20:
        try:
            subprocess.run(["sh", "-c", "kill -SEGV $$"], check=True)
        except subprocess.CalledProcessError:
            traceback.print_exc()
    group.mean(toy.compute())
