"""The programs of tests/trainers, whose loops are other people's. Each reads from a data server."""

from __future__ import annotations

import shutil

from harness import wait_until
from harness_hosts import Hosts
from harness_job_pods import TOKEN
from harness_trials import Watching
from paths import ROOT

_TORCHRUN = (
    "torchrun --nnodes $HOSTS --node-rank $HOST --master-addr host0"
    " --nproc-per-node $((HOSTS > 1 ? 1 : 2))"
)

# The environment, the launcher, and whether it is started on several hosts.
TRAINERS = {
    "transformers": ("trainers", _TORCHRUN, True),
    "lightning": ("trainers", "MASTER_ADDR=host0 MASTER_PORT=29500 NODE_RANK=$HOST python", True),
    "keras": ("tensorflow", "python", False),
    "ray": ("trainers", "RAY_USAGE_STATS_ENABLED=0 python", False),
}


class TrainerRun(Watching):
    """Two ranks on one host (Keras has one), or one on each of several. The server is apart."""

    def __init__(self, sandbox, name, hosts=1):
        env, launcher, _ = TRAINERS[name]
        self.folder = sandbox.folder
        self.last_rank = 0 if name == "keras" else max(hosts - 1, 1)
        for file in ("store.py", f"train_{name}.py"):
            shutil.copy(ROOT / "tests/trainers" / file, self.folder)
        sandbox.use_env(env)
        sandbox.environment.update(STORE="laptop", HOSTS=str(hosts), UNSTALL_TOKEN=TOKEN)
        self.hosts = Hosts(sandbox, hosts)
        self.server = self.hosts.laptop.start(["python", "store.py"])
        wait_until((self.folder / "serving").exists, "the data server")
        command = ["bash", "-c", f"{launcher} train_{name}.py"]
        options = ["--hosts", self.hosts.list] if hosts > 1 else []
        self.agents = []
        for index, host in enumerate(self.hosts):
            host.environment["HOST"] = str(index)
            self.agents.append(host.watch(command, *options, stall_timeout=None))

    def fetchers(self, rank):
        """The pid behind each of the samples that a rank has asked for."""
        marks = self.folder / f"rank{rank}.pids"
        return marks.read_text().split() if marks.exists() else []
