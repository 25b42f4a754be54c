"""The job is nearly always blocked on a full pipe, which its reader drains a little at a time.

Launch: set -o pipefail; python $JOB | python $JOB upload
Cue: predicting
State: healthy
"""

import os
import sys
import time

import toy

if sys.argv[1:] == ["upload"]:
    end = time.monotonic() + toy.PAUSE
    while os.read(0, 4096):
        time.sleep(1 if time.monotonic() < end else 0)
else:
    print("predicting", file=sys.stderr)
    for _ in toy.for_a_while():
        print(f"{toy.compute():.6f} " * 2000)
