"""Stands still with one kind of variables in its frames, for its memory to be taken as a seed."""

import os
import sys


def hold():
    os.write(1, b".")
    os.read(0, 1)


def instances():
    import collections

    class Slotted:
        __slots__ = ("step", "__dict__")

    class State:
        pass

    def train(state, slotted, point, rank=3, text="é🙂", wide="ě"):
        state.step = slotted.step = slotted.more = 1000
        table = {"loss": 0.5, 3: [b"x", -(2**62)], "state": state}
        for _ in enumerate(table):
            hold()

    train(State(), Slotted(), collections.namedtuple("Point", "x")(1))


def generators():
    import _thread
    import datetime
    import pathlib

    def items():
        yield from zip(range(9), "abcdefghi")

    def train(path, lock, timeout):
        for _step in items():
            with lock:
                hold()
        return lambda: _step

    try:
        int("")
    except ValueError as error:
        sys.last_value = error
    train(pathlib.Path("/a") / "b", _thread.RLock(), datetime.timedelta(1))


def threads():
    import _thread

    def work(step):
        hold()

    _thread.start_new_thread(work, (7,))
    os.read(0, 1)


def arrays():
    import jax.numpy
    import numpy
    import torch

    def train(step, batch, tensor, array):
        hold()

    train(numpy.int32(7), numpy.ones((2, 3)).T, torch.ones(2, 3), jax.numpy.ones((2, 3)))


globals()[sys.argv[1]]()
