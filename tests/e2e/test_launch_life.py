"""A launched job outlives its connections, and ends everywhere when it is told to."""

import signal
import subprocess

import pytest
from harness import wait_until
from harness_launch import UNTIL_GO, Pod, lines_by_host, sh
from paths import UNSTALL

UP = "echo up $(hostname)"
PATIENT = ["--kill-after", "1h"]

# Processes that a signal to the launcher's group would miss, or that would stay after it.
STUBBORN = f"""
(setsid env -i UNSTALL_JOB=x sleep 1000 &)
setsid sh -c 'trap "" INT TERM; touch deaf-$(hostname); exec sleep 1001' &
setsid sh -c 'trap "touch woke-$(hostname); exit" TERM; kill -STOP $$; sleep 1002' &
until [ -e deaf-$(hostname) ] && grep -q stopped /proc/$!/status; do sleep 0.1; done
trap 'echo saving; exit 130' INT
{UP}
while :; do sleep 0.1; done
"""

KILL_CONNECTIONS = """
for pid in $(cat /proc/{pid}/task/{pid}/children); do kill -KILL $pid; done
"""


def sleepers(pod):
    return sorted(line.split()[1] for line in pod.job_processes() if line.startswith("sleep "))


def test_ctrl_c_ends_all_of_the_job_and_nothing_else(sandbox):
    pod = Pod(sandbox)
    bystander = pod[1].start(["sleep", "1001"])
    launch = pod.begin(*PATIENT, *sh(STUBBORN))
    pod.signal(launch, "INT")
    pod.wait_for_files("woke-{}")
    wait_until(lambda: sleepers(pod) == ["1001"] * 2, "all but the deaf to end")
    assert not launch.ended()

    pod.signal(launch, "INT")
    assert launch.wait() == -signal.SIGINT
    assert lines_by_host(launch.output())["host1"][:2] == ["up host1", "saving"]
    assert "has ended on every host" in launch.output()
    assert pod.job_processes() == []
    assert not bystander.ended()


def test_a_job_that_ignores_signals_is_killed_after_the_grace(sandbox):
    pod = Pod(sandbox)
    launch = pod.begin("--kill-after", "1", *sh(f"trap '' INT TERM; {UP}; sleep 1000"))
    pod.signal(launch, "TERM")
    assert launch.wait() == -signal.SIGTERM
    assert pod.job_processes() == []


@pytest.mark.parametrize("death", ["HUP", "KILL"])
def test_the_job_outlives_launch(sandbox, death):
    pod = Pod(sandbox)
    flood = "yes | head -c 3000000; touch done-$(hostname)"
    launch = pod.begin(*sh(f"{UP}; {UNTIL_GO}; {flood}; echo last; exit $((NODE_RANK * 4))"))
    pod.signal(launch, death)
    assert launch.wait() == -signal.Signals[f"SIG{death}"]
    assert ("`unstall attach " in launch.output()) == (death == "HUP")
    pod.go()
    pod.wait_for_files("done-{}")

    answer = pod.laptop.unstall("attach")
    assert answer.returncode == 4
    assert [lines[-1] for lines in lines_by_host(answer.stdout).values()] == ["last"] * 2
    assert "of output is not shown" in answer.stderr


def test_a_closed_stdout_leaves_the_job_running(sandbox):
    pod = Pod(sandbox, 1)
    line = pod.line(*sh("until [ -e go ]; do echo line; sleep 0.1; done; touch done-host0"))
    answer = pod.laptop.run(["sh", "-c", '"$@" | head -1', "sh", *line])
    assert answer.stdout == "[host0] line\n"
    assert "goes on: `unstall attach" in answer.stderr
    pod.go()
    pod.wait_for_files("done-{}")


def test_a_stalled_reader_holds_up_neither_the_job_nor_ctrl_c(sandbox):
    pod = Pod(sandbox, 1)
    line = pod.line(*sh("yes $(seq 50) | head -c 90000000; touch done-host0; sleep 1000"))
    pid_file = pod.folder / "pid"
    with subprocess.Popen(
        pod.laptop.inside(line, pid_file), stdout=subprocess.PIPE, env=pod.laptop.environment
    ) as launch:
        try:
            pod.wait_for_files("done-{}")
            (spool,) = pod.folder.rglob("output")
            assert spool.stat().st_size < 65 << 20
            pod.laptop.shell(f"kill -INT {pid_file.read_text()}")
            wait_until(lambda: launch.poll() is not None, "launch to end")
        finally:
            launch.kill()
    assert pod.job_processes() == []


def test_a_lost_connection_is_made_again_and_loses_no_line(sandbox):
    pod = Pod(sandbox)
    launch = pod.begin(*sh(f"{UP}; {UNTIL_GO}; seq 3; touch done-$(hostname)"))
    for host in pod:
        host.stop_sshd()
    pod.laptop.shell(KILL_CONNECTIONS.format(pid=launch.pid))
    launch.wait_for_output("`unstall attach ")
    pod.go()
    pod.wait_for_files("done-{}")
    for host in pod:
        host.start_sshd()
    assert launch.wait() == 0
    for name, lines in lines_by_host(launch.output()).items():
        assert lines == [f"up {name}", "1", "2", "3"]


def test_launch_gives_up_on_the_connection_and_not_on_the_job(sandbox):
    pod = Pod(sandbox, 1)
    launch = pod.begin("--reconnect", "1", *sh(f"{UP}; {UNTIL_GO}; touch done-host0"))
    pod[0].stop_sshd()
    pod.laptop.shell(KILL_CONNECTIONS.format(pid=launch.pid))
    assert launch.wait() == 125
    assert "host0: the job may still be running there" in launch.output()
    pod.go()
    pod.wait_for_files("done-{}")


def test_detach_attach_and_stop(sandbox):
    pod = Pod(sandbox, own_home=True)
    job = pod.detach(*sh(f"{UP}; sleep 1000"))
    attach = pod.laptop.start([UNSTALL, "attach"])
    attach.wait_for_output("[host1] up host1")
    pod.signal(attach, "INT")
    assert attach.wait() == -signal.SIGINT
    assert f"job {job} goes on" in attach.output()

    elsewhere = pod[1].start([UNSTALL, "attach", "--hosts", "host1,host0"])
    elsewhere.wait_for_output("[host0] up host0")
    answer = pod.laptop.unstall("stop")
    assert answer.returncode == 0
    assert answer.stderr == f"unstall: job {job} has ended on every host\n"
    assert pod.job_processes() == []
    assert elsewhere.wait() == 128 + signal.SIGTERM
    assert elsewhere.output().startswith(f"unstall: job {job} runs `sh -c ")
    assert "was stopped" in elsewhere.output()
    again = pod.laptop.unstall("stop", job)
    assert (again.returncode, "had already ended" in again.stderr) == (0, True)

    unknown = pod.laptop.unstall("stop", "--hosts", pod.list, "abcd")
    assert (unknown.returncode, unknown.stderr) == (2, "unstall: these hosts have no job abcd\n")


def test_stop_does_not_guess_between_jobs(sandbox):
    pod = Pod(sandbox)
    first, second = pod.detach("sleep", "1001"), pod.detach("sleep", "1002")
    for hosts in ([], ["--hosts", pod.list]):
        answer = pod.laptop.unstall("stop", *hosts)
        assert answer.returncode == 2
        assert first in answer.stderr and second in answer.stderr
    assert pod[0].unstall("stop", "--hosts", pod.list, second).returncode == 0
    wait_until(lambda: sleepers(pod) == ["1001"] * 2, "the first job alone")
    assert f"job {first} has ended" in pod.laptop.unstall("stop").stderr
    assert pod.job_processes() == []


def test_stop_does_not_take_an_older_job_for_one_that_is_out_of_touch(sandbox):
    pod = Pod(sandbox)
    for host in pod:
        assert pod.launch("--detach", "sleep", "1000", hosts=host.name).returncode == 0
    pod[1].stop_sshd()
    answer = pod.laptop.unstall("stop")
    assert answer.returncode == 2
    assert "sleep 1000 (out of touch)" in answer.stderr
    wait_until(lambda: sleepers(pod) == ["1000"] * 2, "both jobs")


def test_attach_takes_the_latest_job_when_none_is_running(sandbox):
    pod = Pod(sandbox, 1)
    pod.detach("true")
    state = next(pod.folder.rglob("state.json"))
    wait_until(lambda: '"over"' in state.read_text(), "the first job to end")
    assert pod.launch("echo", "second").returncode == 0
    answer = pod.laptop.unstall("attach")
    assert answer.stdout == "[host0] second\n"
    assert "ran `echo second` on host0\n" in answer.stderr


def test_a_job_that_cannot_use_its_home_is_found_from_another_session(sandbox):
    pod = Pod(sandbox, 1)
    (pod.folder / ".local").touch()
    (pod[0].tmp / "session").mkdir()
    line = pod.line("--detach", "sleep", "1000")
    assert pod[0].run(["env", "TMPDIR=/tmp/session", *line]).returncode == 0
    assert pod.laptop.unstall("stop", "--hosts", "host0").returncode == 0
    assert pod.job_processes() == []


def test_launch_does_not_cut_short_the_time_that_stop_gave(sandbox):
    pod = Pod(sandbox)
    # A verdict shortens launch's patience with a failure to 6 s.
    save = "echo unstall: FAILED >&2; sleep 8; touch saved; exit"
    script = f"[ $NODE_RANK = 1 ] && trap '{save}' TERM; {UP}; while :; do sleep 0.1; done"
    launch = pod.begin("--kill-after", "0", *sh(script))
    assert pod.laptop.unstall("stop", *PATIENT).returncode == 0
    assert (pod.folder / "saved").exists()
    assert launch.wait() == 128 + signal.SIGTERM
    assert "ending the job" not in launch.output()


def test_stop_on_some_of_the_hosts_does_not_speak_for_all(sandbox):
    pod = Pod(sandbox)
    script = f"{UP}; [ $NODE_RANK = 1 ] && exec sleep 1000; {UNTIL_GO}; exit 1"
    launch = pod.begin("--keep-going", *sh(script))
    answer = pod.laptop.unstall("stop", "--hosts", "host1")
    assert answer.returncode == 2
    assert "has ended on 1 of its 2 hosts" in answer.stderr
    pod.go()
    assert launch.wait() == 128 + signal.SIGTERM
    assert "the job was stopped on host1" in launch.output()


def test_stop_names_the_host_that_it_cannot_reach(sandbox):
    pod = Pod(sandbox)
    pod.detach(*sh("touch ready-$(hostname); exec sleep 100$NODE_RANK"))
    pod.wait_for_files("ready-{}")
    pod[1].stop_sshd()
    answer = pod.laptop.unstall("stop")
    assert answer.returncode == 2
    assert "host1: the job may still be running there" in answer.stderr
    assert sleepers(pod) == ["1001"]
    answer = pod.laptop.unstall("stop", "--hosts=host[0-1]", "--ssh-option=ConnectTimeout=9")
    assert " --hosts 'host[0-1]' --ssh-option ConnectTimeout=9` ends it" in answer.stderr
    pod[1].start_sshd()
    assert pod.laptop.unstall("stop").returncode == 0
    assert pod.job_processes() == []


def test_stop_names_a_process_that_will_not_die(sandbox):
    """A process that waits for a FUSE server, which has taken its request, is beyond SIGKILL."""
    pod = Pod(sandbox, 1)
    server = pod[0].start(["python", "support/mute_fuse.py", "mount"])
    wait_until(lambda: server.ended() or "mounted" in server.output(), "the mount")
    if server.ended():
        pytest.skip(f"no FUSE: {server.output()}")
    pod.detach("stat", "mount/file")
    server.wait_for_output("holding")
    answer = pod.laptop.unstall("stop", "--kill-after", "0")
    assert answer.returncode == 1
    assert "host0: cannot be killed: stat (pid " in answer.stderr
    pod[0].shell(f"kill {server.pid}")
    wait_until(lambda: pod.laptop.unstall("stop").returncode == 0, "stop to succeed")


def test_a_job_whose_supervisor_was_killed_goes_on_and_can_be_stopped(sandbox):
    pod = Pod(sandbox, 1)
    bystander = pod[0].start(["sleep", "1000"])
    flood = "seq 1000000 && touch done-host0"
    launch = pod.begin(*sh(f"(setsid sleep 1000 &); {UP}; {UNTIL_GO}; {flood}; sleep 1000"))
    pod[0].shell("kill -KILL $(grep -lx unstall-launch /proc/[0-9]*/comm | cut -d/ -f3)")
    launch.wait_for_output("supervisor is gone")
    pod.go()
    pod.wait_for_files("done-{}")
    assert pod.laptop.unstall("stop").returncode == 0
    assert pod.job_processes() == []
    assert launch.wait() == 125
    assert not bystander.ended()


# host1 fails first, and the `unstall run` of host1 is the last to end.
LATE_TO_TELL = """
keeper=$(cut -d' ' -f4 /proc/$PPID/stat)
case $NODE_RANK in
0) until [ -e failing ]; do sleep 0.1; done; sleep 1; touch failing-too; exit 5;;
1) (exec 100>&-; until [ -e failing-too ]; do sleep 0.1; done; sleep 0.5; kill -CONT $keeper) &
   kill -STOP $keeper; touch failing; exit 3;;
esac
"""


def test_the_status_is_the_first_failures(sandbox):
    pod = Pod(sandbox, 3)
    answer = pod.launch("--keep-going", "bash", "-c", LATE_TO_TELL)
    assert answer.returncode == 3
    assert "host1 failed with status 3" in answer.stderr
    assert pod.laptop.unstall("attach").returncode == 3


def test_one_hosts_failure_ends_the_others(sandbox):
    pod = Pod(sandbox)
    answer = pod.launch(*sh("[ $NODE_RANK = 1 ] && kill -SEGV $$; sleep 1000"))
    assert answer.returncode == 128 + signal.SIGSEGV
    assert "host1 failed with status 139 (SIGSEGV); ending the job on the other" in answer.stderr
    assert pod.job_processes() == []


def test_what_a_successful_job_leaves_is_named_and_left(sandbox):
    pod = Pod(sandbox, 1)
    answer = pod.launch(*sh("setsid sleep 1000 &"))
    assert answer.returncode == 0
    assert "host0: left running: " in answer.stderr
    wait_until(lambda: sleepers(pod) == ["1000"], "the daemon")
    assert pod.laptop.unstall("stop").returncode == 0
    assert pod.job_processes() == []
