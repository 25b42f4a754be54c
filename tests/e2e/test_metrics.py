"""Prometheus metrics of real jobs, as promtool judges them."""

import json
import re
import shutil
import subprocess

import pytest
from harness import run_unstall, wait_until
from harness_hosts import Hosts
from harness_pod import Pod
from harness_programs import (
    DEADLOCK,
    HANG,
    HEALTHY,
    THREE_RANKS,
    assert_fits_a_terminal,
    blamed_line,
    events,
    write,
)
from paths import ROOT, UNSTALL

RULES = ROOT / "examples/alerts.yml"

# It holds more connections than there is room for, and keeps sending what is no request.
NUISANCE = """\
import contextlib
import os
import socket
import time

def connect():
    return socket.create_connection(("127.0.0.1", 9400))

idle = [connect() for _ in range(40)]
idle[-1].send(b"GET /met")
print("pestering")
while True:
    for junk in os.urandom(100_000), b"\\0\\r\\n\\r\\n", b"GET\\n\\n", b"":
        with contextlib.suppress(OSError), connect() as client:
            client.sendall(junk)
    time.sleep(0.05)
"""

# Opening the metrics' draft never returns, as on a file system that hangs.
HUNG_OPEN = """\
#define _GNU_SOURCE
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
int openat(int dir, const char *path, int flags, int mode) {
    while (strstr(path, ".prom."))
        pause();
    return syscall(SYS_openat, dir, path, flags, mode);
}
"""


def promtool(*arguments, text=None):
    if not shutil.which("promtool"):
        pytest.skip("promtool is missing: see scripts/install-packages")
    done = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def series(text):
    """{name with labels: value}, without the prefix and the label `run`."""
    lines = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    bare = [re.sub(r'^unstall_|run="[^"]*",?', "", name).replace("{}", "") for name, _ in lines]
    assert len(set(bare)) == len(bare)
    return dict(zip(bare, (float(value) for _, value in lines)))


def curl(place, *words):
    return place.run(["curl", "--silent", "--noproxy", "*", "--max-time", "60", *words]).stdout


def scraped(place, address="127.0.0.1"):
    return lambda: curl(place, "--fail", f"http://{address}:9400/metrics")


def filed(path):
    return lambda: path.read_text() if path.exists() else ""


def await_series(read, name, condition=lambda value: value == 1):
    def met():
        text = read()
        return name in series(text) and condition(series(text)[name]) and text

    return wait_until(met, name)


def assert_alerts(folder, texts, expected):
    """The example's rules, a minute after each text was scraped from an instance of its own."""
    samples = []
    for instance, text in enumerate(texts):
        for line in text.splitlines():
            if match := re.fullmatch(r"(\w+)(?:\{(.*)\})? (\S+)", line):
                name, labels, value = match.groups("")
                value = "0" if "timestamp" in name else value  # promtool's clock starts in 1970.
                labelled = f'{name}{{job="train",instance="{instance}",{labels}}}'
                samples.append({"series": labelled, "values": f"{value} {value}"})
    checks = [
        {"alertname": name, "eval_time": "1m", "exp_alerts": expected.get(name, [])}
        for name in re.findall(r"alert: (\w+)", RULES.read_text())
    ]
    test = {"interval": "1m", "input_series": samples, "alert_rule_test": checks}
    (folder / "test.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [test]}))
    promtool("test", "rules", folder / "test.yml")


def stuck_alert(description, **labels):
    labels = {"job": "train", "severity": "critical", "cause": "lock-wait", **labels}
    annotations = {
        "summary": "Training is stuck: lock-wait",
        "description": f"At fault: {description}. Run `unstall why` on any of its hosts.",
    }
    return {"TrainingStuck": [{"exp_labels": labels, "exp_annotations": annotations}]}


def test_the_example_rules_are_valid():
    promtool("check", "rules", RULES)


def test_a_hung_job_raises_the_alert_whatever_clients_do(sandbox):
    name = 'a"b\\c.py'
    hold = "if rank == 1:\n    while not os.path.exists('go'):\n        toy.compute()\ngroup ="
    write(sandbox, DEADLOCK.replace("group =", hold), name=name)
    path = sandbox.folder / "train.prom"
    job = sandbox.watch([*THREE_RANKS[:-1], name], "--metrics", "9400", "--metrics-file", path)
    await_series(scraped(sandbox), "watching")
    sandbox.start(write(sandbox, NUISANCE, name="nuisance.py")).wait_for_output("pestering")
    (sandbox.folder / "go").touch()
    job.wait_for_state("stuck")

    where = f"{name}:{blamed_line(sandbox, name)}"
    for read, labels in (scraped(sandbox), {}), (filed(path), {"run": "train"}):
        text = await_series(read, 'job_state{state="stuck"}')
        promtool("check", "metrics", text=text)
        values = series(text)
        assert values['ranks{occupation="peers"}'] == 2
        assert values['ranks{occupation="waiting"}'] == 1
        assert values["job_stalled_seconds"] > 0
        alert = stuck_alert(f"rank 1, at {where}", ranks="rank 1", where=where, **labels)
        assert_alerts(sandbox.folder, [text], alert)

    assert curl(sandbox, "-i", "http://127.0.0.1:9400/").startswith("HTTP/1.1 404")
    assert curl(sandbox, "-i", "-d", "x", "http://127.0.0.1:9400/metrics").startswith(
        "HTTP/1.1 405"
    )
    (listener,) = sandbox.run(["ss", "-Hltnp", "sport = 9400"]).stdout.splitlines()
    assert "127.0.0.1:9400" in listener
    assert re.findall(r'\("(.*?)"', listener) == ["unstall-watcher"]


def test_watch_exports_steps_and_leaves_its_last_word(sandbox):
    job = sandbox.start(write(sandbox, HEALTHY))
    job.wait_for_output("step 20")
    options = f"--metrics '[::1]:9400' --metrics-file a.prom {job.pid}"
    watch = sandbox.start(["sh", "-c", f"umask 077; exec {UNSTALL} watch {options}"])
    read, path = scraped(sandbox, "[::1]"), sandbox.folder / "a.prom"
    first = series(await_series(read, "job_step", lambda step: step > 20))["job_step"]
    await_series(read, "job_step", lambda step: step > first)
    await_series(read, "job_step_duration_seconds", lambda seconds: seconds > 0)
    text = await_series(read, 'step_time_ratio{occupation="computing"}', lambda share: share > 0)
    promtool("check", "metrics", text=text)
    assert_alerts(sandbox.folder, [text], {})

    sandbox.shell(f"kill {watch.pid}")
    watch.wait()
    values = series(path.read_text())
    assert (values["watching"], values["job_ended"]) == (0, 0)
    assert path.stat().st_mode & 0o777 == 0o644
    assert list(sandbox.folder.glob("a.prom*")) == [path]


def test_both_outlast_a_restart_and_the_file_tells_of_the_end(sandbox):
    wait = "import os, time\nwhile not os.path.exists('go' + os.environ['UNSTALL_ATTEMPT']):\n"
    command = write(sandbox, wait + "    time.sleep(0.1)\n", HANG)
    path = sandbox.folder / "a.prom"
    job = sandbox.watch(command, "--restart", "1", "--metrics", "9400", "--metrics-file", path)
    for attempt in 1, 2:
        for read in scraped(sandbox), filed(path):
            await_series(read, "job_attempt", lambda number, wanted=attempt: number == wanted)
        (sandbox.folder / f"go{attempt}").touch()
    assert job.wait() == 124
    assert "metrics" not in job.output()
    failed = {
        "exp_labels": {"job": "train", "run": "a", "severity": "critical"},
        "exp_annotations": {"summary": "Training has failed, or was ended for being stuck"},
    }
    assert_alerts(sandbox.folder, [path.read_text()], {"TrainingFailed": [failed]})


def test_what_cannot_be_had_is_said_once_and_the_job_runs(sandbox):
    holder = (
        "import socket, time; s = socket.create_server(('', 9400)); print('up'); time.sleep(999)"
    )
    sandbox.start(["python", "-c", holder]).wait_for_output("up")
    (sandbox.folder / "link.prom").symlink_to("elsewhere")
    for options, words in [
        (["--metrics", "9400"], "port 9400: Address already in use"),
        (["--metrics-file", "none/a.prom"], "none/a.prom: No such file or directory"),
        (["--metrics-file", "link.prom"], "link.prom: it is not a regular file"),
    ]:
        job = sandbox.watch(["sh", "-c", "sleep 1; exit 3"], *options)
        assert job.wait() == 3
        assert " ".join(job.output().split()).count(words) == 1
        assert_fits_a_terminal(job.output())

    sandbox.watch(["sleep", "999"], "--metrics-file", "a.prom")
    await_series(filed(sandbox.folder / "a.prom"), "watching")
    sandbox.watch(["sleep", "998"], "--metrics-file", "a.prom").wait_for_output("another watcher")


def test_a_file_system_that_hangs_holds_up_nothing(sandbox):
    (sandbox.folder / "hung.c").write_text(HUNG_OPEN)
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-ohung.so", "hung.c"], cwd=sandbox.folder, check=True
    )
    sandbox.environment["LD_PRELOAD"] = str(sandbox.folder / "hung.so")
    sandbox.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0"
    job = sandbox.watch(write(sandbox, HANG), "--on-stuck", "kill", "--metrics-file", "a.prom")
    assert job.wait() == 124
    assert events(job.run_dir, "exit")
    assert "a.prom: it does not answer" in job.output()


class ExportingPod(Pod):
    def start(self, host, rank, command, *options):
        return host.watch(command, *options, "--metrics", "9400")


def test_every_host_has_the_verdict_and_the_hub_the_whole_pod(sandbox):
    hosts = Hosts(sandbox, 3)
    pod = ExportingPod(sandbox, hosts)
    hub = pod.ready()
    pod.hang(2)
    await_series(scraped(hosts[hub]), 'pod_ranks{occupation="peers"}', lambda count: count == 2)
    texts = [await_series(scraped(host), 'job_state{state="stuck"}') for host in hosts]
    for rank, text in enumerate(texts):
        promtool("check", "metrics", text=text)
        values = series(text)
        assert values["pod_hub"] == (rank == hub)
        assert values.get("pod_hosts") == (3 if rank == hub else None)
        assert sum(count for name, count in values.items() if name.startswith("ranks{")) == 1
    where = f"train.py:{blamed_line(sandbox)}"
    alert = stuck_alert(f"rank 2 on host2, at {where}", ranks="rank 2", hosts="host2", where=where)
    assert_alerts(sandbox.folder, texts, alert)


def test_the_tasks_of_a_host_share_a_port(sandbox):
    hosts = Hosts(sandbox, 1)
    pod = ExportingPod(sandbox, hosts, places=[hosts[0], hosts[0]])
    pod.ready()
    for rank in 0, 1:
        pod.kill_watcher(rank)
        wait_until(lambda r=rank: events(pod.agents[r].run_dir, "watcher-restarted"), "a watcher")
        await_series(scraped(hosts[0]), "watching")
    assert pod.printed("metrics") == 0


@pytest.mark.parametrize("value", ["0", "65536", ":9400", "node1:9400", "::1:9400", "[::1]", ""])
def test_a_bad_address_is_refused(value):
    answer = run_unstall("run", f"--metrics={value}", "true")
    assert answer.returncode == 125
    assert "--metrics takes a port" in answer.stderr


def test_the_jobs_own_port_is_refused(monkeypatch):
    monkeypatch.setenv("MASTER_PORT", "9400")
    assert "MASTER_PORT" in run_unstall("run", "--metrics", "9400", "true").stderr


def test_launch_passes_both_on(sandbox):
    options = ["--metrics=0.0.0.0:9400", "--metrics-file=/a/b.prom"]
    answer = sandbox.unstall("launch", "--hosts", "a,b", "--dry-run", *options, "true")
    assert f"unstall run {' '.join(options)} -- true" in answer.stdout
