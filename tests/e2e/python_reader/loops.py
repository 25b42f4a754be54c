"""Stops inside loops of many shapes, and says each time what their counters should read."""

import contextlib
import itertools
import json
import sys


def stop(function, counters):
    print(json.dumps([function, counters]), flush=True)
    sys.stdin.readline()


class Loader:
    def __iter__(self):
        return LoaderIterator()


class LoaderIterator:
    def __init__(self):
        self._num_yielded = 0

    def __next__(self):
        self._num_yielded += 1


class Failure(Exception):
    pass


def bar(source):
    n = 0
    for item in source:
        yield item
        n += 1


def over(source, counters):
    seen = 0
    for _ in source:
        seen += 1
        if seen == 3:
            stop("over", counters)
            break


def nested():
    with open(__file__) as _, contextlib.suppress(KeyError):
        for epoch in range(3):
            try:
                for batch in [0, 1, 2]:
                    if (epoch, batch) == (1, 2):
                        stop("nested", {"<for>": 2, "<for2>": 3})
            finally:
                pass


def after(kept):
    for _ in range(3):
        for _ in kept:
            break
    stop("after", {})


def handling():
    for attempt in range(2):
        try:
            raise Failure
        except Failure:
            stop("handling", {"<for>": attempt + 1})


def warm():
    for step in range(5000):  # Long enough for its instructions to be specialised.
        for item in (len(sys.argv), step):
            if item == 4000:
                stop("warm", {"<for>": 4001, "<for2>": 2})


def comprehension():
    where = "comprehension" if sys.version_info >= (3, 12) else "<listcomp>"
    return Loader(), [stop(where, {"<for>": item + 1, "item": item}) for item in range(2)]


def producer():
    for index in range(2):
        stop("producer", {"<for>": index + 1})
        stop("consumer", {"<for>.index": index, "<for>.<for>": index + 1})
        yield


def consumer():
    for _ in producer():
        pass


over(range(10), {"<for>": 3})
over(range(100, 200), {"<for>": 103})
over(range(5, -50, -10), {"<for>": 2})
over([0] * 9, {"<for>": 3})
over((0,) * 9, {"<for>": 3})
over(enumerate("abcdef"), {"<for>": 3})
over(itertools.count(), {"<for>": 3})
over(itertools.islice(itertools.repeat(0), 9), {"<for>": 3})
over(dict.fromkeys("abcdef").items(), {"<for>": 3})
over(zip(range(9), "abcdef"), {"<for>": 3})
over(map(str, filter(None, itertools.chain([1] * 9))), {"<for>": 3})
over(Loader(), {"<for>._num_yielded": 3})
over(bar(Loader()), {"<for>.n": 2, "<for>.<for>._num_yielded": 3})
nested()
after(iter([1] * 9))
handling()
warm()
comprehension()
consumer()

# Its jump needs an EXTENDED_ARG.
body = "    total = abs(step)\n" * 200
exec(f"def far():\n  for step in range(1):\n{body}    stop('far', {{'<for>': 1}})\nfar()")
exec("own = 7\nstop('<module>', {'own': own})", globals(), {})

item = -1
for step in range(2):
    stop("<module>", {"<for>": step + 1, "step": step})
where = "<module>" if sys.version_info >= (3, 12) else "<listcomp>"
[stop(where, {"<for>": 1, "item": item}) for item in [9]]
print("null", flush=True)
