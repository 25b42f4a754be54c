"""The kernel kills a pool's worker. The pool starts another, and waits for the lost result.

Needs: cgroup
Launch: echo $$ >$CGROUP/cgroup.procs; python $JOB
Cue: slide 50
State: stuck | failed
Cause: out-of-memory
"""

import multiprocessing

import toy


def tile(slide):
    print(f"slide {slide}")
    pixels = b"p" * ((400 if slide == 50 else 1) << 20)
    return len(pixels) * toy.compute()


with multiprocessing.Pool(2) as pool:
    for slide in range(1000):
        pool.apply(tile, (slide,))
