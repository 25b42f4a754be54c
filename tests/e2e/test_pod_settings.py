"""Agents that cannot or need not form a pod: no secret, a wrong one, one host, a bad option."""

import pytest
from harness import verdict_of, wait_until
from harness_hosts import Hosts
from harness_pod import LOOSE, TOKEN, Pod, recording_lines
from harness_programs import assert_lock_wait, events, started
from paths import UNSTALL


@pytest.fixture
def hosts(sandbox):
    return Hosts(sandbox, 3)


def listeners(host):
    return [line for line in host.run(["ss", "-Hltup"]).stdout.splitlines() if "unstall" in line]


def test_without_a_secret_each_watches_its_own_host_and_says_so(sandbox):
    hosts = Hosts(sandbox, 2)
    places = [hosts[0], hosts[1], hosts[1]]
    pod = Pod(
        sandbox, hosts, LOOSE, places, each=lambda _: {"UNSTALL_TOKEN": "", "HOME": "/proc/none"}
    )
    for rank in range(3):
        wait_until(lambda rank=rank: pod.role(rank).get("role") == "alone", "it to give up")
        assert listeners(places[rank]) == []
    pod.agents[0].wait_for_output("UNSTALL_TOKEN")
    pod.agents[1].wait_for_output("UNSTALL_TOKEN")
    assert pod.agents[2].output() == ""

    pod.hang(2)
    assert_lock_wait(sandbox, pod.agents[2].wait_for_state("stuck"), [2])
    pod.agents[2].wait_for_output("UNSTALL_TOKEN")
    assert (
        recording_lines(pod.agents[2].run_dir / pod.agents[2].verdicts()[-1]["recording"])[0] == 1
    )
    assert pod.alarms(0) == pod.alarms(1) == []


def test_an_agent_with_a_wrong_secret_is_left_out_and_harms_nothing(sandbox, hosts):
    pod = Pod(sandbox, hosts, each=lambda rank: {"UNSTALL_TOKEN": TOKEN[::-1]} if rank == 2 else {})
    pod.hub(2)
    wait_until(lambda: pod.printed("secret"), "a word on the secret")
    assert pod.role(2).get("role") != "member"
    pod.agents[2].wait_for_output("training")
    pod.tell("finish")
    for rank, agent in enumerate(pod.agents):
        assert agent.wait() == 0
        assert pod.alarms(rank) == []


@pytest.mark.parametrize("options", [[], ["--no-pod"]], ids=["single", "no-pod"])
def test_a_job_that_is_no_pod_listens_on_nothing(sandbox, options):
    sandbox.environment["UNSTALL_TOKEN"] = TOKEN
    if options:
        sandbox.environment["UNSTALL_HOSTS"] = "localhost,127.0.0.2"
    job = sandbox.watch(["sh", "-c", 'echo "token=$UNSTALL_TOKEN."; exec sleep 600'], *options)
    job.wait_for_output("token=.")
    assert verdict_of(sandbox.unstall("why", "--json", started(job)["pid"]))["state"] == "healthy"
    assert listeners(sandbox) == events(job.run_dir, "pod") == []


@pytest.mark.parametrize(
    "settings, options, complaint",
    [
        ([], ["--port", "0"], "--port takes a number from 1 to 65535"),
        ([], ["--port", "http"], "--port takes a number from 1 to 65535"),
        (["UNSTALL_PORT=65536"], [], "UNSTALL_PORT takes a number"),
        ([], ["--hosts", "node[1-"], "--hosts: "),
        ([], ["--hosts", ""], "--hosts: "),
        (["UNSTALL_HOSTS=-oProxyCommand=x"], [], "UNSTALL_HOSTS: "),
        ([], ["--no-pod", "--hosts", "a,b"], "--no-pod leaves no use for --hosts"),
    ],
)
def test_a_bad_setting_is_refused_before_the_job_starts(sandbox, settings, options, complaint):
    answer = sandbox.run(["env", *settings, UNSTALL, "run", *options, "--", "echo", "started"])
    assert (answer.returncode, answer.stdout) == (125, "")
    assert answer.stderr.startswith(f"unstall: {complaint}")
