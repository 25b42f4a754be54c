"""Holds one of everything that the reader knows, and waits."""
# ruff: noqa: F841

import collections
import itertools
import json
import os
import pathlib
import sys
import threading
import types

module_step = 41
unnamed_global = 5


class Plain:
    def __init__(self, step):
        self.step = step


class Slotted:
    __slots__ = ("first", "unset")


class MoreSlots(Slotted):
    __slots__ = ("second", "__dict__")


class Config(dict):
    pass


class Pair(tuple):
    pass


class Text(str):
    pass


class generator:  # Named like a built-in type.
    pass


Point = collections.namedtuple("Point", "x y")


def batches():
    made = 0
    for item in range(100):
        made += 1
        yield item


def with_attributes(thing, **attributes):
    for name, value in attributes.items():
        setattr(thing, name, value)
    return thing


def outer(captured):
    def holder(argument, shared_argument):
        def closure():
            return shared_argument

        zero, negative, large, least, huge = 0, -7, 2**62 + 1, -(2**63), 2**63
        real, yes, nothing = 2.5, True, None
        ascii_, latin, wide, widest = "plain", "café", "шаг", "a🙂"
        raw, long_text, subclassed = b"bytes", "é" * 5000, Text("sub")
        undecodable = os.fsdecode(b"a\xffb")
        шаг = 12
        plain, materialised, replaced, holed = Plain(1), Plain(2), Plain(0), Plain(0)
        vars(materialised)
        replaced.__dict__ = {"step": 3}
        holed.later = 4
        del holed.step
        crowded = with_attributes(Plain(0), **{f"a{i}": i for i in range(100)})
        slotted = with_attributes(MoreSlots(), first=5, second=6, third=7)
        config = with_attributes(Config(rate=8), note=9)
        pair = with_attributes(Pair((10, 11)), note=12)
        impostor = with_attributes(generator(), step=13)
        point = Point(14, 15)
        space = types.SimpleNamespace(inner=types.SimpleNamespace(step=16))
        ordered = collections.OrderedDict(seen=17)
        default = collections.defaultdict(int, seen=18)
        mixed = {1: 0, "gone": 0, "seen": 19, "ключ": 20}
        del mixed["gone"]
        big = {f"k{i}": i for i in range(70000)}
        by_object = {plain: {0: 1}, materialised: {1: 0}}
        short, long_list = [21, 22], list(range(50))
        suspended, unstarted, finished = batches(), batches(), batches()
        next(suspended), next(suspended), list(finished)
        counter = itertools.count(23)
        path = pathlib.Path("/ignored") / "/data" / "shard.bin"
        shown_path = pathlib.Path("a/b")
        str(shown_path)
        lock, held, free = threading.Lock(), threading.RLock(), threading.RLock()
        held.acquire()
        thread = threading.current_thread()
        module_step, unbound = plain.unnamed_global = 24, 0
        del unbound
        os.environ["SET_LATER"] = "välue"
        facts = {"ident": threading.get_ident(), "lock": id(lock), "plain": id(plain)}
        print(json.dumps({**facts, "environ": dict(os.environ)}), flush=True)
        sys.stdin.readline()
        return captured, named_global

    holder(25, 26)


named_global = 27
unbound = 28
outer(29)
