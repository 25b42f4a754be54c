"""A worker's shared buffers are never freed. It dies of SIGBUS, and the loop waits for it.

Setup: mount -t tmpfs -o size=13m shm /dev/shm
Launch: python $JOB
Cue: step 48
State: stuck | failed
Cause: shm-exhausted
"""

import multiprocessing
from multiprocessing.shared_memory import SharedMemory

import toy

BATCH_BYTES = 256 << 10


def produce(ready):
    while True:
        block = SharedMemory(create=True, size=BATCH_BYTES)
        block.buf[:] = bytes(BATCH_BYTES)
        ready.put(block.name)


if __name__ == "__main__":
    spawn = multiprocessing.get_context("spawn")
    ready = spawn.Queue(1)
    spawn.Process(target=produce, args=(ready,), daemon=True).start()
    for step in range(1000):
        print(f"step {step} batch {ready.get()} loss {toy.compute():.2f}")
