"""A job of one process, with no terminal, is stopped by a signal that nobody follows up.

Launch: python $JOB
Cue: step 50
State: stuck
Cause: rank-stopped
"""

import os
import signal

import toy

for step in range(1000):
    print(f"step {step} loss {toy.compute():.2f}")
    if step == 50:
        os.kill(os.getpid(), signal.SIGSTOP)  # blame
