"""What unstall can read with the rights that users have, and what others can read of it.

What is expected follows this kernel's Yama scope. `make prove-permissions` goes through all four.
"""

import os
import shutil

import pytest
from harness import STALL_TIMEOUT, Watched, stall_option, verdict_of, wait_until
from harness_jobs import JOBS
from harness_programs import HANG, THREE_RANKS, assert_lock_wait, shell_words, write
from harness_users import (
    AS_NOBODY,
    AS_STRANGER,
    IN_DOCKER,
    IN_DOCKER_WITH_PTRACE,
    POWERLESS,
    YAMA_SCOPE,
    close_every_python,
    needs_root,
    open_to_all,
)
from paths import ROOT

pytestmark = needs_root

ROOT_ITSELF = []
LAUNCHED = ["sh", "-c", "python train.py; exit"]  # A rank is its watcher's grandchild at least.
PATIENCE = stall_option(STALL_TIMEOUT)
SUDO = "use `sudo $(which unstall) why PID`"
CAP_ADD = "(docker: --cap-add SYS_PTRACE)"
START_UNDER_RUN = "or start the job with `unstall run --`"

# Who it is; what a note must advise them; and who they are once they have taken the advice.
PEOPLE = {
    "user": (AS_NOBODY, SUDO, ROOT_ITSELF),
    "user-without-sudo": ([*AS_NOBODY, "--no-new-privs"], "from a login as root", ROOT_ITSELF),
    "user-in-docker": ([*IN_DOCKER, *AS_NOBODY], "as root with CAP_SYS", IN_DOCKER_WITH_PTRACE),
    "root-in-docker": (IN_DOCKER, CAP_ADD, IN_DOCKER_WITH_PTRACE),
    "root-without-capabilities": (POWERLESS, CAP_ADD, IN_DOCKER_WITH_PTRACE),
    "root": (ROOT_ITSELF, None, None),
}
WORKERS = ["user", "root-in-docker", "root-without-capabilities", "root"]


class Person:
    """Someone who types commands in the sandbox."""

    def __init__(self, sandbox, rights):
        self.sandbox = sandbox
        self.rights = rights
        self.program = [*rights, sandbox.folder / "unstall"]

    def may_read(self, as_ancestor):
        privileged = self.rights in (ROOT_ITSELF, IN_DOCKER_WITH_PTRACE)
        return YAMA_SCOPE <= (2 if privileged else 1 if as_ancestor else 0)

    def ask(self, *arguments):
        return self.sandbox.run([*self.program, *arguments])

    def why(self, *pids):
        return verdict_of(self.ask("why", "--json", *PATIENCE, *pids))

    def follow(self, command, *arguments):
        """Start `run` or `watch`."""
        run_dir = self.sandbox.folder / f"run{len(self.sandbox.processes)}"
        words = [*self.program, command, "--run-dir", run_dir, *PATIENCE, *arguments]
        watched = Watched(self.sandbox.start(words), run_dir)
        self.sandbox.processes[-1] = watched
        return watched


@pytest.fixture(autouse=True)
def unstall(sandbox):
    return open_to_all(sandbox)


def assert_sees_all(person, pid):
    verdict = person.why(pid)
    assert_lock_wait(person.sandbox, verdict)
    assert verdict["notes"] == []
    assert "    lock.acquire()" in person.ask("stacks", pid).stdout
    # Unwinding has a deadline, which an emulated machine can miss.
    native = ["stacks", "--native", "--all", pid]
    wait_until(lambda: "_PyEval_EvalFrameDefault" in person.ask(*native).stdout, "native frames")


def assert_advised(verdict, advice, run_would_help=False):
    (note,) = verdict["notes"]
    assert "no permission to read its memory" in note
    assert ("ptrace_scope at 3 nothing grants it" if YAMA_SCOPE == 3 else advice) in note
    assert (START_UNDER_RUN in note) == run_would_help


def assert_goes_on_without(name, person, pid, verdict, run_would_help=False):
    """It says that something is wrong and what it lacks; with that granted, it says all."""
    _, advice, granted = PEOPLE[name]
    assert (verdict["state"], verdict["findings"][0]["where"]) == ("unknown", None), verdict
    assert_advised(verdict, advice, run_would_help)
    for options in [], ["--native"]:
        answer = person.ask("stacks", *options, pid)
        assert answer.returncode == 0 and "no permission" in answer.stdout
    if YAMA_SCOPE < 3:
        assert_sees_all(Person(person.sandbox, granted), pid)


@pytest.mark.parametrize("name", WORKERS)
def test_a_job_under_run(sandbox, name):
    person = Person(sandbox, PEOPLE[name][0])
    write(sandbox, HANG)
    job = person.follow("run", "--", *LAUNCHED)
    job.wait_for_output("hanging")
    verdict = job.wait_for_state("stuck", "unknown")
    if person.may_read(as_ancestor=True):
        assert_lock_wait(sandbox, verdict)
        assert_sees_all(person, job.pid)
    else:
        assert_goes_on_without(name, person, job.pid, verdict)


@pytest.mark.parametrize("name", WORKERS)
def test_a_job_that_was_started_without(sandbox, name):
    person = Person(sandbox, PEOPLE[name][0])
    write(sandbox, HANG)
    job = sandbox.start([*person.rights, *LAUNCHED])
    job.wait_for_output("hanging")
    reads = person.may_read(as_ancestor=False)
    if reads:
        assert_sees_all(person, job.pid)
    else:
        assert_advised(person.why(job.pid), PEOPLE[name][1], YAMA_SCOPE == 1)
    verdict = person.follow("watch", job.pid).wait_for_state("stuck", "unknown")
    if reads:
        assert_lock_wait(sandbox, verdict)
    else:
        assert_goes_on_without(name, person, job.pid, verdict, YAMA_SCOPE == 1)


@pytest.mark.parametrize("name", [name for name in PEOPLE if name != "root"])
def test_the_advice_grants_what_the_watcher_lacks(sandbox, name):
    person = Person(sandbox, PEOPLE[name][0])
    close_every_python(sandbox)
    write(sandbox, HANG)
    job = person.follow("run", "--", *LAUNCHED)
    job.wait_for_output("hanging")
    assert_goes_on_without(name, person, job.pid, job.wait_for_state("stuck", "unknown"))


def test_a_running_thread_gives_its_native_stack(sandbox):
    person = Person(sandbox, AS_NOBODY)
    job = person.follow("run", "nice", *write(sandbox, "print('spinning')\nwhile True: pass"))
    job.wait_for_output("spinning")
    wanted = "_PyEval_EvalFrameDefault" if person.may_read(as_ancestor=True) else "no permission"
    wait_until(lambda: wanted in person.ask("stacks", "--native", "--all", job.pid).stdout, wanted)


def test_a_process_that_closes_itself_later_is_noted(sandbox):
    program = """
        import ctypes, os, time
        while not os.path.exists("close"):
            time.sleep(0.1)
        ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE
        print("closed")
    """
    person = Person(sandbox, AS_NOBODY)
    job = person.follow("run", *write(sandbox, program, HANG))
    seen = "train.py:" if person.may_read(as_ancestor=True) else "no permission"
    wait_until(lambda: seen in person.ask("stacks", job.pid).stdout, "a first look")
    (sandbox.folder / "close").touch()
    job.wait_for_output("closed")
    verdict = job.wait_for_state("stuck", "unknown")
    assert verdict["findings"][0]["cause"] == "unknown"
    assert_advised(verdict, SUDO)


# Runs its arguments under a filter that refuses process_vm_readv, and nothing else.
FILTERED = """
    import ctypes, errno, os, platform, struct, sys
    number = {"x86_64": 310, "aarch64": 270}[platform.machine()]
    LOAD, JUMP_IF_EQUAL, RETURN, REFUSE, ALLOW = 0x20, 0x15, 6, 0x50000, 0x7FFF0000
    steps = [(LOAD, 0, 0, 0), (JUMP_IF_EQUAL, 0, 1, number), (RETURN, 0, 0, REFUSE | errno.EPERM),
             (RETURN, 0, 0, ALLOW)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    assert ctypes.CDLL(None).prctl(22, 2, program, 0, 0) == 0  # PR_SET_SECCOMP
    os.execvp(sys.argv[1], sys.argv[1:])
"""


def test_a_seccomp_filter_is_named(sandbox):
    person = Person(sandbox, write(sandbox, FILTERED, name="filtered.py"))
    job = person.follow("run", *write(sandbox, HANG))
    job.wait_for_output("hanging")
    assert_advised(job.wait_for_state("stuck", "unknown"), "process_vm_readv in the seccomp filter")


def test_a_stopped_rank_is_found_from_proc_alone(sandbox):
    program = """
        import os, signal, toy
        group = toy.Group(int(os.environ["RANK"]), 3)
        for step in range(100_000):
            group.mean(toy.compute())
            if (group.rank, step) == (1, 20):
                os.write(1, f"pid {os.getpid()} stops\\n".encode())
                os.kill(os.getpid(), signal.SIGSTOP)
    """
    if YAMA_SCOPE == 0:
        close_every_python(sandbox)
    write(sandbox, program)
    job = sandbox.start([*POWERLESS, *THREE_RANKS])
    job.wait_for_output(" stops")
    verdict = Person(sandbox, POWERLESS).why(job.pid)
    assert verdict["state"] == "stuck", verdict
    finding = verdict["findings"][0]
    assert (finding["cause"], finding["where"]) == ("rank-stopped", None)
    assert finding["pids"] == [int(job.output().split()[1])]
    assert_advised(verdict, CAP_ADD, run_would_help=YAMA_SCOPE == 1)


@pytest.mark.skipif(YAMA_SCOPE == 3, reason="not even root may read")
def test_under_sudo_the_callers_job_is_found(sandbox):
    job = sandbox.start([*AS_NOBODY, *write(sandbox, HANG)])
    job.wait_for_output("hanging")
    assert "found no job of yours" in Person(sandbox, ROOT_ITSELF).ask("why").stderr
    assert_lock_wait(sandbox, Person(sandbox, ["env", "SUDO_UID=65534"]).why())
    stranger = Person(sandbox, [*AS_STRANGER, "env", "SUDO_UID=65534"])
    assert "found no job of yours" in stranger.ask("why").stderr


def watch_from_within(sandbox, unstall, *parts):
    shutil.copytree(ROOT / "python/unstall", sandbox.folder / "support/unstall")
    sandbox.environment["UNSTALL_BINARY"] = unstall
    watch = f"import unstall; unstall.watch(stall_timeout={STALL_TIMEOUT}, run_dir='run')"
    process = sandbox.start([*AS_NOBODY, *write(sandbox, watch, *parts)])
    return Watched(process, sandbox.folder / "run")


@pytest.mark.skipif(YAMA_SCOPE != 1, reason="only then does a process give a permission")
def test_a_permission_that_lapses_is_not_taken_for_a_shutdown(sandbox, unstall):
    program = """
        import ctypes, os, time
        while not os.path.exists("close"):
            time.sleep(0.1)
        ctypes.CDLL(None).prctl(0x59616D61, 0, 0, 0, 0)  # PR_SET_PTRACER
    """
    job = watch_from_within(sandbox, unstall, program, HANG)
    job.wait_for_state("idle")
    (sandbox.folder / "close").touch()
    verdict = job.wait_for_state("stuck", "unknown")
    assert verdict["findings"][0]["cause"] == "unknown"
    assert_advised(verdict, SUDO, run_would_help=True)


def test_the_module_lets_its_watcher_read(sandbox, unstall):
    verdict = watch_from_within(sandbox, unstall, HANG).wait_for_state("stuck", "unknown")
    if YAMA_SCOPE <= 1:
        assert_lock_wait(sandbox, verdict)
    else:
        assert_advised(verdict, SUDO)


def healthy_jobs():
    """Two by default; else all that need only plain Python, and no patience of 45 s."""
    if os.environ.get("UNSTALL_TEST_HEALTHY") != "all":
        return ["healthy_lock_holder_works", "healthy_shuffle_buffer_fills"]
    return [
        job.name
        for job in JOBS.values()
        if (job.state, job.env, job.patience) == ("healthy", "venv", "short")
        and not (job.setup or job.hosts or "jax" in job.path.read_text())
    ]


@pytest.mark.parametrize("name", healthy_jobs())
def test_a_healthy_job_that_cannot_be_read_raises_no_alarm(sandbox, name):
    job = JOBS[name]
    if YAMA_SCOPE < 2:
        close_every_python(sandbox)
    shutil.copy(job.path, sandbox.folder)
    sandbox.environment.update(JOB=job.path.name, PAUSE_SECONDS=str(5 * (STALL_TIMEOUT or 45) // 2))
    watched = Person(sandbox, AS_NOBODY).follow("run", "bash", "-c", job.launch)
    assert watched.wait() == 0
    assert job.cue in watched.output()
    assert not watched.first_verdict("stuck", "failed", "slow", "unknown")


# Prints how many bytes the watcher that listens in this sandbox gives in answer to each request.
ASK_WATCHER = """\
import re
import socket

for request in b"N", b"S", b"A", b"n", b"s", b"a", b"o", b"c" + bytes(4):
    with open("/proc/net/unix") as table, socket.socket(socket.AF_UNIX) as link:
        link.connect("\\0" + re.search("@(unstall/.*)", table.read())[1])
        try:
            link.send(request)
            print(len(link.makefile("rb").read()))
        except ConnectionError:
            print(0)
"""


def test_another_user_gets_no_answer(sandbox):
    job = Person(sandbox, AS_NOBODY).follow("run", *write(sandbox, HANG))
    job.wait_for_state("stuck", "unknown")
    stranger = Person(sandbox, AS_STRANGER)
    for command in ("why", "stacks", "top", "watch"):
        answer = stranger.ask(command, job.pid)
        assert (answer.returncode, answer.stdout) == (2, "")
        assert f"process {job.pid} is another user's" in answer.stderr
    assert "found no job of yours" in stranger.ask("why").stderr
    answer = stranger.ask("why", "--from", job.run_dir)
    assert (answer.returncode, "Permission denied" in answer.stderr) == (2, True)

    def sizes(rights):
        return [*map(int, sandbox.run([*rights, "python", "-c", ASK_WATCHER]).stdout.split())]

    assert sizes(AS_STRANGER) == [0] * 8
    for rights in AS_NOBODY, ROOT_ITSELF:
        assert [size > 0 for size in sizes(rights)] == [True] * 8


@pytest.mark.parametrize("place", ["default", "new/deep/run", "existing"])
def test_another_user_can_read_nothing_that_a_run_leaves(sandbox, unstall, place):
    """With no umask, and with a restart and a hook, which leave the most."""
    sandbox.shell("mkdir -m 777 existing")
    options = [] if place == "default" else ["--run-dir", place]
    options += ["--restart", 1, "--grace", 0, "--exec", "true", *PATIENCE]
    run = shell_words(unstall, "run", *options, *write(sandbox, HANG))
    sandbox.environment["PYTHONDONTWRITEBYTECODE"] = "1"

    def find(rights, *tests):
        # The rest of /tmp is shared with other tests, so this one gets its own, below.
        places = [".", "/var/tmp", "/dev/shm", "/tmp"]
        return set(sandbox.run([*rights, "find", *places, "-user", 65534, *tests]).stdout.split())

    sandbox.shell(
        "mount -t tmpfs var /var/tmp; mkdir /var/tmp/box; mount --bind . /var/tmp/box; "
        f"mount -t tmpfs tmp /tmp; mkdir -p {sandbox.folder}; "
        f"mount --move /var/tmp/box {sandbox.folder}"
    )
    job = sandbox.start([*AS_NOBODY, "sh", "-c", f"umask 0; exec {run}"])
    job.wait_for_output("hanging")
    open_ones = ["(", "-readable", "-o", "-writable", "-o", "-executable", ")"]
    assert find(AS_STRANGER, *open_ones) == set()
    assert job.wait(limit=400) == 124
    made = {path.rsplit("/", 1)[1] for path in find(ROOT_ITSELF)}
    assert made >= {"events.jsonl", "output.txt", "attempt-1", "stacks.txt", "ended"}
    assert find(AS_STRANGER, *open_ones) == set()
    assert find(ROOT_ITSELF, "-perm", "/077") == set()
