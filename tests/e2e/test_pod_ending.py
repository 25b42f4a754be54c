"""How a pod ends: a crash is told once and in time, and a good end is no loss."""

import time
import traceback

import pytest
from harness import verdict_of, wait_until
from harness_hosts import Hosts
from harness_pod import LOOSE, TRAINING, Pod, gist
from harness_programs import started


@pytest.fixture
def hosts(sandbox):
    return Hosts(sandbox, 3)


def in_the_last_seconds(sandbox, hosts, program, attempt):
    """Try `attempt` on up to 4 pods: a starved machine can miss the 2 s that an agent stays for."""
    for _ in range(3):
        pod = Pod(sandbox, hosts, program)
        try:
            return attempt(pod)
        except AssertionError:
            traceback.print_exc()
        for host, agent in zip(hosts, pod.agents):
            start = started(agent)
            host.shell(f"kill -CONT {start['watcher']} && kill -KILL {start['pid']} || true")
        for agent in pod.agents:
            agent.wait()
        for pattern in "crash?", "finish?", "hang?-*":
            for order in sandbox.folder.glob(pattern):
                order.unlink()
    return attempt(Pod(sandbox, hosts, program))


@pytest.mark.parametrize("on_hub", [True, False], ids=["hub", "member"])
def test_a_crash_is_named_once_and_its_echoes_are_not(sandbox, hosts, on_hub):
    def attempt(pod):
        culprit = pod.ready() if on_hub else (pod.ready() + 2) % 3
        pod.tell(f"crash{culprit}")
        assert [agent.wait() for agent in pod.agents] == [1, 1, 1]
        crash = ("failed", "rank-crashed", [culprit], [f"host{culprit}"])
        for rank, agent in enumerate(pod.agents):
            assert pod.alarms(rank) == [crash]
            kept = hosts[rank].unstall("why", "--json", "--from", agent.run_dir)
            assert gist(verdict_of(kept)) == crash
        assert pod.printed("FAILED") == 1

    in_the_last_seconds(sandbox, hosts, TRAINING, attempt)


@pytest.mark.parametrize("frozen", [False, True], ids=["all-answer", "one-is-frozen"])
def test_a_crash_is_told_before_an_engine_can_kill_the_others(sandbox, hosts, frozen):
    def attempt(pod):
        hub = pod.ready()
        culprit, other = (hub + 1) % 3, (hub + 2) % 3
        if frozen:
            pod.kill_watcher(other, "STOP")
        pod.tell(f"crash{culprit}")
        status = pod.agents[culprit].wait()
        told = [agent.output().count("FAILED") for agent in pod.agents]
        assert (status, sum(told), told[hub]) == (1, 1, 1)
        assert pod.alarms(culprit) == [("failed", "rank-crashed", [culprit], [f"host{culprit}"])]

    in_the_last_seconds(sandbox, hosts, LOOSE, attempt)


def test_an_agent_that_ends_as_the_hub_leaves_is_not_taken_for_lost(sandbox, hosts):
    def attempt(pod):
        hub = pod.ready()
        heir, last = (rank for rank in range(3) if rank != hub)
        # Neither hears of the hub's end before the heir's own job is over.
        pod.kill_watcher(heir, "STOP")
        pod.kill_watcher(last, "STOP")
        pod.tell(f"finish{heir}")
        pod.finish(hub)
        pod.kill_watcher(heir, "CONT")
        time.sleep(0.6)  # Longer than a farewell is waited for.
        pod.kill_watcher(last, "CONT")
        pod.finish(heir)
        pod.hub(hub, heir)
        step = wait_until(lambda: pod.why(last)["step"], "a step")
        wait_until(lambda: (pod.why(last)["step"] or 0) > step + 100, "the new hub to give up")
        assert pod.why(last)["notes"] == []

    in_the_last_seconds(sandbox, hosts, LOOSE, attempt)


def test_the_next_attempt_does_not_inherit_a_failure(sandbox, hosts):
    slow_to_end = "    atexit.register(time.sleep, 600)\n"
    program = f'import atexit, os, time\nif os.environ["RANK"] == "2":\n{slow_to_end}{TRAINING}'
    first = Pod(sandbox, hosts, program)
    first.ready()
    first.tell("crash1")
    first.agents[2].wait_for_state("failed")
    assert first.agents[0].wait() == first.agents[1].wait() == 1
    (sandbox.folder / "crash1").unlink()
    second = Pod(sandbox, hosts, program)
    second.ready()
    assert [second.alarms(rank) for rank in range(3)] == [[], [], []]


def test_ctrl_c_on_every_host_is_no_fault(sandbox, hosts):
    pod = Pod(sandbox, hosts, LOOSE)
    hub = pod.ready()
    for rank in hub, (hub + 1) % 3, (hub + 2) % 3:
        hosts[rank].shell(f"kill -INT {pod.agents[rank].pid}")
    for agent in pod.agents:
        assert agent.wait() != 0
    assert pod.printed("killed on") == pod.printed("cut off") == 0
