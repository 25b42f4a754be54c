"""Watch many healthy jobs side by side, and count the alarms: `make prove-quiet`."""

import argparse
import collections
import contextlib
import functools
import itertools
import json
import os
import shlex
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from generated_jobs import design, source_of
from harness import Sandbox, Watched, why_no_sandbox
from harness_trainers import TRAINERS, TrainerRun
from harness_trials import Trial, Watching, keep_files
from paths import UNSTALL
from proof_ledger import SLICE_MINUTES, Ledger

PAUSE, BETWEEN = 70, 200  # Seconds of each suspension or overload, which outlast the patience.
SPINNERS_PER_CORE = 40

# Each is started by bash, and appends to `done` as it gets work done.
CHORES = {
    "parallel build": """
        for n in {1..12}; do echo "int f$n(void) { return $n; }" >f$n.c; done
        printf 'all.a: $(patsubst %%.c,%%.o,$(wildcard f*.c))\\n\\tar rc $@ $^\\n' >Makefile
        while make -j4 -B; do echo >>done; sleep 5; done""",
    "test suite": """
        cat >test_it.py <<'END'
import subprocess, threading, time, pytest
@pytest.mark.parametrize("n", range(100000))
def test_it(n):
    timer = threading.Timer(n % 4, lambda: None)
    timer.start(); timer.join()
    assert subprocess.run(["sh", "-c", "sleep 1; echo >>done"]).returncode == 0
    with pytest.raises(KeyError): {}[n]
END
        python -m pytest -q test_it.py""",
    "shell": "exec bash --norc -i",
    "server": "exec python -m http.server --bind 127.0.0.1 8000",
}
# What uses them, from outside the job.
USERS = {
    "shell": """mkfifo typed
        while :; do echo 'ls /usr | wc; false; sleep 9; echo >>done'; sleep 100; done >typed &""",
    "server": "while sleep 100; do curl -sf 127.0.0.1:8000 >>done || :; done &",
}


class Chore(Watching):
    def __init__(self, sandbox, name):
        sandbox.shell(USERS.get(name, ""))
        command, run_dir = ["bash", "-c", CHORES[name]], sandbox.folder / "run1"
        line = shlex.join([str(UNSTALL), "run", "--run-dir", str(run_dir), "--", *command])
        if name == "shell":  # On a terminal.
            line = f"script -qc {shlex.quote(line)} /dev/null <typed"
        self.agents = [Watched(sandbox.start(["sh", "-c", f"exec {line}"]), run_dir)]


def suspend(sandbox, with_unstall):
    """As a scheduler does; or with `unstall` left running, as a user's own script might."""
    table = sandbox.run(["ps", "-eo", "pid=,exe="]).stdout.splitlines()[1:]
    pids = [row.split()[0] for row in table if with_unstall or "/unstall" not in row]
    sandbox.run(["kill", "-STOP", *pids])
    time.sleep(PAUSE)
    sandbox.run(["kill", "-CONT", *pids])


def start_twin(sandbox, seed, jumping=False):
    source = source_of(seed, healthy=True)
    if jumping:
        sandbox.shell("cc -shared -fPIC -o clock.so support/jumping_clock.c")
        sandbox.environment["LD_PRELOAD"] = str(sandbox.folder / "clock.so")
        # The kernel would not agree with the job about its time-outs.
        source = source.replace("Launch: ", "Launch: unset LD_PRELOAD; ")
    trial = Trial(sandbox, source)
    return trial, trial.cue_time


def start_trainer(sandbox, name):
    run = TrainerRun(sandbox, name)
    return run, lambda: len(run.fetchers(0)) > 300


def start_chore(sandbox, name):
    return Chore(sandbox, name), (sandbox.folder / "done").exists


def cast(seed, twins):
    """Each job's kind, name, start, and what is done to it now and then."""
    seeds = itertools.count(seed)
    on_one_host = (seed for seed in seeds if design(seed).hosts == 1)
    for name in TRAINERS:
        yield "Trainers", name, functools.partial(start_trainer, name=name), None
    for name in CHORES:
        yield "Not training", name, functools.partial(start_chore, name=name), None
    for _ in range(twins):
        seed = next(seeds)
        yield "Twins", seed, functools.partial(start_twin, seed=seed), None
    for with_unstall in (True, True, False, False):
        seed = next(seeds if with_unstall else on_one_host)
        meddle = functools.partial(suspend, with_unstall=with_unstall)
        yield "Twins, suspended", seed, functools.partial(start_twin, seed=seed), meddle
    for seed in itertools.islice(seeds, 2):
        yield (
            "Twins, jumping clock",
            seed,
            functools.partial(start_twin, seed=seed, jumping=True),
            None,
        )


def watch(role, delay, deadline, kept):
    """The hours count only if the job was seen to get somewhere."""
    kind, name, start, meddle = role
    time.sleep(delay)
    with Sandbox() as sandbox:
        began = time.monotonic()
        job, worked = start(sandbox)
        while (left := deadline - time.monotonic()) > 0 and not job.alarms() and not job.ended():
            job.wait(lambda: time.sleep(5), min(left, BETWEEN))
            if meddle and deadline - time.monotonic() > 2 * PAUSE and worked():
                meddle(sandbox)
        alarms = [f"{verdict['state']}: {verdict['summary']}" for verdict in job.alarms()]
        result = {"kind": kind, "name": name, "alarm": next(iter(alarms), None)}
        result["hours"] = (time.monotonic() - began) / 3600 if worked() else 0
        result["ended"] = job.ended()
        if alarms or job.ended() or not worked():
            print(json.dumps(result), flush=True)
            keep_files(sandbox, kept / str(name).replace(" ", "-"))
        return result


def overload(over):
    """Each spinner has a session of its own, since the kernel shares time out by sessions."""
    while not over.wait(2 * BETWEEN):
        with Sandbox() as sandbox:
            count = SPINNERS_PER_CORE * os.cpu_count()
            spin = f"setsid timeout {PAUSE} sh -c 'while :; do :; done'"
            sandbox.shell(f"for _ in $(seq {count}); do {spin} & done")
            over.wait(PAUSE)


def run_slice(seed, twins, minutes, kept):
    roles = list(cast(seed, twins))
    deadline = time.monotonic() + 60 * minutes
    over = threading.Event()
    with ThreadPoolExecutor(len(roles) + 1) as pool, contextlib.ExitStack() as stack:
        stack.callback(over.set)
        pool.submit(overload, over)
        jobs = [pool.submit(watch, role, 3 * n, deadline, kept) for n, role in enumerate(roles)]
        return [job.result() for job in jobs]


def report(results):
    kinds = collections.defaultdict(list)
    for result in results:
        kinds[result["kind"]].append(result)
    print("| Work | Jobs | Job-hours | Alarms |\n|---|---|---|---|")
    for kind, group in {**kinds, "All": results}.items():
        hours, alarms = sum(r["hours"] for r in group), sum(bool(r["alarm"]) for r in group)
        print(f"| {kind} | {len(group)} | {hours:.1f} | {alarms} |")
    return hours, alarms


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--hours", type=float, default=20, help="job-hours in all")
    parser.add_argument("--minutes", type=float, default=SLICE_MINUTES, help="for this slice")
    parser.add_argument("--twins", type=int, default=14, help="plain ones; about 0.6 GB each")
    options = parser.parse_args()
    if reason := why_no_sandbox():
        sys.exit(f"no private namespaces: {reason}")
    ledger = Ledger("quiet")

    def so_far():
        return list(itertools.chain(*ledger.results.values()))

    if sum(result["hours"] for result in so_far()) < options.hours:
        seed = options.seed + 1000 * len(ledger.results)
        ledger.add(seed, run_slice(seed, options.twins, options.minutes, ledger.folder))
    hours, alarms = report(so_far())
    if alarms:
        sys.exit(f"The jobs that raised an alarm are in {ledger.folder}")
    if hours < options.hours:
        sys.exit(f"{options.hours - hours:.1f} job-hours are left; run this again to go on")


if __name__ == "__main__":
    main()
