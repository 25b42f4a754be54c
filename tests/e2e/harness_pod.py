"""A toy job under `run` on several hosts, whose ranks hang, crash or finish when told to."""

import json
import subprocess

from harness import verdict_of, wait_until
from harness_programs import assert_lock_wait, events, write

TOKEN = "e2e0b6f1c4a97d35e2e0b6f1c4a97d35"

# The ranks train until a file tells one of them to do otherwise.
TRAINING = """\
import os
import threading

import toy

rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
port = os.environ["MASTER_PORT"]
lock = threading.Lock()
group = toy.Group(rank, size, "host0")
for step in range(100_000):
    toy.compute()
    if step == 20:
        print("training")
    if os.path.exists(f"crash{rank}"):
        raise ValueError("a bad batch")
    if os.path.exists(f"hang{rank}-{port}"):
        with lock:
            lock.acquire()  # blame
    if group.mean(os.path.exists("finish")):
        break
"""

# The same without a word between the ranks, so that each may end when it is told to.
LOOSE = """\
import os
import threading

import toy

rank = int(os.environ["RANK"])
lock = threading.Lock()
for step in range(100_000):
    toy.compute()
    if os.path.exists(f"finish{rank}"):
        break
    if os.path.exists(f"crash{rank}"):
        raise ValueError("a bad batch")
    if os.path.exists(f"hang{rank}-{os.environ['MASTER_PORT']}"):
        with lock:
            lock.acquire()  # blame
"""


class Pod:
    """A job with one rank under each agent, in the order of `places`."""

    def __init__(self, sandbox, hosts, program=TRAINING, places=None, port=29500, each=None):
        self.sandbox = sandbox
        self.places = places or list(hosts)
        self.port = port
        self.script = "train.py" if port == 29500 else "other.py"
        command = write(sandbox, program, name=self.script)
        self.agents = []
        for rank, host in enumerate(self.places):
            usual = host.environment
            host.environment = {
                **usual,
                "UNSTALL_TOKEN": TOKEN,
                "RANK": str(rank),
                "LOCAL_RANK": str(self.places[:rank].count(host)),
                **({"TORCHELASTIC_RUN_ID": "none"} if places else {}),
                "WORLD_SIZE": str(len(self.places)),
                "MASTER_ADDR": "host0",
                "MASTER_PORT": str(port),
                **(each(rank) if each else {}),
            }
            self.agents.append(self.start(host, rank, command, "--hosts", hosts.list))
            host.environment = usual

    def start(self, host, rank, command, *options):
        return host.watch(command, *options)

    def role(self, rank):
        return (events(self.agents[rank].run_dir, "pod") or [{}])[-1]

    def hub(self, *lost):
        """Wait until all but the `lost` follow one hub, and return its rank."""
        ranks = [rank for rank in range(len(self.agents)) if rank not in lost]

        def hubs():
            roles = {rank: self.role(rank) for rank in ranks}
            leaders = [rank for rank in ranks if roles[rank].get("role") == "hub"]
            agreed = len({role.get("hub") for role in roles.values()}) == 1
            return agreed and len(leaders) == 1 and leaders

        return wait_until(hubs, "the agents to agree on a hub")[0]

    def ready(self):
        """Wait until the job is known to be well, and return the hub's rank."""
        self.hub()
        wait_until(lambda: (self.why(0)["step"] or 0) > 20, "the hub to see steps")
        return self.hub()

    def hang(self, rank):
        self.tell(f"hang{rank}-{self.port}")

    def tell(self, name):
        (self.sandbox.folder / name).touch()

    def finish(self, *ranks):
        for rank in ranks:
            self.tell(f"finish{rank}")
        for rank in ranks:
            assert self.agents[rank].wait() == 0

    def why(self, rank, *options):
        return verdict_of(
            self.places[rank].unstall("why", "--json", *options, self.agents[rank].pid)
        )

    def kill_watcher(self, rank, signal="KILL"):
        run_dir = self.agents[rank].run_dir
        before = events(run_dir, "start", "watcher-restarted")
        self.places[rank].shell(f"kill -{signal} {before[-1]['watcher']}")

    def printed(self, text):
        return sum(agent.output().count(text) for agent in self.agents)

    def alarms(self, rank):
        verdicts = self.agents[rank].verdicts()
        return [gist(verdict) for verdict in verdicts if verdict["state"] != "healthy"]


def gist(verdict):
    finding = (verdict["findings"] or [{}])[0]
    return verdict["state"], finding.get("cause"), finding.get("ranks"), finding.get("hosts")


def lock_wait(rank, host):
    return "stuck", "lock-wait", [rank], [host]


def assert_one_verdict(pod, rank, host):
    for agent in pod.agents:
        assert_lock_wait(pod.sandbox, agent.wait_for_state("stuck"), [rank])
    for reader in range(len(pod.agents)):
        assert gist(pod.why(reader)) == lock_wait(rank, host)
        assert pod.alarms(reader) == [lock_wait(rank, host)]
    wait_until(lambda: pod.printed("explain lock-wait"), "the verdict to be printed")
    assert pod.printed("STUCK") == 1


def recording_lines(path):
    """The header's version, and the kinds of line that follow."""
    text = subprocess.run(["zstdcat", path], capture_output=True, check=True).stdout
    lines = [json.loads(line) for line in text.splitlines()]
    return lines[0]["version"], {next(iter(line)) for line in lines}
