"""Overviews and closeups, as `top` gets them: through a watcher, a pod's hub, or by itself."""

import errno
import json
import subprocess

import pytest
from harness import wait_until
from harness_hosts import Hosts
from harness_pod import Pod
from harness_programs import HEALTHY, blamed_line, events, start_deadlock, started, write
from paths import BUILD

HANGS_ONCE = """\
import os
import threading

import toy

lock = threading.Lock()
for step in range(100_000):
    toy.compute()
    if os.path.exists("hang") and os.environ["UNSTALL_ATTEMPT"] == "1":
        with lock:
            lock.acquire()
    if os.path.exists("finish"):
        break
"""


class Spectator:
    def __init__(self, place, *pid):
        self.popen = subprocess.Popen(
            place.inside([BUILD / "tests/job_spectator", *pid]),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=place.environment,
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.popen.__exit__(*exception)

    def ask(self, rank=""):
        print(rank, file=self.popen.stdin, flush=True)
        return json.loads(self.popen.stdout.readline())

    def until(self, condition, what, rank=""):
        def met():
            answer = self.ask(rank)
            assert "error" not in answer, f"{answer} while waiting for {what}"
            return condition(answer) and answer

        return wait_until(met, what)


def ranks_of(overview):
    """{rank: (host, occupation)}. The serial form leaves out whatever is zero."""
    return {
        rank.get("rank", 0): (host.get("name"), rank.get("occupation", "unseen"))
        for host in overview.get("hosts", [])
        for rank in host.get("ranks", [])
    }


def seen(overview):
    return {rank for rank, (_, doing) in ranks_of(overview).items() if doing != "unseen"}


def is_stuck(overview):
    return overview["verdict"].get("state") == "stuck"


def steps(overview):
    return overview["verdict"].get("step", 0)


def lines_of(closeup):
    places = [line["place"] for line in closeup.get("stack", [])]
    return [place["line"] for place in places if place.get("file", "").endswith("train.py")]


@pytest.mark.parametrize("watched", [True, False], ids=["watched", "unwatched"])
def test_a_hung_job_and_its_culprit(sandbox, watched):
    job = start_deadlock(sandbox, watched)
    with Spectator(sandbox, job.pid) as spectator:
        overview = spectator.until(is_stuck, "the verdict")
        doing = {rank: occupation for rank, (_, occupation) in ranks_of(overview).items()}
        assert doing == {0: "peers", 1: "waiting", 2: "peers"}
        assert "train.py" in overview["command"]
        assert lines_of(spectator.ask(1))[0] == blamed_line(sandbox)
        assert any(holdup.get("at_fault") for holdup in spectator.ask(0)["chain"])
        assert spectator.ask(7)["note"]


def test_looking_costs_no_sample_and_ends_with_the_job(sandbox):
    job = sandbox.watch(write(sandbox, HEALTHY))
    job.wait_for_output("step 40")
    with Spectator(sandbox, job.pid) as spectator:
        spectator.until(steps, "steps")
        times = [spectator.ask()["time"] for _ in range(50)]
        assert len(set(times)) < len(times) / 2
        assert lines_of(spectator.ask(-1))

        watcher = started(job)["watcher"]
        sandbox.shell(f"kill -STOP {watcher}")
        assert "does not answer" in spectator.ask()["verdict"]["notes"][-1]
        sandbox.shell(f"kill -KILL {watcher}")
        spectator.until(lambda overview: overview.get("began", 0) > times[-1], "the next watcher")

        (sandbox.folder / "finish").touch()
        assert job.wait() == 0
        last = spectator.ask()
        assert last["verdict"]["ended"]
        assert [doing for _, doing in ranks_of(last).values()] == ["finished"]
        assert spectator.ask() == {"error": errno.ESRCH}


def test_the_last_overview_says_why_the_job_failed(sandbox):
    job = sandbox.watch(write(sandbox, HEALTHY, "raise ValueError('a bad batch')"))
    job.wait_for_output("step 20")
    with Spectator(sandbox, job.pid) as spectator:
        spectator.until(steps, "steps")
        (sandbox.folder / "finish").touch()
        assert job.wait() == 1
        verdict = spectator.ask()["verdict"]
        assert (verdict["state"], verdict["ended"]) == ("failed", True)
        assert "a bad batch" in verdict["findings"][0]["error"]


def test_it_carries_on_over_a_restart(sandbox):
    job = sandbox.watch(write(sandbox, HANGS_ONCE), "--restart", "1")
    started(job)
    with Spectator(sandbox, job.pid) as spectator:
        assert spectator.until(steps, "steps")["attempt"] == 1
        (sandbox.folder / "hang").touch()
        spectator.until(lambda overview: overview["attempt"] == 2 and seen(overview), "attempt 2")
        assert lines_of(spectator.until(lines_of, "a stack", -1))


def test_a_member_shows_the_pod_and_outlasts_its_hub(sandbox):
    hosts = Hosts(sandbox, 3)
    pod = Pod(sandbox, hosts)
    hub = pod.ready()
    member, other = (rank for rank in range(3) if rank != hub)
    with Spectator(hosts[member], pod.agents[member].pid) as spectator:
        overview = spectator.until(lambda overview: seen(overview) == {0, 1, 2}, "every rank")
        assert [host for host, _ in ranks_of(overview).values()] == ["host0", "host1", "host2"]
        for rank in range(3):
            closeup = spectator.until(lines_of, f"the stack of rank {rank}", rank)
            assert closeup["host"] == f"host{rank}"
        assert "No host" in spectator.ask(3)["note"]

        roles = len(events(pod.agents[member].run_dir, "pod"))
        pod.kill_watcher(hub)
        while len(events(pod.agents[member].run_dir, "pod")) == roles:
            assert set(ranks_of(spectator.ask())) == {0, 1, 2}
        spectator.until(lambda overview: seen(overview) == {0, 1, 2}, "every rank again")
        assert [pod.alarms(rank) for rank in range(3)] == [[], [], []]

        pod.hang(other)
        overview = spectator.until(is_stuck, "the verdict")
        assert overview["verdict"]["findings"][0]["ranks"] == [other]
        assert lines_of(spectator.until(lines_of, "the culprit", other))[0] == blamed_line(sandbox)
        chain = spectator.until(lines_of, "a victim", member)["chain"]
        assert [holdup["host"] for holdup in chain if holdup.get("at_fault")] == [f"host{other}"]


def test_several_agents_on_a_host_show_one_pod(sandbox):
    hosts = Hosts(sandbox, 2)
    pod = Pod(sandbox, hosts, places=[hosts[0], hosts[1], hosts[1]])
    pod.ready()
    with Spectator(hosts[1], pod.agents[2].pid) as spectator:
        overview = spectator.until(lambda overview: seen(overview) == {0, 1, 2}, "every rank")
        assert [host["name"] for host in overview["hosts"]] == ["host0", "host1"]
        for rank in range(3):
            assert spectator.until(lines_of, "a stack", rank).get("rank", 0) == rank
