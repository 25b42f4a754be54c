"""A fault must get the same verdict from a pod as from the one host that it was recorded on."""

import json
import signal
import subprocess

import pytest
from harness import run_unstall, unpacked, verdict_of
from harness_jobs import JOBS, essence
from paths import BUILD, ROOT

TAGGED = 1 << 22  # No pid is this large, but for one that a pod has tagged with its host.

# Waste takes many rounds to show, and jobs of several hosts are recorded as pods already.
ALONE = [job for job in JOBS.values() if "slow" not in job.states and not getattr(job, "hosts", "")]
# Splitting drops the launcher, and with it what is known of ranks that have yet to start. It
# also gives each host all of a shared stream, where one job has only the order to go by.
SPLIT = [
    job
    for job in ALONE
    if job.ranks
    and job.state in ("stuck", "failed")
    and not job.name.startswith(("config", "missing"))
    and job.name != "crashed_and_cleans_up_first"
]


def recording_of(name):
    return ROOT / f"tests/recordings/{name}.unstall"


def as_pod(name, *agents):
    command = [BUILD / "tests/record_as_pod", recording_of(name), *map(str, agents)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def assert_agrees(name, verdict):
    alone = essence(verdict_of(run_unstall("why", "--json", "--from", recording_of(name))))
    finding = verdict["findings"][0] if verdict.get("settled") and "findings" in verdict else None
    assert verdict.get("state", "healthy") == alone["state"]
    if not alone["cause"]:
        assert not finding
        return
    assert finding.get("cause", "unknown") == alone["cause"]
    assert finding.get("ranks", []) == alone["ranks"]
    assert finding.get("where", {}).get("line") == (alone["where"] or {}).get("line")
    assert all(pid < TAGGED for pid in finding.get("pids", []))
    words = " ".join([finding["summary"], *finding.get("evidence", []), finding.get("fix", "")])
    numbers = [word.strip("(),.:;`") for word in words.replace("/", " ").split()]
    assert not [word for word in numbers if word.isdigit() and TAGGED <= int(word) < 8 * TAGGED]


@pytest.mark.parametrize("job", ALONE, ids=lambda job: job.name)
def test_replay_as_a_pod_of_one_host(job):
    assert_agrees(job.name, as_pod(job.name)["verdict"])


@pytest.mark.parametrize("job", SPLIT, ids=lambda job: job.name)
def test_replay_with_an_agent_for_each_rank(job):
    assert_agrees(job.name, as_pod(job.name, 0)["verdict"])


@pytest.mark.parametrize(
    "name",
    [
        "mismatch_metrics_on_rank0",
        "mismatch_flight_sizes_differ",
        "stopped_by_operator",
        "device_gpu_idles_while_peer_spins",
    ],
)
def test_replay_among_thousands_of_victims_needs_the_detail_of_few(name):
    pod = as_pod(name, 2048)
    assert_agrees(name, pod["verdict"])
    assert pod["summoned"] <= 6
    shown = {rank for row in pod["verdict"]["rows"] for rank in row["ranks"]}
    assert shown == set(range(2048))
    assert len(pod["verdict"]["rows"]) <= 4


def replay_edited(name, folder, edit):
    """The verdict of a pod's recording, after `edit` has changed each seat of its last round."""
    text = unpacked(recording_of(name))
    lines = [json.loads(line) for line in text.splitlines()]
    for seat in [line for line in lines if "round" in line][-1]["round"]["seats"]:
        edit(seat)
    (folder / "edited").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return verdict_of(run_unstall("why", "--json", "--from", folder / "edited"))


def end_rank(seat, ago, **fields):
    """Have the seat's rank exit that long before the round."""
    history = seat["detail"]["history"]
    (rank,) = history["processes"]
    for name in ("uncaught", "raised", "leaving"):
        rank.pop(name, None)
    rank.update(exited=history["now"] + seat.get("age", 0) - ago, **fields)
    return rank


def test_replay_tells_an_interrupt_from_an_echo_of_a_lost_host(tmp_path):
    def interrupt(seat):
        if "detail" in seat:
            rank = end_rank(seat, 0.1, status=signal.SIGINT)
            seat["detail"]["history"].update(interrupted=rank["exited"], incidents=[])
        else:
            seat["silent"] = 4  # Too early to have been interrupted with the rest.

    finding = replay_edited("hosts_one_is_killed", tmp_path, interrupt)["findings"][0]
    assert (finding["cause"], finding["hosts"]) == ("rank-crashed", ["host2"])
    assert finding["evidence"][1:] == ["Ranks 0-1 were then told to end."]


@pytest.mark.parametrize(
    ("ending", "cause"), [(signal.SIGTERM, "rank-exited"), (signal.SIGKILL, "rank-crashed")]
)
def test_replay_blames_a_signal_whose_echo_is_dated_before_it(tmp_path, ending, cause):
    def edit(seat):
        if seat["host"] == "host0":
            rank = end_rank(seat, 0.1)
            rank["raised"] = rank["exited"] - 1
        else:
            first = seat["host"] == "host2"
            end_rank(seat, 0.5 if first else 0.05, status=ending if first else signal.SIGTERM)
            seat["detail"]["history"]["incidents"] = []

    finding = replay_edited("hosts_crash_among_echoes", tmp_path, edit)["findings"][0]
    assert (finding["cause"], finding["ranks"]) == (cause, [2])


def test_replay_blames_a_rank_that_is_still_shutting_down_when_its_peers_fail(tmp_path):
    def edit(seat):
        rank = end_rank(seat, 0.1)
        if seat["host"] == "host2":
            rank.update(leaving=rank.pop("exited") - 2, status=-1)
            seat["detail"]["history"]["incidents"] = []

    finding = replay_edited("hosts_crash_among_echoes", tmp_path, edit)["findings"][0]
    assert (finding["cause"], finding["ranks"]) == ("rank-exited", [2])


@pytest.mark.parametrize(("earlier", "state"), [(0, "stuck"), (30, "unknown")])
def test_replay_calls_a_frozen_host_stuck_only_if_the_steps_ended_with_it(tmp_path, earlier, state):
    def edit(seat):
        if "detail" not in seat:
            seat["alive"] = True
            return
        for socket in seat["detail"]["snapshot"]["sockets"]:
            socket.update(retries=0, unacknowledged=0)
        history = seat["detail"]["history"]
        for record in (history, *history["processes"]):
            record["last_step"] -= earlier

    verdict = replay_edited("hosts_one_loses_power", tmp_path, edit)
    finding = verdict["findings"][0]
    assert (verdict["state"], finding["cause"], finding["ranks"]) == (state, "rank-stopped", [2])


def test_replay_gives_a_program_that_failed_unnumbered_the_rank_that_is_left(tmp_path):
    def edit(seat):
        if seat["host"] == "host2":
            seat["brief"]["ranks"] = []
            seat["detail"]["history"]["processes"][0].update(ranked=False, claims=[])

    finding = replay_edited("hosts_crash_among_echoes", tmp_path, edit)["findings"][0]
    assert (finding["cause"], finding["ranks"]) == ("rank-crashed", [2])


@pytest.mark.parametrize("ending", [0, signal.SIGINT])
def test_replay_blames_a_leaver_that_exits_last(tmp_path, ending):
    def edit(seat):
        if seat["host"] == "host0":
            end_rank(seat, 0.5)
            return
        leaves = seat["host"] == "host2"
        end_rank(seat, 0.1 if leaves else 0.3, status=ending if leaves else signal.SIGTERM)
        seat["detail"]["history"]["incidents"] = []

    finding = replay_edited("hosts_crash_among_echoes", tmp_path, edit)["findings"][0]
    assert (finding["cause"], finding["ranks"]) == ("rank-exited", [2])
