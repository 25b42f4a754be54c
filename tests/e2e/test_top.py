"""`top` in tmux: on real jobs, and on a made-up one for sizes that no test could afford."""

import re
import signal

import pytest
from harness import run_unstall, wait_until
from harness_hosts import Hosts
from harness_launch import Pod as SshPod
from harness_pod import TRAINING, Pod
from harness_programs import (
    HANG,
    HEALTHY,
    assert_fits_a_terminal,
    assert_no_controls,
    blamed_line,
    start_deadlock,
    started,
    write,
)
from harness_tmux import Tmux
from paths import BUILD, ROOT, UNSTALL
from test_spectator import HANGS_ONCE

MADE_UP = BUILD / "tests/top_made_up"
COLOUR = r"\x1b\[(\d+;)*[34][0-8][;m]"


def made_up(sandbox, ranks, before="", **size):
    tmux = Tmux(sandbox, **size)
    tmux.type(MADE_UP, ranks, before=before)
    tmux.shows("q quit  Enter stack")
    tmux.shows("STUCK")
    return tmux


@pytest.mark.parametrize("watched", [True, False], ids=["watched", "unwatched"])
def test_a_hung_job(sandbox, watched):
    start_deadlock(sandbox, watched)
    line = blamed_line(sandbox)
    tmux = Tmux(sandbox)
    tmux.type(UNSTALL, "top")
    screen = tmux.shows(r"\ASTUCK(.*\n)+.*q quit")
    assert re.search(rf"rank 1  train\.py:{line}  with lock:", screen)
    assert re.search(r" 0 wait: peers +>1 waiting +! +2 wait: peers", screen)
    assert "p waiting for peers: 2" in screen

    tmux.press("Enter")
    screen = tmux.shows(rf"^> train\.py:{line} report  with lock:")
    assert re.search(r"^! rank 1 \(main thread\) waits for the lock", screen, re.MULTILINE)
    tmux.press("Left")
    tmux.shows(r"^rank 0 on localhost: waiting for peers\b(.*\n)+ +held up by rank 1")
    tmux.press("v")
    tmux.shows("unstall explain lock-wait")
    tmux.press("Escape")
    tmux.shows(">0 wait: peers")
    tmux.press("q")
    assert "unstall explain lock-wait" in tmux.shows("status=0")


def test_a_healthy_job_to_its_end(sandbox):
    job = sandbox.watch(write(sandbox, HEALTHY))
    job.wait_for_output("step 20")
    tmux = Tmux(sandbox)
    tmux.type(UNSTALL, "top", job.pid)
    screen = tmux.shows(
        r"\Ahealthy(.*\n)+Step +\d+, [\d.]+ s a step\nTime .*% waiting +toy\.py:\d+  time\.sleep"
    )
    step = re.search(r"Step +(\d+),", screen)[1]
    tmux.shows(rf"Step +(?!{step},)\d+,")
    tmux.press("Enter")
    tmux.shows(r"^> train\.py:\d+ <module>")
    (sandbox.folder / "finish").touch()
    assert job.wait() == 0
    tmux.shows(r"\Aended(.*\n)+the program on localhost: finished")
    tmux.press("q")
    assert "unstall:" not in tmux.shows("status=0")
    assert {verdict["state"] for verdict in job.verdicts()} == {"healthy"}


def test_a_stand_in_gpu(sandbox):
    tmux = Tmux(sandbox)  # The stand-in's /dev has no terminals.
    sandbox.shell("stand-in-host nvidia 1 nvml")
    on_gpu = "import gpu\ndevice = gpu.Gpu()\ndevice.show(busy=87, gib=30)\n"
    job = sandbox.watch(write(sandbox, on_gpu, HEALTHY))
    job.wait_for_output("step 20")
    tmux.type(UNSTALL, "top")
    tmux.shows(r"device 0 is 87% busy(.*\n)+Devices +1 x .*, 87% busy, 30 GiB of ")


def test_it_follows_a_restart(sandbox):
    job = sandbox.watch(write(sandbox, HANGS_ONCE), "--restart", "1")
    started(job)
    tmux = Tmux(sandbox)
    tmux.type(UNSTALL, "top")
    tmux.shows(r"^Step +\d+")
    (sandbox.folder / "hang").touch()
    tmux.shows(r"\Ahealthy(.*\n)+Job +attempt 2  python train\.py")


def test_any_host_shows_the_whole_pod(sandbox):
    hosts = Hosts(sandbox, 3)
    pod = Pod(sandbox, hosts)
    member = (pod.ready() + 1) % 3
    culprit = (member + 1) % 3
    tmux = Tmux(hosts[member])
    tmux.type(UNSTALL, "top", pod.agents[member].pid)
    tmux.shows(r"\Ahealthy(.*\n)+Job +3 ranks on 3 hosts")
    pod.hang(culprit)
    tmux.shows(f"^rank {culprit} on host{culprit}: waiting, at fault")
    tmux.press("Enter")
    tmux.shows(rf"^> train\.py:{blamed_line(sandbox)} ")


def test_a_pod_without_agents_through_ssh(sandbox):
    pod = SshPod(sandbox)
    command = write(sandbox, TRAINING)
    jobs = [
        host.start(["env", f"RANK={rank}", "WORLD_SIZE=2", "MASTER_PORT=29500", *command])
        for rank, host in enumerate(pod)
    ]
    jobs[0].wait_for_output("training")
    tmux = Tmux(pod.laptop)
    tmux.type(UNSTALL, "top", "--hosts", "host0,host1")
    tmux.shows(r"\Ahealthy(.*\n)+Step +\d+(.*\n)+Job +2 ranks on 2 hosts  python train\.py")
    tmux.press("1", "Enter")
    tmux.shows(r"^rank 1 on host1(.*\n)+> train\.py:\d+")
    (sandbox.folder / "hang1-29500").touch()
    tmux.shows(rf"\ASTUCK(.*\n)+> train\.py:{blamed_line(sandbox)} ")
    tmux.press("Left")
    tmux.shows(r"^rank 0 on host0(.*\n)+ +held up by rank 1")
    tmux.press("C-c")
    tmux.shows(r"^\$$")
    assert tmux.modes()[0] == ["0", "1", "0", "0"]
    for host in pod:
        wait_until(
            lambda h=host: h.run(["pgrep", "-f", "internal-scou[t]"]).returncode, "the scout"
        )


def test_into_a_pipe_it_prints_one_screen(sandbox):
    start_deadlock(sandbox, watched=False)
    answer = sandbox.unstall("top")
    assert (answer.returncode, answer.stderr) == (0, "")
    assert re.match(r"STUCK(.*\n)+ 0 wait: peers +1 waiting +!", answer.stdout)
    assert_no_controls(answer.stdout)
    assert_fits_a_terminal(answer.stdout)


@pytest.mark.parametrize("how", ["TERM=dumb", "UNSTALL_ONCE=1", "</dev/null"])
def test_so_it_does_where_it_cannot_or_may_not_take_the_terminal(sandbox, how):
    start_deadlock(sandbox, watched=True)
    tmux = Tmux(sandbox)
    tmux.type(UNSTALL, "top", before=how)
    assert tmux.shows("status=0").startswith("STUCK")


def test_a_run_directory(sandbox):
    job = start_deadlock(sandbox, watched=True)
    tmux = Tmux(sandbox)
    tmux.type(UNSTALL, "top", "--from", job.run_dir)
    tmux.shows(">1 waiting")
    tmux.press("Enter")
    tmux.shows(rf"^> train\.py:{blamed_line(sandbox)} report")


def test_every_recording_fits_a_screen():
    recordings = sorted((ROOT / "tests/recordings").rglob("*.unstall"))
    assert recordings
    for recording in recordings:
        answer = run_unstall("top", "--from", recording)
        assert (answer.returncode, answer.stderr) == (0, ""), recording
        assert len(answer.stdout.splitlines()) < 24, recording
        assert_fits_a_terminal(answer.stdout)
        assert_no_controls(answer.stdout)


def test_no_job_or_several(sandbox):
    answer = sandbox.unstall("top")
    assert (answer.returncode, "found no job" in answer.stderr) == (2, True)
    for name in "a.py", "b.py":
        sandbox.watch(write(sandbox, HANG, name=name)).wait_for_output("hanging")
    answer = sandbox.unstall("top")
    assert (answer.returncode, "top follows one job, and there are 2" in answer.stderr) == (2, True)


def test_a_jobs_text_stays_text(sandbox):
    command = write(sandbox, HANG)
    sandbox.watch([*command, "\x1b]2;taken\x07\x1b[2J%s%n"]).wait_for_state("stuck")
    tmux = Tmux(sandbox)
    tmux.type(UNSTALL, "top")
    tmux.shows(r"\ASTUCK(.*\n)+Job .*taken.*\[2J%s%n")
    assert "taken" not in tmux.tell("display-message", "-p", "#{pane_title}")


def test_4096_ranks_fit_and_the_odd_ones_stand_out(sandbox):
    tmux = made_up(sandbox, 4096)
    screen = tmux.shows("^rank 1365 on node170: waiting for input, at fault, step 480, device 5")
    cells = "".join(re.findall(r"^ *\d+ ([p!s]+)$", screen, re.MULTILINE))
    each = int(re.search(r"\((\d+) ranks a cell\)", screen)[1])
    assert len(cells) * each == 4096
    assert (cells.index("!"), cells.index("s")) == (1365 // each, 2730 // each)
    assert "4096 x H100, 100% busy, up to 61 GiB of 80 GiB" in screen
    assert "device 5 on node170 is only 0% busy" in screen
    assert re.search(r"#{9} +75% computing\n +i{3} +25% waiting for input +train\.py:18", screen)
    tmux.press("n")
    tmux.shows("^rank 2730 on node341: saving")
    tmux.press("Right")
    tmux.shows(f"^rank {(2730 // each + 1) * each} on")
    tmux.press("4", "0", "9", "5", "Enter")
    tmux.shows(r"train\.py:1 of_rank_4095(.*\n)+\(more\)")
    tmux.press("End")
    tmux.shows(r"train\.py:100 of_rank_4095\nq quit")


def test_it_follows_resizes(sandbox):
    tmux = made_up(sandbox, 64, before="LINES=24 COLUMNS=80")
    tmux.shows(r">21! +22p")
    tmux.resize(200, 50)
    tmux.shows(r">21 wait: input ! +22 wait: peers(.*\n){30,}q quit")
    tmux.resize(40, 10)
    tmux.shows(r"\ASTUCK(.*\n)+ *\d+ p+!p*(.*\n)+q quit")
    tmux.resize(2, 2)
    tmux.shows(r"\A\.\.\n")
    tmux.resize(80, 24)
    tmux.shows(r"\ASTUCK(.*\n)+.* 20p +>21!(.*\n)+q quit")


def test_colours(sandbox):
    screen = made_up(sandbox, 8).screen(colours=True)
    for background, tile in (44, "0 wait: peers"), (41, "2 wait: input"), (46, "5 saving"):
        assert re.search(rf"\x1b\[{background}m.{tile}", screen)


def test_no_color(sandbox):
    screen = made_up(sandbox, 8, before="NO_COLOR=1").screen(colours=True)
    assert not re.search(COLOUR, screen)
    assert ">2 wait: input !" in screen


@pytest.mark.parametrize(
    ("before", "shown"),
    [("", "数据"), ("LANG=xx_XX.UTF-8", "数据"), ("LANG=C", r"\?\?"), ("TERM=new-in-town", "数据")],
)
def test_locales_and_terminals(sandbox, before, shown):
    made_up(sandbox, 8, before=before).shows(f"loader:  # {shown}$")


def test_a_pause_holds_the_screen_and_keys_outrun_a_mute_source(sandbox):
    tmux = made_up(sandbox, 8)
    tmux.press("p")
    heading = tmux.shows("PAUSED").splitlines()[0]
    (sandbox.folder / "mute").touch()
    tmux.press("Right")
    assert tmux.shows(">3 ").splitlines()[0] == heading
    tmux.press("p")
    tmux.shows("No news for")
    tmux.press("Right")
    tmux.shows(">4 ")
    (sandbox.folder / "mute").unlink()
    tmux.shows("^q quit")


@pytest.mark.parametrize("how", ["q", "C-c", "C-\\", "SIGTERM", "SIGHUP", "SIGUSR1", "crash"])
def test_every_exit_restores_the_terminal(sandbox, how):
    tmux = Tmux(sandbox)
    # bash would mend the modes itself after a signal, so a plain `sh` is in between.
    script = f"trap : INT QUIT; echo ready; read go; {MADE_UP} 8; echo ended=$?; read go"
    tmux.type("sh", "-c", script)
    tmux.shows("^ready")
    before = tmux.modes()
    tmux.press("Enter")
    tmux.shows("STUCK")
    assert all(now != then for now, then in zip(tmux.modes(), before, strict=True))
    number = {"C-c": "SIGINT", "C-\\": "SIGQUIT", "crash": "SIGSEGV"}.get(how, how)
    if how == "crash":
        (sandbox.folder / "crash").touch()
    elif how.startswith("SIG"):
        sandbox.shell(f"kill -s {how} $(pgrep -x top_made_up)")
    else:
        tmux.press(how)
    tmux.shows(f"ended={0 if how == 'q' else 128 + signal.Signals[number]}$")
    assert tmux.modes() == before


def test_suspending_and_a_terminal_that_goes_away(sandbox):
    tmux = made_up(sandbox, 8, before="trap '' HUP;")
    tmux.press("C-z")
    tmux.shows("Stopped")
    assert tmux.modes()[0][:2] == ["0", "1"]
    tmux.press("fg", "Enter")
    tmux.shows(r"\ASTUCK")
    tmux.press("Right")
    tmux.shows(">3 ")
    tmux.tell("kill-server")
    wait_until(lambda: sandbox.run(["pgrep", "-x", "top_made_up"]).returncode, "top to leave")
