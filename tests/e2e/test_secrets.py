"""Nothing that unstall writes or prints holds a secret of the job's."""

import pytest
from harness_programs import write

# Each secret ends in `sesame`, and only those that stand under no telling name look random.
PROGRAM = """\
import os
import subprocess
import sys
import threading
import traceback

lock = threading.Lock()


def upload(url, password, headers):
    pin = 918273645
    kept = {"note": "variable-sesame"}
    print("hanging")
    with lock:
        lock.acquire()


print("HF_TOKEN=" + os.environ["HF_TOKEN"], "PGPASSWORD=" + os.environ["PGPASSWORD"])
print("arguments:", sys.argv)
print("GET https://bucket.example/shard-7.tar?X-Amz-Signature=query-sesame")
print("logged in with hf_QmVhcmVyIHRva2VuT2sesame")
print({"api_key": "dict-sesame", "lr": 0.25})
try:
    raise OSError("cannot reach postgres://trainer:userinfo-sesame@db.example/runs")
except OSError:
    traceback.print_exc()
child = subprocess.Popen(["sh", "-c", "read line", "--secret-key=child-sesame"], stdin=-1)
upload("https://u:line-sesame@hub.example", password=b"source-sesame", headers={})
"""


@pytest.mark.parametrize("capture", ["", "| cat"], ids=["file", "pipe"])
def test_secrets_are_kept_out(sandbox, capture):
    sandbox.environment.update(
        HF_TOKEN="printed-sesame", PGPASSWORD="joined-sesame", UNREMARKABLE="environment-sesame"
    )
    write(sandbox, PROGRAM)
    launch = f"python train.py --token argument-sesame --db=redis://:url-sesame@db 2>&1 {capture}"
    (sandbox.folder / "launch.sh").write_text(launch)
    job = sandbox.watch(["bash", "launch.sh"])
    job.wait_for_state("stuck")
    job.wait_for_output("unstall explain")
    commands = ["why", "why --json --save saved.unstall", "stacks --all --native", "stacks --json"]
    kept = {command: sandbox.unstall(*command.split()).stdout for command in commands}
    kept["the alarm"] = job.output()[job.output().index("unstall: ") :]
    for file in [*job.run_dir.iterdir(), sandbox.folder / "saved.unstall"]:
        kept[file.name] = sandbox.run(["zstdcat", "--force", file]).stdout

    assert "printed-sesame" in job.output()
    assert "train.py --token *** --db=redis://***@db" in kept["saved.unstall"]
    assert "https://***@hub.example" in kept["stacks --all --native"]
    assert "https://bucket.example/shard-7.tar?***" in kept["output.txt"]
    assert "'lr': 0.25" in kept["output.txt"]
    leaks = {
        (name, word)
        for name, text in kept.items()
        for word in text.replace('"', " ").split()
        if "sesame" in word or "918273645" in word
    }
    assert not leaks
