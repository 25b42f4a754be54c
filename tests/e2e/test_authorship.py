"""Whose error it is, when ranks that share a stream fail at nearly the same moment."""

import json
import signal

import pytest
from harness import run_unstall, unpacked, verdict_of
from harness_programs import shell_words, write
from paths import ROOT

# Its interpreter has dropped the exception by the time that it frees the uploader.
OVERTAKEN = """
    import os, time, toy

    class Uploader:
        def __del__(self, sleep=time.sleep):
            self.group.close()
            sleep(4)

    group = toy.Group(int(os.environ["RANK"]), 2)
    for step in range(1000):
        if (group.rank, step) == (1, 50):
            uploader = Uploader()
            uploader.group = group
            {}["label"]
        group.mean(toy.compute())
"""


# It still holds the exception while its exit handler runs.
CAUGHT_LATE = """
    import atexit, os, time, toy

    group = toy.Group(int(os.environ["RANK"]), 2)
    for step in range(1000):
        if (group.rank, step) == (1, 50):
            atexit.register(time.sleep, 6)
            group.close()
            time.sleep(1.5)
            {}["label"]
        group.mean(toy.compute())
"""


def finding_of(sandbox, program, redirection=""):
    rank = f"{shell_words(*write(sandbox, program))} {redirection}"
    command = ["each-rank", "2", "env", "RANK={}", "WORLD_SIZE=2", "sh", "-c", f"exec {rank}"]
    finding = sandbox.watch(command).wait_for_state("stuck", "failed")["findings"][0]
    assert finding["cause"] == "rank-crashed"
    assert "KeyError" in finding["summary"]
    return finding


def test_a_crash_that_its_echo_overtakes_is_never_put_on_the_victim_for_sure(sandbox):
    finding = finding_of(sandbox, OVERTAKEN)
    if finding["ranks"] != [1]:  # A sample may have caught either with its exception.
        assert finding["confidence"] == "medium"
        assert "may have come from rank 1" in finding["evidence"][-1]


def test_a_file_for_each_rank_tells_whose_crash_was_overtaken(sandbox):
    finding = finding_of(sandbox, OVERTAKEN, "2>errors$RANK")
    assert finding["ranks"] == [1]
    assert "may have come from" not in finding["evidence"][-1]


def test_an_error_stays_with_the_rank_that_was_seen_to_raise_it(sandbox):
    finding = finding_of(sandbox, CAUGHT_LATE)
    assert (finding["ranks"], finding["confidence"]) == ([1], "high")


FAILED, ENDED = 1 << 8, signal.SIGTERM


def finding_after(folder, exits, echoed=True, **fields):
    """Replay a crash of rank 3 with other exits, all in one sample: (rank, status, seconds ago)."""
    recording = ROOT / "tests/recordings/crashed_among_echoes.unstall"
    text = unpacked(recording)
    lines = [json.loads(line) for line in text.splitlines()]
    snapshots = [line["snapshot"] for line in lines if "snapshot" in line]
    last = next(each for each in snapshots if "exits" in each or "incidents" in each)
    before = snapshots[snapshots.index(last) - 1]["processes"]
    pids = {each["claims"][0].get("rank", 0): each["pid"] for each in before if "claims" in each}
    error, echo, *_ = (incident for each in snapshots for incident in each.get("incidents", []))
    now = last["steady"]
    last.update(
        ended=True,
        status=FAILED,
        processes=[],
        incidents=[{**each, "time": now} for each in ([error, echo] if echoed else [error])],
        exits=[{"pid": pids[rank], "status": how, "time": now - ago} for rank, how, ago in exits],
        **fields,
    )
    kept = [*lines[: lines.index({"snapshot": last}) + 1], lines[-1]]
    (folder / "edited").write_text("".join(json.dumps(line) + "\n" for line in kept))
    finding = verdict_of(run_unstall("why", "--json", "--from", folder / "edited"))["findings"][0]
    assert (finding["cause"], finding["where"]["function"]) == ("rank-crashed", "tokenize")
    return finding


@pytest.mark.parametrize("others", [FAILED, ENDED], ids=["fail", "are_ended"])
def test_replay_admits_that_the_first_to_exit_may_be_a_victim(tmp_path, others):
    exits = [(0, FAILED, 0.04), (3, others, 0.03), (1, others, 0.02), (2, others, 0.01)]
    finding = finding_after(tmp_path, exits)
    assert (finding["ranks"], finding["confidence"]) == ([0], "medium")
    assert "may have come from ranks 1-3" in finding["evidence"][-1]


def test_replay_is_sure_of_the_first_to_exit_if_nobody_echoed(tmp_path):
    exits = [(3, FAILED, 0.04), *((rank, ENDED, 0.01) for rank in range(3))]
    finding = finding_after(tmp_path, exits, echoed=False)
    assert (finding["ranks"], finding["confidence"]) == ([3], "high")


def test_replay_only_guesses_among_exits_with_no_order(tmp_path):
    finding = finding_after(tmp_path, [(rank, -1, 0) for rank in range(4)])
    assert finding["confidence"] == "low"
    assert "within one sample" in finding["evidence"][-1]


def test_replay_keeps_a_traceback_when_another_job_runs_out_of_memory(tmp_path):
    exits = [(3, -1, 0.04), *((rank, -1, 0.01) for rank in range(3))]
    memory = {"host_oom_kills": 1 << 40, "counted": True}
    assert finding_after(tmp_path, exits, memory=memory)["ranks"] == [3]
