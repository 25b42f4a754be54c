"""Both ranks finish, and rank 1's shutdown aborts, as it does while a C++ thread still runs.

Launch: export WORLD_SIZE=2; RANK=0 python $JOB & RANK=1 exec python $JOB
Cue: done
Attach: no
State: failed
Cause: rank-crashed
Ranks: 1
Confidence: medium
Says: as its program ended | destroy_process_group
"""

import atexit
import ctypes
import os
import time

import toy

group = toy.Group(int(os.environ["RANK"]), 2)
for _ in range(60):
    group.mean(toy.compute())
print("done", flush=True)
if group.rank == 1:
    time.sleep(1)
    atexit.register(ctypes.CDLL("libstdc++.so.6")._ZSt9terminatev)
