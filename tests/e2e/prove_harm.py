"""Runs the trials of docs/harm.md: `make prove-harm`.

Each result is kept in the build folder, and no trial is run twice on one binary.
The status is 1 for harm or for a control that showed none, and 2 if there are trials left.
"""

import argparse
import os
import sys
import time
from functools import partial

import harm_captures as captures
import harm_extremes as extremes
import harm_kills as kills
from harm_endurance import endure
from harm_weights import train
from harness import why_no_sandbox
from harness_native import Refused, is_perf_allowed
from proof_ledger import Ledger

# No trial begins later than this. Only the first is long, so a slice ends within 30 minutes.
LAST_START = 20 * 60

# A `control` must show harm. A `limit` is a known risk, which is measured and not judged.
TRIALS = {
    "million-samples": partial(endure, 1_000_000),
    "control-leak": partial(endure, 20_000, leak=256),
    "kills-at-random": partial(kills.kill_watchers, 700, "random"),
    "kills-in-perf": partial(kills.kill_watchers, 100, "perf"),
    "kills-in-ptrace": partial(kills.kill_watchers, 200, "ptrace"),
    "control-copier": kills.kill_a_plain_copier,
    "control-stopper": kills.kill_a_plain_stopper,
    "calls-blocked": partial(captures.capture, 10_000, "blocked", perf=False),
    "calls-busy-perf": partial(captures.capture, 10_000, "busy", perf=True),
    "calls-busy-ptrace": partial(captures.capture, 10_000, "busy", perf=False),
    "calls-beside-spinner-ptrace": partial(captures.capture, 10_000, "", perf=False),
    "calls-bursts-perf": partial(captures.capture, 10_000, "bursts", perf=True),
    "limit-bursts-ptrace": partial(captures.capture, 500, "bursts", perf=False),
    "control-calls-blocked": partial(captures.capture_plainly, 100, "blocked"),
    "control-calls-busy": partial(captures.capture_plainly, 100, "busy"),
    "weights-ddp": partial(train, "ddp"),
    "weights-jax": partial(train, "jax"),
    "control-weights": partial(train, "jax", spoil=True),
    "threads": extremes.many_threads,
    "deep-python": extremes.deep_python,
    "deep-native-perf": partial(extremes.deep_native, perf=True),
    "deep-native-ptrace": partial(extremes.deep_native, perf=False),
    "forks": partial(extremes.many_forks, 30),
    "endless-read-perf": partial(extremes.endless_read, perf=True),
    "endless-read-ptrace": partial(extremes.endless_read, perf=False),
    "control-threads": extremes.stop_many_threads,
}


def is_as_it_should_be(name, result):
    return name.startswith("limit") or bool(result["harm"]) == name.startswith("control")


def cpu_seconds():
    return sum(os.times()[:4])


def run(name):
    if name.endswith("perf") and not is_perf_allowed():
        raise Refused("perf events are refused here")
    before = cpu_seconds()
    return {**TRIALS[name](), "CPU seconds": round(cpu_seconds() - before)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""], help="only trials that begin so")
    prefixes = tuple(parser.parse_args().prefixes)
    if reason := why_no_sandbox():
        sys.exit(f"no private namespaces: {reason}")
    ledger = Ledger("harm")
    began, failed, left = time.monotonic(), False, False
    print("| Trial | Harm | Outcome | Figures |\n|---|---|---|---|", flush=True)
    for name in (name for name in TRIALS if name.startswith(prefixes)):
        try:
            if name not in ledger.results:
                if time.monotonic() > began + LAST_START:
                    raise Refused("this slice is over; run it again")
                ledger.add(name, run(name))
        except Refused as reason:
            print(f"| {name} | | not run | {reason} |", flush=True)
            left = True
            continue
        result = dict(ledger.results[name])
        right = is_as_it_should_be(name, result)
        failed |= not right
        harm = ", ".join(result.pop("harm")) or "none"
        figures = "; ".join(f"{key}: {value}" for key, value in result.items())
        print(f"| {name} | {harm} | {'ok' if right else 'FAILED'} | {figures} |", flush=True)
    return 1 if failed else 2 if left else 0


if __name__ == "__main__":
    sys.exit(main())
