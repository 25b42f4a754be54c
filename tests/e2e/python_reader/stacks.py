"""Parks threads in the way that its argument names, and prints its own view of their stacks."""

import asyncio
import json
import os
import sys
import threading
import time

parked = threading.Semaphore(0)
forever = threading.Lock()
forever.acquire()
tids = {}


def park():
    tids[threading.get_ident()] = threading.get_native_id()
    parked.release()
    forever.acquire()


def start(target, *args):
    threading.Thread(target=target, args=args, daemon=True).start()
    parked.acquire()


def describe(frame):
    while frame:
        yield [frame.f_code.co_filename, frame.f_code.co_name, frame.f_lineno]
        frame = frame.f_back


def report():
    me, line = threading.get_ident(), park.__code__.co_firstlineno + 3
    while True:
        tops = {ident: top for ident, top in sys._current_frames().items() if ident != me}
        if all(top.f_code is park.__code__ and top.f_lineno == line for top in tops.values()):
            break
        time.sleep(0.01)
    threads = [[tids[ident], ident, list(describe(top))] for ident, top in tops.items()]
    print(json.dumps({"pid": os.getpid(), "threads": threads}), flush=True)
    sys.stdin.readline()


class Built:
    def __init__(self, wait):
        if wait:
            park()


def construct():
    for index in range(2000):  # Long enough for the call to be specialised.
        Built(index == 1999)


def generate():
    yield sorted(
        [1],
        key=lambda _: park(),
    )


async def serve():
    await asyncio.sleep(0)
    park()


def recurse(depth):
    return recurse(depth - 1) if depth else park()


def shapes():
    start(construct)
    start(lambda: list(generate()))
    start(lambda: asyncio.run(serve()))
    for name, file in [("étape", "/données.py"), ("шаг", "/训练\x1b[2J.py"), ("𠀀", "/🙂.py")]:
        gap = "\n" * 700
        exec(compile(f"def {name}():\n x = 1{gap} park()", file, "exec"), globals())
        start(globals()[name])


def deep():
    sys.setrecursionlimit(20000)
    threading.stack_size(256 << 20)
    start(recurse, 10000)


def many():
    threading.stack_size(256 << 10)
    for _ in range(2000):
        start(park)


def forked():
    def fork():
        child = os.fork()
        if child:
            os.waitpid(child, 0)
        else:
            start(park)
            report()
        os._exit(0)

    threading.Thread(target=fork).start()
    forever.acquire()


globals()[sys.argv[1]]()
report()
