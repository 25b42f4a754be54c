"""The faults that generated_jobs.py puts into a program, each with the healthy code most like it.

Code is a template with {rank}, {extra} (a collective that the loop does not otherwise call) and
{leave}. A line that ends in `# blame` is one that the verdict may name. A fault without such a line
leaves nothing to point at.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    name: str
    cause: str
    faulty: str
    healthy: str
    definitions: str = ""  # For the module's top level.
    setup: str = ""  # Shell commands, whose leavings are outside the job.
    proven: bool = False  # Waiting cannot help, and that can be seen.
    together: bool = False  # What mends it is that every rank runs the code.
    inline: bool = False  # It must stand in the loop itself.
    in_data: bool = False  # It may stand where samples are made, and is an `input-stall` there.
    needs_stdin: bool = False


_LOCKS = """
import threading
stats_lock, log_lock = threading.Lock(), threading.Lock()
nested_lock = threading.RLock()


def flush(first, second, ready):
    with first:
        ready.set()
        time.sleep(0.5)
        with second:  # blame
            pass
"""

_TWO_LOCKS = """
ready = threading.Event()
threading.Thread(target=flush, args=(log_lock, stats_lock, ready), daemon=True).start()
ready.wait()
with {}:
    with {}:  # blame
        pass
"""

_SERVER = "python support/late_server.py"

FAULTS = [
    Fault(
        "extra-collective",
        "collective-mismatch",
        "{extra}  # blame",
        "{extra}",
        proven=True,
        together=True,
    ),
    Fault("leaves-the-loop", "rank-exited", "{leave}", "time.sleep(0.5)", proven=True, inline=True),
    Fault("exits", "rank-exited", "os._exit(0)", "os.sync()", proven=True),
    Fault(
        "bad-index",
        "rank-crashed",
        "label = list(range(10))[10 + {rank}]  # blame",
        "try:\n    label = list(range(10))[10 + {rank}]\n"
        "except IndexError:\n    traceback.print_exc()",
        "import traceback",
        proven=True,
    ),
    Fault(
        "assertion",
        "rank-crashed",
        'assert np.isfinite(np.nan), "the loss is not finite"  # blame',
        'print("WARNING: the loss is not finite, skipping")',
        proven=True,
    ),
    Fault(
        "segfault",
        "rank-crashed",
        "ctypes.string_at(0)",
        "ctypes.CDLL(None).usleep(2_000_000)",
        "import ctypes",
        proven=True,
    ),
    Fault(
        "huge-array",
        "out-of-memory",
        "table = np.ones((1 << 24, 1 << 24))  # blame",
        "table = np.ones((1 << 10, 1 << 10))",
        proven=True,
    ),
    Fault(
        "stopped",
        "rank-stopped",
        "os.kill(os.getpid(), signal.SIGSTOP)  # blame",
        'subprocess.run(["sh", "-c", "kill -STOP $PPID; sleep 1; kill -CONT $PPID"])',
        "import signal\nimport subprocess",
        proven=True,
    ),
    Fault(
        "lock-twice",
        "lock-wait",
        "with stats_lock:\n    with stats_lock:  # blame\n        pass",
        "with nested_lock:\n    with nested_lock:\n        time.sleep(3)",
        _LOCKS.replace("  # blame", ""),
        proven=True,
    ),
    Fault(
        "lock-order",
        "lock-wait",
        _TWO_LOCKS.format("stats_lock", "log_lock"),
        _TWO_LOCKS.format("log_lock", "stats_lock"),
        _LOCKS,
        proven=True,
    ),
    Fault(
        "file-lock",
        "lock-wait",
        'with open("/tmp/held.lock") as guard:\n    fcntl.flock(guard, fcntl.LOCK_EX)  # blame',
        'with open("/tmp/free.lock") as guard:\n    fcntl.flock(guard, fcntl.LOCK_EX)\n'
        "    time.sleep(2)",
        "import fcntl",
        "touch /tmp/free.lock; exec 9>/tmp/held.lock; flock 9; sleep infinity &",
        in_data=True,
    ),
    Fault(
        "silent-http",
        "remote-wait",
        'urllib.request.urlopen("http://127.0.0.1:8081/never").read()  # blame',
        'urllib.request.urlopen("http://127.0.0.1:8081/8").read()',
        "import urllib.request",
        _SERVER,
        in_data=True,
    ),
    Fault(
        "silent-socket",
        "remote-wait",
        'link = socket.create_connection(("127.0.0.1", 8081))\n'
        'link.sendall(b"GET /never HTTP/1.0\\r\\n\\r\\n")\nreply = link.recv(4096)  # blame',
        'link = socket.create_connection(("127.0.0.1", 8081))\n'
        'link.sendall(b"GET /5 HTTP/1.0\\r\\n\\r\\n")\nreply = link.recv(4096)',
        "import socket",
        _SERVER,
        in_data=True,
    ),
    Fault(
        "question",
        "waiting-for-input",
        'answer = input("Overwrite? ")  # blame',
        'print("Overwrite? yes")',
        proven=True,
        needs_stdin=True,
    ),
    Fault(
        "breakpoint",
        "waiting-for-input",
        "breakpoint()  # blame\nlast_seen = None  # blame",
        "last_seen = None",
        proven=True,
        needs_stdin=True,
    ),
    Fault(
        "never-shrinks",
        "endless-loop",
        "pieces = [3, 1, 2]\nwhile len(pieces) > 1:  # blame\n    sorted(pieces).pop()  # blame",
        "pieces = list(range(3000))\nwhile len(pieces) > 1:\n    pieces = sorted(pieces)[1:]",
        in_data=True,
    ),
    Fault(
        "no-marker",
        "endless-loop",
        'while not os.path.exists("/tmp/ready"):  # blame\n    time.sleep(0.5)  # blame',
        'marker = f"/tmp/ready{{os.getpid()}}"\n'
        'writer = subprocess.Popen(["sh", "-c", f"sleep 6; touch {{marker}}"])\n'
        "while not os.path.exists(marker):\n    time.sleep(0.5)\nwriter.wait()\nos.remove(marker)",
        "import subprocess",
    ),
    Fault(
        "unopened-fifo",
        "storage-stall",
        'with open("/tmp/shard.fifo", "rb") as shard:  # blame\n    shard.read()',
        'with open("/tmp/shard.bin", "rb") as shard:\n    shard.read()',
        setup="mkfifo /tmp/shard.fifo; head -c 1000000 /dev/zero >/tmp/shard.bin",
        in_data=True,
    ),
    Fault(
        "full-pipe",
        "output-blocked",
        'with open("/tmp/stalled.fifo", "w") as log:\n    log.write("x" * 1_000_000)  # blame',
        'with open("/tmp/drained.fifo", "w") as log:\n    log.write("x" * 1_000_000)',
        setup="mkfifo /tmp/stalled.fifo /tmp/drained.fifo; sleep infinity 0<>/tmp/stalled.fifo &"
        " cat 0<>/tmp/drained.fifo >/dev/null &",
    ),
]

# These are made by other means than a piece of code in the loop.
FEEDER_GIVES_UP = Fault("feeder-gives-up", "input-stall", "return", "time.sleep(4)")
NEVER_STARTED = Fault("never-started", "missing-rank", "", "")
CUT_LINK = Fault("cut-link", "connection-lost", "pass", "pass")
FAULTS += [FEEDER_GIVES_UP, NEVER_STARTED, CUT_LINK]
