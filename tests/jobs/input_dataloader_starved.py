"""A DataLoader's worker takes its samples from a queue whose feeder has finished.

Env: frameworks
Launch: python $JOB
Cue: step 49
State: stuck
Cause: input-stall
"""

import multiprocessing
import time

import torch


class Replay(torch.utils.data.IterableDataset):
    def __init__(self, episodes):
        self.episodes = episodes

    def __iter__(self):
        while True:
            yield torch.full((8,), self.episodes.get())  # blame


def play(episodes):
    for reward in range(200):
        episodes.put(float(reward))


episodes = multiprocessing.Queue()
feeder = multiprocessing.Process(target=play, args=(episodes,))
feeder.start()
feeder.join()
model = torch.nn.Linear(8, 1)
for step, batch in enumerate(torch.utils.data.DataLoader(Replay(episodes), 4, num_workers=1)):
    model(batch).sum().backward()
    print(f"step {step}")
    time.sleep(0.05)
