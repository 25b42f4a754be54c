"""The steps stop and the CPU stays busy. With no variables to read, it may be work or a spin.

Env: pypy
Launch: nice pypy3 $JOB
Cue: step 50
State: unknown
"""

import toy

for step in range(1000):
    print(f"step {step}")
    error = float("nan") if step == 50 else toy.compute()
    while not error < 1e-3:
        error /= 2
