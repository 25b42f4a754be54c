"""Hold the first alarm on each of many generated jobs against its fault: `make prove-right`."""

import argparse
import collections
import statistics
import sys
import time

from generated_jobs import design, source_of
from harness import Sandbox, why_no_sandbox
from harness_trials import Trial, keep_files
from proof_ledger import Ledger

START_LIMIT, ALARM_LIMIT = 240, 120
RIGHT_SHARE, PROVEN_SECONDS = 0.95, 5


def judge(trial):
    """What came of a faulty job: `errors` is empty if the first alarm is right."""
    trial.wait(trial.cue_time, START_LIMIT)
    began = trial.cue_time()
    if began and trial.job.fault:
        trial.inflict()
        began = time.time()
    trial.wait(lambda: False, ALARM_LIMIT)
    alarm = next(iter(trial.alarms()), None)
    if not alarm:
        return {"errors": ["no alarm" if began else "the fault was never reached"], "high": False}
    errors = trial.job.errors_in(alarm)
    if not began or alarm["time"] < began:
        errors.insert(0, "the alarm came before the fault")
    high = bool(alarm["findings"]) and alarm["findings"][0]["confidence"] == "high"
    return {"errors": errors, "high": high, "delay": began and alarm["time"] - began}


def try_seed(seed, kept):
    with Sandbox() as sandbox:
        trial = Trial(sandbox, source_of(seed))
        result = judge(trial)
        if result["errors"]:
            print(
                f"seed {seed}, {design(seed).fault.name}: {'; '.join(result['errors'])}", flush=True
            )
            keep_files(sandbox, kept / str(seed))
        return result


def median_delay(results):
    delays = [result["delay"] for result in results if not result["errors"]]
    return statistics.median(delays) if delays else float("nan")


def report(results):
    """Print the table, and return whether the targets are met."""
    by_cause = collections.defaultdict(list)
    for seed, result in results.items():
        by_cause[design(seed).fault.cause].append(result)
    proven = [result for seed, result in results.items() if design(seed).fault.proven]
    rows = {**dict(sorted(by_cause.items())), "Provable": proven, "All": list(results.values())}
    print("| Fault | Jobs | Right | Wrong with `high` | Median delay |\n|---|---|---|---|---|")
    for name, group in rows.items():
        wrong = [result for result in group if result["errors"]]
        counts = f"{len(group)} | {len(group) - len(wrong)} | {sum(r['high'] for r in wrong)}"
        print(f"| {name} | {counts} | {median_delay(group):.1f} s |")
    wrong = [result for result in results.values() if result["errors"]]
    targets = {
        f"{RIGHT_SHARE:.0%} right": len(wrong) <= (1 - RIGHT_SHARE) * len(results),
        "none wrong with `high`": not any(result["high"] for result in wrong),
        f"provable faults in {PROVEN_SECONDS} s": median_delay(proven) <= PROVEN_SECONDS,
    }
    for target, met in targets.items():
        print(f"Target, {target}: {'met' if met else 'MISSED'}")
    return all(targets.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first job's; the rest follow it")
    parser.add_argument("--jobs", type=int, default=300)
    parser.add_argument("--at-once", type=int, default=6)
    parser.add_argument("seeds", type=int, nargs="*", help="only these jobs")
    options = parser.parse_args()
    if reason := why_no_sandbox():
        sys.exit(f"no private namespaces: {reason}")
    seeds = options.seeds or range(options.seed, options.seed + options.jobs)
    ledger = Ledger("right")
    results = ledger.fill(seeds, lambda seed: try_seed(seed, ledger.folder), options.at_once)
    met = report(results)
    print(f"Each job that was judged wrong is in {ledger.folder}")
    if len(results) < len(seeds):
        sys.exit(f"{len(seeds) - len(results)} jobs are left; run this again to go on")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
