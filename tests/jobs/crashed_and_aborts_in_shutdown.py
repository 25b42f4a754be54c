"""The program raises, and its shutdown then aborts. The exception is the cause.

Launch: python $JOB
Cue: KeyError
Attach: no
State: failed
Cause: rank-crashed
Says: KeyError
"""

import atexit
import ctypes

import toy

atexit.register(ctypes.CDLL("libstdc++.so.6")._ZSt9terminatev)
weights = {"train": 1.0}
for step in range(1000):
    loss = weights["eval" if step == 50 else "train"] * toy.compute()  # blame
