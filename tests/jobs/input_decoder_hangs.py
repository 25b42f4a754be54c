"""Rank 1 reads frames from a decoder process that falls silent and does not exit.

Launch: each-rank 2 env RANK={} WORLD_SIZE=2 python $JOB
Cue: step 49
State: stuck
Cause: input-stall
Ranks: 1
"""

import os
import subprocess

import toy

DECODER = """
import os, signal, sys
for _ in range(int(sys.argv[1])):
    os.write(1, bytes(1024))
signal.pause()
"""


def read_batches(frames):
    decoder = subprocess.Popen(["python", "-c", DECODER, str(frames)], stdout=subprocess.PIPE)
    while True:
        yield decoder.stdout.read(1024)  # blame


rank = int(os.environ["RANK"])
group = toy.Group(rank, 2)
for step, batch in enumerate(read_batches(50 if rank == 1 else 60)):
    print(f"step {step} loss {group.mean(toy.compute() / len(batch)):.4f}")
