"""The loop and the checkpoint thread take two locks in opposite order. A heartbeat goes on.

Launch: python $JOB
Cue: checkpoint begins
State: stuck
Cause: lock-wait
Confidence: high
"""

import threading
import time

import toy

weights_lock = threading.RLock()
stats_lock = threading.RLock()


def heartbeat():
    beats = 0
    while True:
        beats += 1
        print(f"heartbeat {beats}")
        time.sleep(1)


def checkpoint(begun):
    with stats_lock:
        print("checkpoint begins")
        begun.set()
        with weights_lock:  # blame
            print("checkpoint saved")


threading.Thread(target=heartbeat, daemon=True).start()
for step in range(100_000):
    with weights_lock:
        loss = toy.compute()
        if step == 50:
            begun = threading.Event()
            threading.Thread(target=checkpoint, args=(begun,)).start()
            begun.wait()
        with stats_lock:  # blame
            last_loss = loss
