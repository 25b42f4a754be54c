"""A silent, busy loop in pure Python, which unlike an endless one changes its variables.

Launch: nice python $JOB
Cue: hashing
State: healthy
"""

import time

import toy


def fingerprint(end):
    state = 1
    while time.monotonic() < end:
        state = (state * 48271) % 2147483647
    return state


print("hashing the corpus")
print(fingerprint(time.monotonic() + toy.PAUSE))
