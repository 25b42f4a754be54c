"""The parent kills its numbered workers once it has what it needs.

Launch: python $JOB
Cue: enough
State: healthy
"""

import multiprocessing
import time

import toy


def act(rank):
    while True:
        toy.compute()


actors = [multiprocessing.Process(target=act, args=(index,)) for index in range(2)]
for actor in actors:
    actor.start()
time.sleep(5)
print("enough")
for actor in actors:
    actor.kill()
time.sleep(7)
