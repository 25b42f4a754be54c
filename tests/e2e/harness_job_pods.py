"""Runs a job that has a `Hosts` field: each host under an `unstall run --hosts` of its own."""

from __future__ import annotations

from harness import wait_until
from harness_hosts import Hosts
from harness_programs import events, started

AGENTS_PORTS = "29411-29499"
TOKEN = "the secret of a test's job"


class JobPod:
    """`agents` has the Watched of each host that was started, by its name. host0 is the hub."""

    def __init__(self, job, sandbox, command, stall_timeout, options=None):
        self.job = job
        self.sandbox = sandbox
        self.hosts = Hosts(sandbox, int(job.hosts))
        self.agents = {}
        self.lost = set()  # Hosts that can no longer hear the others' verdict.
        self._command = command
        self._stall_timeout = stall_timeout
        self._options = job.run_options if options is None else options
        for index, host in enumerate(self.hosts):
            host.environment.update(HOST=str(index), HOSTS=job.hosts, UNSTALL_TOKEN=TOKEN)
            if job.setup:
                host.shell(job.setup)

    def host(self, name):
        return self.hosts[self.hosts.names.index(name)]

    def start(self, name):
        options = ["--hosts", self.hosts.list, *self._options]
        watched = self.host(name).watch(self._command, *options, stall_timeout=self._stall_timeout)
        self.agents[name] = watched

    def start_all(self):
        if self.job.fault == "block-agents":
            self.hosts.block_port(AGENTS_PORTS)
        for name in self.hosts.names:
            if name not in (*self.job.absent.split(), self.job.late):
                self.start(name)
                if name == "host0":
                    self.wait_for_hub(["host0"])

    def hub_of(self, name):
        roles = events(self.agents[name].run_dir, "pod")
        return roles[-1].get("hub") if roles else None

    def wait_for_hub(self, names):
        """Return the one of these hosts that they all take for the hub."""

        def agreed():
            hubs = {self.hub_of(name) for name in names}
            return len(hubs) == 1 and hubs <= set(names) and hubs.pop()

        return wait_until(agreed, f"{', '.join(names)} to agree on a hub")

    def connected(self):
        return {name: agent for name, agent in self.agents.items() if name not in self.lost}

    def printed(self, text):
        return any(text in agent.output() for agent in self.agents.values())

    def first_verdict(self, *states):
        verdicts = (agent.first_verdict(*states) for agent in self.agents.values())
        return next(filter(None, verdicts), None)

    def inflict(self):
        """Bring about the job's `Fault`, and tell the job so with the file `inflicted`."""
        action, _, name = self.job.fault.partition(" ")
        if name:
            self.wait_for_hub(self.agents)
        if action in ("kill", "power-off"):
            self.host(name).kill(silently=action == "power-off")
        elif action == "cut-off":
            self.hosts.cut_off(self.host(name))
        elif action in ("kill-agent", "stop-agent"):
            signal = action.split("-")[0].upper()
            self.host(name).shell(f"kill -{signal} {started(self.agents[name])['watcher']}")
        else:
            assert action in ("", "block-agents"), f"there is no fault {action}"
        if name and action != "kill-agent":  # A watcher that is killed is replaced.
            self.lost.add(name)
        (self.sandbox.folder / "inflicted").touch()
