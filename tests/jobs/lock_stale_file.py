"""A killed build left its lock file behind, and the next run polls for it, counting its tries.

Setup: mkdir extensions; touch extensions/build.lock
Launch: python $JOB
Cue: building the fused kernels
State: stuck
Cause: lock-wait
"""

import os
import time


def acquire(path):
    tries = 0
    while True:  # blame
        try:
            return os.open(path, os.O_CREAT | os.O_EXCL)  # blame
        except FileExistsError:  # blame
            tries += 1  # blame
            time.sleep(0.1)  # blame


print("building the fused kernels")
acquire("extensions/build.lock")
