"""A learner expects one more rollout than the actor sends before it waits for new weights.

Launch: python $JOB
Cue: round 50
State: stuck
Cause: collective-mismatch
Ranks: 0 1
"""

import multiprocessing

import toy


def learner(rank, link):
    for update in range(1000):
        print(f"round {update}")
        for _ in range(1 if update < 50 else 2):
            link.recv()  # blame
        link.send(toy.compute())


def actor(rank, link):
    while True:
        link.send([rank, "rollout"])
        link.recv()  # blame


for rank, (role, link) in enumerate(zip([learner, actor], multiprocessing.Pipe())):
    multiprocessing.Process(target=role, args=(rank, link)).start()
for child in multiprocessing.active_children():
    child.join()
