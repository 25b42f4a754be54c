"""At exit, multiprocessing joins a writer process that is never sent its sentinel.

Launch: python $JOB
Cue: training finished
State: stuck
Cause: shutdown-hang
"""

import multiprocessing

import toy


def write_summaries(summaries):
    with open("summaries.txt", "w") as file:
        for summary in iter(summaries.get, None):  # blame
            print(summary, file=file)


summaries = multiprocessing.Queue()
multiprocessing.Process(target=write_summaries, args=(summaries,)).start()
for step in range(50):
    summaries.put((step, toy.compute()))
print("training finished")
