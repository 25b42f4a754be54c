"""The main thread has ended, and the interpreter waits for a thread that is still saving.

Launch: python $JOB
Cue: training finished
State: healthy
"""

import threading

import toy


def save():
    with open("final.ckpt", "wb", buffering=0) as file:
        for _ in toy.for_a_while():
            file.write(bytes([int(toy.compute() * 255)]) * 4096)


for _ in range(50):
    toy.compute()
threading.Thread(target=save).start()
print("training finished")
