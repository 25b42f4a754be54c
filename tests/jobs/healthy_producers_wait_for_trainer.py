"""Numbered producers stand at a full queue while their parent, the trainer, evaluates.

Launch: python $JOB
Cue: evaluating
State: healthy
"""

import multiprocessing

import toy


def produce(rank, batches):
    while True:
        batches.put(rank)


batches = multiprocessing.Queue(2)
for index in range(2):
    multiprocessing.Process(target=produce, args=(index, batches), daemon=True).start()
for _ in range(50):
    batches.get()
    toy.compute()
print("evaluating")
for _ in toy.for_a_while():
    toy.compute()
