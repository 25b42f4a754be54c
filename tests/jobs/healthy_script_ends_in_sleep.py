"""Rank 0 waits for a shell script whose last command, a sleep, takes the shell's own place.

Launch: each-rank 2 env RANK={} WORLD_SIZE=2 python $JOB
Cue: warming up
State: healthy
"""

import os
import subprocess

import toy

rank = int(os.environ["RANK"])
group = toy.Group(rank, 2)
if rank == 0:
    subprocess.run(["sh", "-c", f"sleep 3; echo warming up; exec sleep {toy.PAUSE}"], check=True)
group.mean(toy.compute())
