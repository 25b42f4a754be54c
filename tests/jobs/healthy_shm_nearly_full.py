"""A ring of shared buffers fills nearly all of /dev/shm, and is reused at every step.

Setup: mount -t tmpfs -o size=8m shm /dev/shm
Launch: python $JOB
Cue: step 10
State: healthy
"""

from multiprocessing.shared_memory import SharedMemory

import toy

ring = SharedMemory(create=True, size=(8 << 20) - 8192)
for step in toy.for_a_while():
    ring.buf[:] = bytes([step % 256]) * ring.size
    print(f"step {step} loss {toy.compute():.2f}")
ring.close()
ring.unlink()
