"""`run` on several hosts: one verdict wherever it is read, and whoever is the hub."""

import json

import pytest
from harness import verdict_of, wait_until
from harness_hosts import Hosts
from harness_pod import (
    LOOSE,
    TOKEN,
    Pod,
    assert_one_verdict,
    gist,
    lock_wait,
    recording_lines,
)
from harness_programs import assert_fits_a_terminal, assert_lock_wait, events
from paths import BUILD


@pytest.fixture
def hosts(sandbox):
    return Hosts(sandbox, 3)


def test_one_verdict_is_printed_once_and_read_anywhere(sandbox, hosts):
    pod = Pod(sandbox, hosts)
    hub = pod.ready()
    pod.hang(2)
    assert_one_verdict(pod, 2, "host2")
    assert "STUCK" in pod.agents[hub].output()
    assert_fits_a_terminal(pod.agents[hub].output())

    for rank, (host, agent) in enumerate(zip(hosts, pod.agents)):
        kept = verdict_of(host.unstall("why", "--json", "--from", agent.run_dir))
        saved = sandbox.folder / f"saved{rank}"
        pod.why(rank, "--save", saved)
        replayed = verdict_of(host.unstall("why", "--json", "--from", saved))
        assert gist(kept) == gist(replayed) == lock_wait(2, "host2")
        for recording in saved, agent.run_dir / agent.verdicts()[-1]["recording"]:
            version, kinds = recording_lines(recording)
            assert version == 2
            assert kinds & {"round", "verdict"} == {"round" if rank == hub else "verdict"}
        stacks = json.loads(host.unstall("stacks", "--json", agent.pid).stdout)["stacks"]
        assert [rank] in [stack["ranks"] for stack in stacks]
    for path in sandbox.folder.glob("run*/*"):
        assert TOKEN.encode() not in path.read_bytes()


def test_a_healthy_job_ends_without_a_word(sandbox, hosts):
    pod = Pod(sandbox, hosts)
    pod.ready()
    pod.tell("finish")
    for rank, agent in enumerate(pod.agents):
        assert agent.wait() == 0
        assert agent.output() == "training\n"
        assert pod.alarms(rank) == []
        assert hosts[rank].unstall("why", "--from", agent.run_dir).returncode == 0


def test_several_agents_on_a_host_are_one_pod(sandbox):
    hosts = Hosts(sandbox, 2)
    pod = Pod(sandbox, hosts, places=[hosts[0], hosts[0], hosts[1], hosts[1]])
    pod.ready()
    pod.hang(3)
    assert_one_verdict(pod, 3, "host1")


def test_two_jobs_on_the_same_hosts_do_not_mix(sandbox):
    hosts = Hosts(sandbox, 2)
    faulty, healthy = Pod(sandbox, hosts), Pod(sandbox, hosts, LOOSE, port=29600)
    faulty.ready(), healthy.ready()
    faulty.hang(1)
    assert_one_verdict(faulty, 1, "host1")
    assert [healthy.why(rank)["state"] for rank in range(2)] == ["healthy"] * 2
    assert healthy.alarms(0) == healthy.alarms(1) == []


def test_a_new_hub_does_not_repeat_the_verdict_or_take_it_back(sandbox, hosts):
    pod = Pod(sandbox, hosts)
    hub = pod.ready()
    culprit = (hub + 1) % 3
    pod.hang(culprit)
    assert_one_verdict(pod, culprit, f"host{culprit}")

    # The keeper replaces a watcher that is killed, unless it is stopped itself.
    hosts[hub].shell(f"kill -STOP {pod.agents[hub].pid}")
    pod.kill_watcher(hub)
    heir = pod.hub(hub)
    saved = sandbox.folder / "saved"

    def judged_anew():
        assert gist(pod.why(heir, "--save", saved)) == lock_wait(culprit, f"host{culprit}")
        return "round" in recording_lines(saved)[1]

    wait_until(judged_anew, "a round of the new hub's")
    assert (pod.printed("STUCK"), pod.printed("moving again")) == (1, 0)
    assert pod.alarms(heir) == [lock_wait(culprit, f"host{culprit}")]


def test_a_hub_that_was_cut_off_rejoins_and_the_alarm_ends_everywhere(sandbox, hosts):
    pod = Pod(sandbox, hosts)
    hub = pod.ready()
    hosts.cut_off(hosts[hub])
    lost = ("stuck", "connection-lost", [hub], [f"host{hub}"])
    for agent in pod.agents:
        assert gist(agent.wait_for_state("stuck")) == lost
    hosts.heal()
    pod.hub()
    for agent in pod.agents:
        wait_until(lambda agent=agent: agent.verdicts()[-1]["state"] == "healthy", "the all-clear")
    wait_until(lambda: pod.printed("moving again"), "the all-clear to be printed")


@pytest.mark.parametrize("signal", ["KILL", "SEGV"])
def test_a_restarted_watcher_takes_its_seat_again(sandbox, hosts, signal):
    pod = Pod(sandbox, hosts)
    hub = pod.ready()
    before = len(events(pod.agents[hub].run_dir, "pod"))
    pod.kill_watcher(hub, signal)
    wait_until(lambda: len(events(pod.agents[hub].run_dir, "pod")) > before, "it to join again")
    pod.ready()
    pod.hang(hub)
    assert_one_verdict(pod, hub, f"host{hub}")
    wait_until(lambda: not pod.why(hub)["notes"], "no agent to be missed")


def test_the_pod_outlives_the_hubs_part_of_the_job(sandbox, hosts):
    pod = Pod(sandbox, hosts, LOOSE)
    hub = pod.ready()
    last, other = (hub + 1) % 3, (hub + 2) % 3
    pod.finish(hub)
    pod.hub(hub)
    pod.finish(other)
    pod.hub(hub, other)
    pod.hang(last)
    assert_lock_wait(sandbox, pod.agents[last].wait_for_state("stuck"), [last])
    assert pod.alarms(last) == [lock_wait(last, f"host{last}")]
    assert pod.why(last)["notes"] == [], "the others have ended, and are not lost"
    wait_until(lambda: pod.printed("STUCK") == 1, "the verdict to be printed")


@pytest.mark.parametrize("rule", ["drop", "reject"])
def test_a_firewall_on_the_agents_port_is_no_sign_that_a_host_never_started(sandbox, rule):
    hosts = Hosts(sandbox, 2)
    for host in hosts:
        host.shell(
            "nft 'add table inet wall;"
            " add chain inet wall in { type filter hook input priority 0; };"
            f" add rule inet wall in iifname eth0 tcp dport 29411-29418 {rule}'"
        )
    pod = Pod(sandbox, hosts)
    for rank in range(2):
        wait_until(lambda rank=rank: pod.role(rank).get("role") == "hub", "each to lead")
    wait_until(lambda: (pod.why(0)["step"] or 0) > 100, "the job to go on for a while")
    assert pod.why(0)["notes"] == ["nothing has been heard from host1"]
    pod.tell("finish")
    for rank, agent in enumerate(pod.agents):
        assert (agent.wait(), agent.output(), pod.alarms(rank)) == (0, "training\n", [])


class SkewedPod(Pod):
    """Each host has been up for a different number of days."""

    def start(self, host, rank, command, *options):
        skew = str(rank * 400_000)
        clock = ["unshare", "--time", "--fork", "--monotonic", skew, "--boottime", skew]
        inside = host.inside
        host.inside = lambda words, *rest: inside([words[0], *clock, *words[1:]], *rest)
        try:
            return host.watch(command, *options)
        finally:
            del host.inside


def test_clocks_need_not_agree(sandbox, hosts):
    if sandbox.run(["unshare", "--time", "true"]).returncode:
        pytest.skip("no time namespaces")
    pod = SkewedPod(sandbox, hosts)
    pod.ready()
    pod.hang(1)
    assert_one_verdict(pod, 1, "host1")
    for rank in range(3):
        assert 0 < pod.why(rank)["stalled"] < 3600


def test_a_hub_gives_one_short_verdict_on_many_simulated_hosts(sandbox):
    answer = sandbox.run([BUILD / "tests/job_crowd", 48, 1])
    measured = json.loads(answer.stdout)
    assert (measured["false_alarms"], measured["blamed"]) == (0, 48 * 8 - 1)
    assert answer.stderr.count("STUCK") == 1
    assert answer.stderr.count("\n") <= 24
