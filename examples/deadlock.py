"""Two ranks train until rank 1 deadlocks with its own checkpoint thread. Needs only Python.

unstall run -- python3 examples/deadlock.py
"""

import multiprocessing
import random
import threading
import time

weights_lock = threading.RLock()
metrics_lock = threading.RLock()


def save_checkpoint():
    with metrics_lock:
        with weights_lock:  # train_step takes the same two locks in the other order
            print("checkpoint saved", flush=True)


def train_step(step, save):
    with weights_lock:
        if save:
            threading.Thread(target=save_checkpoint).start()
        noise = sum(random.random() for _ in range(100_000)) / 100_000
        time.sleep(0.1)
        with metrics_lock:
            return noise + 20 / (step + 10)


def train(rank, barrier):
    for step in range(1000):
        loss = train_step(step, save=rank == 1 and step >= 40)
        barrier.wait()
        if rank == 0 and step % 5 == 0:
            print(f"step {step:3}  loss {loss:.3f}", flush=True)


if __name__ == "__main__":
    barrier = multiprocessing.Barrier(2)
    ranks = [multiprocessing.Process(target=train, args=(rank, barrier)) for rank in range(2)]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join()
