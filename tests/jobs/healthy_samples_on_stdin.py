"""The job reads stdin nearly all the time, because its samples come that way, slowly.

Launch: for n in $(seq $((PAUSE_SECONDS / 3))); do echo "sample $n"; sleep 3; done | python $JOB
Cue: sample 1:
State: healthy
"""

import sys

import toy

for line in sys.stdin:
    print(f"{line.strip()}: {toy.compute():.2f}")
