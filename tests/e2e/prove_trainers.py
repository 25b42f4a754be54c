"""Do faults from outside to other people's training loops: `make prove-trainers`."""

import argparse
import random
import sys
import time

from harness import Sandbox, why_no_sandbox
from harness_jobs import essence
from harness_trainers import TRAINERS, TrainerRun
from harness_trials import keep_files
from proof_ledger import Ledger

START_LIMIT, ALARM_LIMIT = 400, 150
# A loop that waits for a server waits for its input too, so both are true.
NO_DATA = ("remote-wait", "input-stall")


def signal_rank(name, causes):
    def fault(run, chance):
        rank = chance.randint(0, run.last_rank)
        run.hosts[0].shell(f"kill -{name} {run.fetchers(rank)[-1]}")
        return causes, [rank] if run.last_rank else None

    return fault


def cut_link(run, chance):
    """Between a host and the other two; where there is only one, between it and its data."""
    if len(run.hosts) == 1:
        run.hosts.cut_off(run.hosts[0])
        return ("connection-lost", "unreachable", *NO_DATA), None
    rank = chance.randint(0, run.last_rank)
    for other in {*run.hosts} - {run.hosts[rank]}:
        run.hosts.cut_off(run.hosts[rank], other)
    del run.agents[rank]
    return ("connection-lost",), [rank]


def freeze_server(run, _chance):
    run.hosts.laptop.shell(f"kill -STOP {run.server.pid}")
    return NO_DATA, None


# Each does its harm, and gives the right causes and ranks. None stands for any ranks.
FAULTS = {
    "stop": signal_rank("STOP", ("rank-stopped",)),
    "kill": signal_rank("KILL", ("rank-crashed",)),
    "cut link": cut_link,
    "frozen server": freeze_server,
}


def judge(run, fault, chance):
    samples = chance.randint(40, 260)
    run.wait(lambda: len(run.fetchers(0)) > samples, START_LIMIT)
    if run.alarms() or len(run.fetchers(0)) <= samples:
        return {"right": False, "said": "an alarm or the end came before the fault"}
    causes, ranks = FAULTS[fault](run, chance)
    began = time.time()
    run.wait(lambda: False, ALARM_LIMIT)
    if not run.alarms():
        return {"right": False, "said": "no alarm"}
    alarm = run.alarms()[0]
    got = essence(alarm)
    right = got["state"] in ("stuck", "failed") and got["cause"] in causes
    right &= ranks is None or got["ranks"] == ranks
    if fault == "frozen server" and right:
        where = got["where"] or {"file": ""}
        right = where["file"].endswith("/store.py") and where["function"] == "fetch"
    confidence = alarm["findings"][0]["confidence"] if alarm["findings"] else "none"
    said = f"{got['state']}, `{got['cause']}`, {confidence}, {alarm['time'] - began:.0f} s"
    return {"right": right, "said": said}


def try_one(key, kept):
    trainer, fault, _seed = key.split("/")
    with Sandbox() as sandbox:
        hosts = 3 if fault == "cut link" and TRAINERS[trainer][2] else 1
        result = judge(TrainerRun(sandbox, trainer, hosts), fault, random.Random(key))
        print(f"{key}: {'right' if result['right'] else 'WRONG'}: {result['said']}", flush=True)
        if not result["right"]:
            keep_files(sandbox, kept / key.replace("/", "-").replace(" ", "-"))
        return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--trainer", choices=TRAINERS, action="append", help="default: all")
    parser.add_argument("--fault", choices=FAULTS, action="append", help="default: all")
    options = parser.parse_args()
    if reason := why_no_sandbox():
        sys.exit(f"no private namespaces: {reason}")
    keys = [
        f"{trainer}/{fault}/{options.seed}"
        for fault in options.fault or FAULTS
        for trainer in options.trainer or TRAINERS
    ]
    ledger = Ledger("trainers")
    results = ledger.fill(keys, lambda key: try_one(key, ledger.folder), at_once=3)
    print("| Trainer | Fault | First alarm | Right |\n|---|---|---|---|")
    for key, result in sorted(results.items()):
        trainer, fault, _ = key.split("/")
        print(f"| {trainer} | {fault} | {result['said']} | {'yes' if result['right'] else 'NO'} |")
    print(f"Each job that was judged wrong is in {ledger.folder}")
    if len(results) < len(keys):
        sys.exit(f"{len(keys) - len(results)} jobs are left; run this again to go on")
    return 0 if all(result["right"] for result in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
