"""Help, the version, misuse and `explain`: all that needs no job."""

import re
import subprocess

import pytest
from harness import run_unstall
from harness_programs import assert_fits_a_terminal
from paths import ROOT, UNSTALL

SSH_POD = """--hosts --tpu --zone --project --internal-ip --ssh-config --ssh-key --ssh-option
    --fan-out""".split()
POD = """--hosts --tpu --slurm --kube --zone --project --internal-ip --namespace --container
    --ssh-config --ssh-key --ssh-option --fan-out""".split()
RECOVERY = """--restart --on-stuck --grace --kill-after --host-wait --exec --notify --stall-timeout
    --max-step-time --max-startup""".split()
METRICS = ["--metrics", "--metrics-file"]
OPTIONS = {
    "run": [
        "--run-dir",
        "--hosts",
        "--port",
        "--no-pod",
        "--no-capture",
        "--no-flight-recorder",
        *METRICS,
        "--catalog",
        *RECOVERY,
    ],
    "why": ["--json", "--save", "--from", "--last", "--stall-timeout", "--catalog", *POD],
    "watch": ["--json", "--quiet", "--exact", "--run-dir", "--stall-timeout"]
    + ["--max-step-time", "--max-startup", *METRICS, "--catalog"],
    "top": ["--once", "--from", "--catalog", *POD],
    "stacks": ["--native", "--all", "--json", "--from", "--catalog", *POD],
    "logs": ["--json", "--catalog"],
    "report": ["--output", "--markdown", "--catalog"],
    "compare": ["--all", "--json"],
    "check": [*POD, "--env", "--conda-env", "--workdir", "--port", "--timeout", "--json"],
    "launch": SSH_POD
    + ["--env", "--conda-env", "--workdir", "--docker-image", "--docker-container"]
    + ["--docker-run-flag", "--detach", "--no-check", "--keep-going", "--dry-run"]
    + ["--no-fold", "--reconnect", *RECOVERY, "--recreate", "--setup", "--tpu-poll"],
    "attach": ["--all", "--no-fold", "--reconnect", *SSH_POD],
    "stop": ["--kill-after", *SSH_POD],
    "explain": [],
}
# A release may add to these, and never take one away.
PROMISED_CAUSES = """missing-rank wrong-coordinator config-mismatch port-in-use unreachable
    version-mismatch device-busy collective-mismatch rank-exited rank-crashed rank-stopped
    out-of-memory connection-lost preempted device-hang input-stall lock-wait storage-stall
    remote-wait waiting-for-input output-blocked endless-loop shm-exhausted shutdown-hang
    slow-compile recompile-loop cpu-fallback straggler duplicate-data not-distributed slow-network
    unknown""".split()
CAUSES = [page.stem.split("-", 1)[1] for page in sorted((ROOT / "data/causes").glob("*.txt"))]


def test_help_lists_the_commands():
    answer = run_unstall("--help")
    assert (answer.returncode, answer.stderr) == (0, "")
    assert re.findall(r"^  (\w+) ", answer.stdout, re.MULTILINE) == list(OPTIONS)
    assert_fits_a_terminal(answer.stdout)
    bare = run_unstall()
    assert (bare.returncode, bare.stdout, bare.stderr) == (2, "", answer.stdout)


@pytest.mark.parametrize("command", OPTIONS)
def test_each_command_has_help(command):
    answer = run_unstall(command, "--help")
    assert (answer.returncode, answer.stderr) == (0, "")
    assert answer.stdout.startswith(f"Usage: unstall {command} ")
    assert re.findall(r"^  (?:-o, )?(--[\w-]+)", answer.stdout, re.MULTILINE) == OPTIONS[command]
    assert_fits_a_terminal(answer.stdout)
    assert run_unstall(command, "-h").stdout == answer.stdout
    assert run_unstall("help", command).stdout == answer.stdout


@pytest.mark.parametrize("command", OPTIONS)
def test_every_slip_in_a_name_gets_its_suggestion(command):
    def swapped(word):
        return re.sub(r"(.)(?!\1)(.)", r"\2\1", word, count=1)

    assert re.search(rf"did you mean .*\b{command}\b", run_unstall(swapped(command)).stderr)
    for option in OPTIONS[command]:
        name = option[2:]
        for slip in {f"--{swapped(name)}", f"-{name}", f"--{name.replace('-', '_')}"} - {option}:
            answer = run_unstall(command, slip)
            assert re.search(rf"did you mean .*{option}[?, ]", answer.stderr), slip


def test_version():
    version = re.search(r"project\(unstall VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    answer = run_unstall("--version")
    assert (answer.returncode, answer.stdout) == (0, f"unstall {version}\n")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("stack", 2, "did you mean stacks?"),
        ("wyh", 2, "did you mean why?"),
        ("WHY", 2, "did you mean why?"),
        ("luanch", 2, "did you mean launch?"),
        ("help stakcs", 2, "did you mean stacks?"),
        ("kill", 2, "did you mean stop?"),
        ("--verison", 2, "did you mean --version?"),
        ("-V", 2, "did you mean --version?"),
        ("-help", 2, "did you mean --help?"),
        ("--json why", 2, "the command comes first, as in `unstall why --json`"),
        ("foo", 2, "see `unstall --help`"),
        ("why -json", 2, "did you mean --json?"),
        ("why -hosts a,b", 2, "why has no option -hosts; did you mean --hosts?"),
        ("why --stall_timeout=5", 2, "--stall_timeout; did you mean --stall-timeout?"),
        ("why --restart 3", 2, "why has no option --restart; it is for run and launch"),
        ("run --timeout 5 true", 125, "it is for check; did you mean --stall-timeout?"),
        ("run --restarts 3 true", 125, "did you mean --restart?"),
        ("run --notfy=https://hook/secret true", 125, "--notfy; did you mean --notify?"),
        ("launch --hots a true", 125, "did you mean --hosts?"),
        ("explain oom", 2, "did you mean out-of-memory?"),
        ("explain Rank_Crashed", 2, "did you mean rank-crashed?"),
        ("explain mismatch", 2, "config-mismatch, version-mismatch or collective-mismatch?"),
        ("explain Deadlock", 2, "did you mean collective-mismatch or lock-wait?"),
        ("torchrun train.py", 2, "unstall run -- COMMAND"),
        ("why --jsno", 2, "why has no option --jsno; did you mean --json?"),
        ("why --frobnicate", 2, "see `unstall why --help`"),
        ("why -x", 2, "why has no option -x"),
        ("why 1 -xy", 2, "why has no option -x"),
        ("why --json=yes", 2, "--json takes no value"),
        ("why --s 5", 2, "--s could be --save, --stall-timeout, --slurm, "),
        ("why --save", 2, "--save needs a value"),
        ("why --stall-timeout soon", 2, 'takes a duration such as 90, 90s, 5m or 1h30m, not "soon'),
        ("why --last 1", 2, "give only one of"),
        ("why --last --from x", 2, "give only one of"),
        ("why train", 2, '"train" is not a process id'),
        ("why 0", 2, '"0" is not a process id'),
        ("why 99999999999", 2, "is not a process id"),
        ("why /", 2, "use --from"),
        ("stacks --nativ3", 2, "did you mean --native?"),
        ("stacks --from x 1", 2, "either --from or process ids"),
        ("check host1", 2, "takes hosts after --hosts"),
        ("check --port 0", 2, "--port takes a number from 1 to 65535"),
        ("check --timeout soon", 2, "takes a duration"),
        ("check --env 1=2", 2, "is not a variable's name"),
        ("explain lock-wait unknown", 2, "takes one cause"),
        ("explain lock-wiat", 2, "did you mean lock-wait?"),
        ("explain collective", 2, "did you mean collective-mismatch?"),
        ("explain gremlins", 2, "`unstall explain` lists them"),
        ("explain \033[2J", 2, r'"\x1b[2J"'),
        ("run", 125, "run needs a command"),
        ("run --", 125, "run needs a command"),
        ("run --rundir x true", 125, "did you mean --run-dir?"),
        ("run --stall-timeout 0 true", 125, "takes a duration"),
        ("run --stall-timeout -5 true", 125, "takes a duration"),
        ("run --stall-timeout 5m3 true", 125, "takes a duration"),
        ("run --run-dir /dev/null true", 125, "cannot use /dev/null as the run directory"),
    ],
)
def test_misuse_gets_one_clear_line(arguments, status, message):
    answer = run_unstall(*arguments.split())
    assert (answer.returncode, answer.stdout) == (status, "")
    assert re.fullmatch(r"unstall: .*\n", answer.stderr)
    assert message in answer.stderr


@pytest.mark.parametrize("duration", ["90", "1.5s", "5m", "1h30m"])
def test_options_after_the_command_are_the_jobs(tmp_path, duration):
    options = ["--run-dir", tmp_path, "--stall-timeout", duration]
    answer = run_unstall("run", *options, "printf", "%s", "--help")
    assert (answer.returncode, answer.stdout, answer.stderr) == (0, "--help", "")


@pytest.mark.parametrize("arguments", ["explain", "--version", "--help", "why --help"])
def test_output_that_cannot_be_written_is_an_error(arguments):
    with open("/dev/full", "w") as full:
        command = [UNSTALL, *arguments.split()]
        answer = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert answer.returncode == 2
    assert "No space left on device" in answer.stderr


def test_explain_lists_the_causes():
    answer = run_unstall("explain")
    assert answer.returncode == 0
    assert re.findall(r"^(\S+)  +\S", answer.stdout, re.MULTILINE) == [*CAUSES[1:], "unknown"]
    assert set(PROMISED_CAUSES) <= set(CAUSES)
    assert_fits_a_terminal(answer.stdout)


@pytest.mark.parametrize("cause", CAUSES)
def test_explain_has_a_page(cause):
    answer = run_unstall("explain", cause)
    assert (answer.returncode, answer.stderr) == (0, "")
    heading, *paragraphs = answer.stdout.split("\n\n")
    assert re.fullmatch(rf"{cause}: \S.*", heading)
    assert len(paragraphs) >= 2
    assert_fits_a_terminal(answer.stdout)
