"""Stand-ins for a model and a collective library, for jobs in which the framework is no matter."""

import hashlib
import os
import time
from multiprocessing.connection import Client, Listener

# How long a healthy job stays in the phase that looks like a fault.
PAUSE = float(os.environ.get("PAUSE_SECONDS", "25"))


def compute():
    """Take 50 ms, a tenth of it on the CPU, as a step on an accelerator does. Return a loss."""
    digest = hashlib.pbkdf2_hmac("sha256", os.urandom(8), b"weights", 12_000)
    time.sleep(0.045)
    return digest[0] / 255


def for_a_while():
    """Count up until PAUSE is over, so that a phase is as long on a slow machine as on any."""
    end = time.monotonic() + PAUSE
    count = 0
    while time.monotonic() < end:
        yield count
        count += 1


class Group:
    """Ranks joined over TCP, with rank 0 in the middle.

    A rank reports a lost peer after `notices_after` seconds. Python closes its connections before
    it exits, so with none, which of the two exits first is chance on a busy machine.
    """

    def __init__(self, rank, size, host="127.0.0.1", notices_after=0):
        address = (host, 29400)
        self.notices_after = notices_after
        self.rank = rank
        self.links = []
        if rank == 0:
            with Listener(address, backlog=size) as listener:
                self.links = [listener.accept() for _ in range(size - 1)]
        while rank != 0 and not self.links:
            try:
                self.links = [Client(address)]
            except ConnectionRefusedError:
                time.sleep(0.1)

    def close(self):
        for link in self.links:
            link.close()

    def mean(self, value):
        try:
            return self.exchange(value)
        except (EOFError, ConnectionError):
            time.sleep(self.notices_after)
            raise

    def exchange(self, value):
        if self.rank != 0:
            self.links[0].send(value)
            return self.links[0].recv()
        values = [value] + [link.recv() for link in self.links]
        result = sum(values) / len(values)
        for link in self.links:
            link.send(result)
        return result
