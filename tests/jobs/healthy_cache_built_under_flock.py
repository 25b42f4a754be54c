"""One rank builds the cache under a file lock, and the others queue for it.

Launch: each-rank 3 env RANK={} WORLD_SIZE=3 python $JOB
Cue: building the cache
State: healthy
"""

import fcntl
import os

import toy

group = toy.Group(int(os.environ["RANK"]), 3)
with open("cache.lock", "w") as lock:
    fcntl.flock(lock, fcntl.LOCK_EX)
    if not os.path.exists("cache.bin"):
        print("building the cache")
        with open("cache.bin", "wb") as cache:
            for _ in toy.for_a_while():
                cache.write(bytes([int(toy.compute() * 255)]) * 1024)
for _ in range(20):
    group.mean(toy.compute())
