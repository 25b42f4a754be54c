"""The CPython reader against real interpreters of every version and build."""

from __future__ import annotations

import errno
import os
import re
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

import pytest
from paths import BUILD, ENVS, ROOT
from python_kit import (
    HERE,
    PATIENCE,
    SYSTEM,
    TARGETS,
    VERSIONS,
    Start,
    attempt,
    child_of,
    enter,
    every_python,
    functions,
    output,
    read,
    script,
    stack,
    start_fixture,  # noqa: F401
    until,
    variables,
)


@every_python
def test_layout_table_matches_the_headers(start: Start, python: Path, tmp_path: Path) -> None:
    ask = "import sys, sysconfig as s; print(sys.version_info[1], sys.abiflags or '-',"
    minor, flags, include = output(python, "-c", ask + "s.get_paths()['include'])").split()
    if python == SYSTEM and not Path(include, "Python.h").exists():
        pytest.skip("python3-dev is not installed")
    program = tmp_path / "offsets"
    folders = [f"-I{include}/{folder}" for folder in ("", "internal", "internal/mimalloc")]
    output("gcc", "-w", *folders, HERE / "python_offsets.c", "-o", program)
    lines = output(program) + output(python, TARGETS / "opcodes.py")
    truth = dict(line.split() for line in lines.splitlines())
    if int(minor) <= 10:  # In no installed header; the tests of dictionaries cover them.
        truth.update(keys_size="8", keys_count="32", keys_indexes="40")

    version = f"3.{minor}" + ("t" if "t" in flags else "")
    table = (ROOT / "src/probe/python/layout.def").read_text()
    rows = {name: row.split(",") for name, row in re.findall(r"ROW\((\w+),(.*)\)", table)}
    written = {name: int(row[VERSIONS.index(version)]) for name, row in rows.items()}
    expected = {name: int(truth.get(name, 0)) for name in rows}
    assert written == expected
    assert {name.replace("published.", "") for name in truth} <= {*rows, "opcodes"}
    if int(minor) >= 13:
        places = {name: int(row[len(VERSIONS) + int(minor) - 13]) for name, row in rows.items()}
        assert places == {name: int(truth.get(f"published.{name}", 0)) for name in rows}

    reader, identity = attempt(start, script(start, python, "ready()").pid)
    assert identity["name"] == f"CPython {version}"
    assert reader.ask("layout") == {**expected, "opcodes": truth["opcodes"]}


@every_python
@pytest.mark.parametrize("shape", ["shapes", "many"])
def test_stacks_equal_the_interpreters_own(start: Start, python: Path, shape: str) -> None:
    target = start(python, TARGETS / "stacks.py", shape)
    truth = target.hear()["threads"]
    reader = read(start, target.pid)
    for _ in range(2):  # The second round comes from what the first remembered.
        state = reader.ask("begin")
        *others, main = state["threads"]
        assert main["tid"] == target.pid
        assert sorted([t["tid"], t["ident"], stack(t["frames"])] for t in others) == sorted(truth)
        assert not state["finalizing"] and not any(thread["cut"] for thread in others)
    resumable = {f["function"] for thread in others for f in thread["frames"] if f["generator"]}
    assert resumable == ({"generate", "serve"} if shape == "shapes" else set())


@every_python
def test_deep_stack_keeps_both_ends(start: Start, python: Path) -> None:
    target = start(python, TARGETS / "stacks.py", "deep")
    [(_, _, truth)] = target.hear()["threads"]
    thread = read(start, target.pid).ask("begin")["threads"][0]
    assert len(truth) > 10000 and thread["cut"]
    assert stack(thread["frames"]) == truth[:128] + truth[-128:]


@every_python
def test_forked_child_has_its_own_tids(start: Start, python: Path) -> None:
    truth = start(python, "-Wignore", TARGETS / "stacks.py", "forked").hear()
    threads = read(start, truth["pid"]).ask("begin")["threads"]
    assert [thread["tid"] for thread in threads] == [truth["threads"][0][0], truth["pid"]]


@every_python
def test_values(start: Start, python: Path) -> None:
    target = start(python, TARGETS / "objects.py")
    facts = target.hear()
    reader = read(start, target.pid)
    enter(reader, "holder")

    def lookup(name: str, *fields: str) -> Any:
        value = reader.ask(f"lookup {name}")
        return tuple(value.get(field) for field in fields)

    numbers = {
        **{"zero": 0, "negative": -7, "large": 2**62 + 1, "least": -(2**63), "шаг": 12},
        **{"argument": 25, "shared_argument": 26, "captured": 29, "named_global": 27},
        **{"plain.step": 1, "materialised.step": 2, "replaced.step": 3, "holed.later": 4},
        **{"slotted.first": 5, "slotted.second": 6, "slotted.third": 7, "crowded.a99": 99},
        **{"config.rate": 8, "config.note": 9, "pair.1": 11, "pair.note": 12, "point.y": 15},
        **{"impostor.step": 13, "space.inner.step": 16, "ordered.seen": 17, "default.seen": 18},
        **{"mixed.seen": 19, "mixed.ключ": 20, "short.0": 21, "suspended.made": 2},
        **{"module_step": 24, "thread._ident": facts["ident"]},
    }
    unlisted = {"big.k69999": 69999, "long_list.-1": 49, "unnamed_global": 5}
    for name, number in {**numbers, **unlisted}.items():
        assert lookup(name, "kind", "integer") == ("int", number), name
    listed = variables(reader, limit=1000)
    assert {name: listed[name]["integer"] for name in numbers} == numbers
    assert not {*unlisted, "big.k0", "long_list.0", "closure", "json", "Plain"} & set(listed)
    shared = ["argument", "shared_argument", "captured", "named_global", "plain.step"]
    assert [listed[name]["shared"] for name in shared] == [0, 1, 1, 1, 1]
    assert not any("." in name for name in variables(reader, depth=0))
    assert "space.inner.step" not in variables(reader, depth=1)

    absent = ["unbound", "holed.step", "slotted.unset", "mixed.gone", "big.k", "short.2", "zero.x"]
    for name in [*absent, "unstarted.made", "finished.made", "no_such_name"]:
        assert lookup(name, "errno") == (errno.ENOENT,), name

    texts = {
        **{"ascii_": "plain", "latin": "café", "wide": "шаг", "widest": "a🙂", "raw": "bytes"},
        **{"long_text": "é" * 2048, "subclassed": "sub", "undecodable": "a\udcffb"},
        **{"path": "/data/shard.bin", "shown_path": "a/b"},
    }
    assert {name: lookup(name, "text")[0] for name in texts} == texts
    kinds = {
        "huge": ("other", "int", 0),
        "yes": ("bool", "bool", 1),
        "nothing": ("none", "NoneType", 0),
        "wide": ("str", "str", 3),
        "long_list": ("sequence", "list", 50),
        "ordered": ("dict", "collections.OrderedDict", 1),
        "impostor": ("instance", "generator", 0),
        "suspended": ("generator", "generator", 0),
        "counter": ("iterator", "itertools.count", 23),
        "closure": ("code", "function", 0),
        "os": ("module", "module", 0),
        "held": ("lock", "_thread.RLock", facts["ident"]),
        "free": ("lock", "_thread.RLock", 0),
    }
    assert {name: lookup(name, "kind", "type", "integer") for name in kinds} == kinds
    assert lookup("real", "kind", "real", "text") == ("float", "2.5", None)
    assert lookup("lock", "kind", "address") == ("lock", facts["lock"])

    lookup("by_object")
    [(key, ranks)] = reader.ask("items 1")
    assert (key["address"], ranks["kind"]) == (facts["plain"], "dict")
    lookup("short")
    assert [(k["integer"], v["integer"]) for k, v in reader.ask("items 9")] == [(0, 21), (1, 22)]

    assert reader.ask("module __main__ module_step")["integer"] == 41
    assert reader.ask("module os.path sep")["text"] == "/"
    assert reader.ask("module not.imported") == {"errno": errno.ENOENT}
    assert reader.ask("exception") == {"errno": errno.ENOENT}
    assert reader.ask("environ") == facts["environ"]


@every_python
def test_closures_and_single_settings(start: Start, python: Path) -> None:
    source = (
        "def make(label):\n    return lambda: label\nhook = make('kept')\n"
        "os.environ.update({f'SET_{n}': str(n) for n in range(300)})\nready()"
    )
    reader = read(start, script(start, python, source).pid)
    reader.ask("begin")
    assert reader.ask("module __main__ hook.__closure__.0.cell_contents")["text"] == "kept"
    assert reader.ask("module __main__ make.__closure__") == {"errno": errno.ENOENT}
    for number in range(0, 300, 7):
        assert reader.ask(f"module os environ._data.SET_{number}")["text"] == str(number)
    assert reader.ask("module os environ._data.SET_300") == {"errno": errno.ENOENT}


def test_a_round_fetches_a_value_once(start: Start) -> None:
    target = script(start, SYSTEM, "step = 1; ready(); step = 2; ready()")
    reader = read(start, target.pid)
    for _ in range(2):  # The second round fetches what the first used.
        reader.ask("begin")
        assert reader.ask("module __main__ step")["integer"] == 1
    target.ask()
    assert reader.ask("module __main__ step")["integer"] == 1
    reader.ask("begin")
    assert reader.ask("module __main__ step")["integer"] == 2


@every_python
def test_loops_give_a_counter(start: Start, python: Path) -> None:
    target = start(python, TARGETS / "loops.py")
    stop = target.hear()
    reader = read(start, target.pid)
    while stop:
        function, counters = stop
        enter(reader, function)
        found = variables(reader)
        assert {name: found.get(name, {}).get("integer") for name in counters} == counters, stop
        loops = {name.split(".")[0] for name in counters if name.startswith("<")}
        assert {name for name in found if re.fullmatch(r"<\w+>", name)} == loops, stop
        for name, number in counters.items():
            assert reader.ask(f"lookup {name}")["integer"] == number
            assert not (name.startswith("<") and found[name]["shared"])
        stop = target.ask()


@every_python
def test_large_objects_do_not_crowd_out_counters(start: Start, python: Path) -> None:
    source = """
class Thing:
    def __init__(self, count, make):
        for i in range(count): setattr(self, f"a{i}", make(i))
def train(model, config, self): ready()
trainer = Thing(60, str)
trainer.state = Thing(3, int)
trainer.global_step = 7
train(Thing(200, lambda _: Thing(50, int)), Thing(500, int), trainer)
"""
    reader = read(start, script(start, python, source).pid)
    enter(reader, "train")
    found = variables(reader)
    assert len(found) == 200 and found["self.global_step"]["integer"] == 7
    assert {"model", "config.a0", "self.state.a2"} <= set(found)
    enter(reader, "train")
    assert list(variables(reader).items()) == list(found.items())


@every_python
def test_reused_addresses_do_not_bring_back_old_names(start: Start, python: Path) -> None:
    source = """
import gc
for n in range(10, 40):
    space = {"ready": ready}
    text = f"def f{n}(thing, table):" + "\\n" * n + " ready()"
    exec(compile(text, f"<{n % 2}>", "exec"), space)
    space[f"f{n}"](type(f"C{n}", (), {})(), {f"key {n}": n})
    del space
    gc.collect()
"""
    target = script(start, python, source)
    reader = read(start, target.pid)
    for n in range(10, 39):
        frames = stack(reader.ask("begin")["threads"][0]["frames"])
        assert frames[1] == [f"<{n % 2}>", f"f{n}", n + 1]
        reader.ask(f"frame f{n}")
        assert variables(reader)["thing"]["type"] == f"C{n}"
        assert reader.ask("variables 1 9")[-1]["name"] == f"table.key {n}"
        target.ask()


@every_python
def test_traced_code_still_has_variables(start: Start, python: Path) -> None:
    source = """
def trace(*_): return trace
def train():
    for step in range(5, 9): ready(); limit
limit = 3
sys.settrace(trace)
train()
"""
    reader = read(start, script(start, python, source).pid)
    enter(reader, "train")
    found = {name: value["integer"] for name, value in variables(reader).items()}
    assert found.pop("<for>", 6) == 6
    assert found == {"step": 5, "limit": 3}


@every_python
@pytest.mark.parametrize(
    "hang", ["atexit.register(ready)", "threading.Thread(target=outlive_main).start()"]
)
def test_exception_that_ends_the_program(start: Start, python: Path, hang: str) -> None:
    source = f"""import atexit, threading
class Diverged(Exception): pass
def outlive_main(): threading.main_thread().join(); ready()
def step():
    raise Diverged
def train():
    try: step()
    finally:
        {hang}
sys.stderr = None
train()
"""
    reader = read(start, script(start, python, source).pid)
    assert not reader.ask("begin")["finalizing"]
    exception = reader.ask("exception")
    assert exception["type"] == "Diverged"
    places = [(frame["function"], frame["line"]) for frame in exception["frames"]]
    assert places == [("step", 7), ("train", 9), ("<module>", 13)]


@every_python
def test_finalizing(start: Start, python: Path) -> None:
    source = """
class Last:
    def __del__(self, write=os.write, read=os.read): write(1, b"0\\n"); read(0, 1)
last = Last()
"""
    state = read(start, script(start, python, source).pid).ask("begin")
    assert state["finalizing"] and functions(state) == {"__del__"}


@every_python
def test_gil_holder(start: Start, python: Path) -> None:
    source = """
import ctypes, threading
threading.Thread(target=threading.Event().wait).start()
ready()
print(0, flush=True)
ctypes.PyDLL(None).pause()
"""
    target = script(start, python, source)
    reader, identity = attempt(start, target.pid)
    until(reader, lambda state: [thread["gil"] for thread in state["threads"]] == [0, 0])
    target.ask()
    holders = [0, 0] if identity["name"].endswith("t") else [0, 1]
    until(reader, lambda state: [thread["gil"] for thread in state["threads"]] == holders)


@every_python
def test_busy_process_until_it_exits(start: Start, python: Path) -> None:
    source = """
import itertools, threading
def leaf(n): return {str(n): [n] * 3}
def branch(n): return branch(n - 1) if n else leaf(n)
def train():
    ready()
    print(0, flush=True)
    for step in itertools.count():
        made = branch(step % 40)
        if step % 100 == 0: threading.Thread(target=branch, args=[30]).start()
train()
"""
    target = script(start, python, source)
    reader = read(start, target.pid)
    target.ask()
    steps: list[int] = []
    deadline = time.monotonic() + PATIENCE
    while len(set(steps)) < 50:
        assert time.monotonic() < deadline
        reader.ask("begin")
        if reader.ask("frame train") == {} and "<for>" in (found := variables(reader)):
            steps.append(found["<for>"]["integer"])
    assert steps == sorted(steps)

    until(reader, lambda state: "train" in functions(state))
    reader.ask("frame train")
    target.end()
    assert reader.ask("variables 2 200") == {"errno": errno.ENOENT}
    assert reader.ask("begin") == {"errno": errno.ESRCH}


def test_a_stack_that_changes_fast_is_seldom_torn(start: Start) -> None:
    source = """
def numbers(depth):
    yield sum(number for number in range(9)) + (sum(numbers(depth - 1)) if depth else 0)
ready()
print(0, flush=True)
while True: sum(numbers(3))
"""
    target = script(start, SYSTEM, source)
    reader = read(start, target.pid)
    target.ask()
    torn = sum("<module>" not in functions(reader.ask("begin")) for _ in range(300))
    assert torn < 75


@every_python
def test_exec_of_the_same_interpreter_is_noticed(start: Start, python: Path) -> None:
    again = "print(0, flush=True); input()"
    target = script(start, python, f"ready(); os.execv(sys.executable, ['p', '-c', {again!r}])")
    reader = read(start, target.pid)
    assert "threads" in reader.ask("begin")
    target.ask()
    assert reader.ask("begin") == {"errno": errno.ESTALE}
    assert functions(read(start, target.pid).ask("begin")) == {"<module>"}


@every_python
def test_other_mount_and_pid_namespaces(start: Start, python: Path, tmp_path: Path) -> None:
    unshare = ["unshare", "--map-root-user", "--mount", "--pid", "--fork"]
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("namespaces are not permitted here")
    # The interpreter's own folder is mounted at a path that is empty outside.
    home = python.resolve().parents[1]
    mount = f'mount --rbind {home} {tmp_path} && LD_LIBRARY_PATH={tmp_path}/lib exec "$@"'
    inside = tmp_path / python.resolve().relative_to(home)
    target = script(start, inside, "step = 3; ready()", *unshare, "sh", "-c", mount, "sh")
    assert not inside.exists()
    reader = read(start, child_of(target.pid))
    assert [thread["tid"] for thread in reader.ask("begin")["threads"]] == [1]
    assert reader.ask("module __main__ step")["integer"] == 3


def test_renamed_and_deleted_interpreter(start: Start, tmp_path: Path) -> None:
    copy = Path(shutil.copy(SYSTEM, tmp_path / "trainer"))
    target = script(start, copy, "ready()")
    copy.unlink()
    assert functions(read(start, target.pid).ask("begin")) == {"ready", "<module>"}


@pytest.mark.full
@pytest.mark.parametrize("env, name", [("python3.7", "CPython 3.7"), ("pypy", "PyPy")])
def test_other_pythons_are_named(start: Start, env: str, name: str) -> None:
    _, identity = attempt(start, script(start, ENVS / env / "bin" / "python", "ready()").pid)
    assert identity == {"errno": errno.ENOTSUP, "present": 1, "supported": 0, "name": name}


@pytest.mark.parametrize("style", ["gnu", "sysv"])
@pytest.mark.parametrize(
    "version, error, name",
    [
        (0x030F00F0, errno.ENOTSUP, "CPython 3.15"),
        (0x030E00A1, errno.ENOTSUP, "CPython 3.14 pre-release"),
        (0x030C00F0, errno.EAGAIN, "CPython 3.12"),
    ],
)
def test_version_is_told_by_symbols(
    start: Start, tmp_path: Path, style: str, version: int, error: int, name: str
) -> None:
    source = tmp_path / "host.c"
    source.write_text(
        f"#include <unistd.h>\nchar _PyRuntime[4096]; const long Py_Version = {version};\n"
        'int main(void) { write(1, "0\\n", 2); pause(); }'
    )
    output("gcc", "-w", "-s", "-rdynamic", f"-Wl,--hash-style={style}", source, f"-o{tmp_path}/a")
    target = start(tmp_path / "a")
    target.hear()
    _, identity = attempt(start, target.pid)
    assert (identity["errno"], identity["name"]) == (error, name)


def test_program_that_is_not_python(start: Start) -> None:
    target = start("cat")
    target.ask("0")
    _, identity = attempt(start, target.pid)
    assert (identity["errno"], identity["present"]) == (errno.ENOEXEC, 0)


def test_numpy_scalars(start: Start) -> None:
    source = """
import numpy as np
a, b, c, d = np.int64(-5), np.int8(-3), np.uint32(2**32 - 1), np.uint64(2**63)
e, f = np.float32(1.5), np.float64(0.25)
for _ in np.arange(4): ready()
"""
    reader = read(start, script(start, ENVS / "venv" / "bin" / "python", source).pid)
    enter(reader, "<module>")
    found = variables(reader)
    assert [found[name]["integer"] for name in ("a", "b", "c", "<for>")] == [-5, -3, 2**32 - 1, 1]
    assert (found["d"]["kind"], found["e"]["real"], found["f"]["real"]) == ("other", "1.5", "0.25")


@pytest.mark.full
def test_torch_training_loop(start: Start, tmp_path: Path) -> None:
    source = f"""
import torch, torch.distributed as dist, tqdm
dist.init_process_group("gloo", init_method="file://{tmp_path}/store", rank=0, world_size=1)
def train(model, loader):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for batch in tqdm.tqdm(loader, disable=True):
        model(batch).sum().backward()
        optimizer.step()
        if batch[0, 0] == 4: ready()
layers = torch.nn.Sequential(*[torch.nn.Linear(1, 1) for _ in range(30)])
loader = torch.utils.data.DataLoader(torch.arange(9.0).reshape(9, 1), num_workers=1)
train(torch.nn.parallel.DistributedDataParallel(layers), loader)
"""
    python = ENVS / "frameworks" / "bin" / "python"
    reader = read(start, script(start, python, source, "env", "GLOO_SOCKET_IFNAME=lo").pid)
    enter(reader, "train")
    assert variables(reader)["<for>.<for>._num_yielded"]["integer"] == 5
    reader.ask("module torch.distributed.distributed_c10d _pg_group_ranks")
    [(group, ranks)] = reader.ask("items 9")
    assert group["type"].endswith("ProcessGroup") and ranks["integer"] == 1

    reader.ask("cost 3 <string>")
    cost = reader.ask("cost 5 <string>")
    assert cost["calls"] <= 4 and cost["kept"] < 128 << 10


@every_python
def test_damaged_memory(python: Path) -> None:
    suite = BUILD / "tests" / "test_python_damage"
    subprocess.run([suite], env={**os.environ, "UNSTALL_TEST_PYTHON": str(python)}, check=True)
