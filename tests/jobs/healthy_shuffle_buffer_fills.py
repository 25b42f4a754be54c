"""The loop waits a long time for its first batch, while the loader fills a shuffle buffer.

Launch: python $JOB
Cue: filling
State: healthy
"""

import multiprocessing
import random

import toy


def load(batches):
    print("filling the shuffle buffer")
    buffer = []
    for index in toy.for_a_while():
        buffer.append((index, toy.compute()))
    random.shuffle(buffer)
    for sample in buffer[:20] + [None]:
        batches.put(sample)


batches = multiprocessing.Queue()
multiprocessing.Process(target=load, args=(batches,)).start()
while batches.get() is not None:
    toy.compute()
