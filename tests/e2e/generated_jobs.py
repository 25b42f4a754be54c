"""Writes training jobs from a seed, in the form of those in tests/jobs.

    python tests/e2e/generated_jobs.py SEED [healthy]

A job's verdict follows from how it was made. Its healthy twin trains for ever, and every so often
does something that looks like the fault.
"""

from __future__ import annotations

import random
import sys
import textwrap
from dataclasses import dataclass

from generated_faults import CUT_LINK, FAULTS, FEEDER_GIVES_UP, NEVER_STARTED, Fault

CUE = "reached"
_GIVE_CUE = f'print("{CUE}")\nopen("{CUE}", "a").close()'  # The file has the time.


@dataclass(frozen=True)
class Framework:
    imports: str
    setup: str
    update: str
    extras: tuple[str, ...]
    launchers: tuple[str, ...]


_TORCH = "import torch\nimport torch.distributed as dist"
_TORCH_JOIN = 'dist.init_process_group("gloo", rank=rank, world_size=world)\n'
_TORCH_LAUNCHERS = ("torchrun", "torchrun", "shell", "spawn", "mpirun")

FRAMEWORKS = {
    "ddp": Framework(
        _TORCH,
        _TORCH_JOIN + "model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(16, 1))\n"
        "optimizer = torch.optim.SGD(model.parameters(), lr=0.01)",
        "optimizer.zero_grad()\nloss = model(torch.as_tensor(batch)).square().mean()\n"
        "loss.backward()\noptimizer.step()",
        ("dist.barrier()", "dist.all_gather_object([None] * dist.get_world_size(), {rank})"),
        _TORCH_LAUNCHERS,
    ),
    "c10d": Framework(
        _TORCH,
        _TORCH_JOIN + "weights = torch.ones(16)",
        "gradient = torch.as_tensor(batch).mean(0) * weights\ndist.all_reduce(gradient)\n"
        "weights.sub_(0.01 * gradient)",
        ("dist.barrier()", "dist.reduce(torch.zeros(4), dst=0)"),
        _TORCH_LAUNCHERS,
    ),
    "jax": Framework(
        "import jax\nfrom jax.experimental import multihost_utils",
        'jax.distributed.initialize(os.environ["MASTER_ADDR"] + ":8476", world, rank)\n'
        'average = jax.pmap(lambda x: jax.lax.pmean(x.mean(0), "all"), "all")\n'
        "weights = np.ones(16)",
        "gradient = average(batch[None])\nweights[:] -= 0.01 * np.asarray(gradient)[0]",
        ('multihost_utils.sync_global_devices("saved")',),
        ("shell", "arguments", "mpirun"),
    ),
    "mpi4py": Framework(
        "from mpi4py import MPI\n\ncomm = MPI.COMM_WORLD",
        "weights = np.ones(16, np.float32)",
        "gradient = batch.mean(0) * weights\ncomm.Allreduce(MPI.IN_PLACE, gradient)\n"
        "weights[:] -= 0.01 * gradient",
        ("comm.Barrier()", "comm.allgather({rank})"),
        ("mpirun",),
    ),
}

# How a process learns its rank and their count.
PLACES = {
    "torchrun": 'int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])',
    "shell": 'int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])',
    "arguments": "int(sys.argv[1]), int(sys.argv[2])",
    "mpirun": 'int(os.environ["OMPI_COMM_WORLD_RANK"]), int(os.environ["OMPI_COMM_WORLD_SIZE"])',
}

# Each has the loop's BODY, and gives what holds the count there. `data` never runs out.
LOOPS = {
    "range": ("for {n} in range(10**7):\n    batch = next(data)\n    BODY", "{n}"),
    "enumerate": ("for {n}, batch in enumerate(data):\n    BODY", "{n}"),
    "while": ("{n} = 0\nwhile {n} < 10**7:\n    batch = next(data)\n    BODY\n    {n} += 1", "{n}"),
    "epochs": (
        "{n} = 0\nfor epoch in range(10**6):\n    for batch in itertools.islice(data, 7):\n"
        "        BODY\n        {n} += 1",
        "{n}",
    ),
    "tqdm": ("for {n} in tqdm.trange(10**7):\n    batch = next(data)\n    BODY", "{n}"),
    "dictionary": (
        'state = {{"{n}": 0}}\nfor batch in data:\n    BODY\n    state["{n}"] += 1',
        'state["{n}"]',
    ),
    "callback": (
        "class Runner:\n    {n} = 0\n\n    def fit(self, batches, on_batch):\n"
        "        for batch in batches:\n            on_batch(self, batch)\n"
        "            self.{n} += 1\n\n"
        "def on_batch(runner, batch):\n    BODY\n\nRunner().fit(data, on_batch)",
        "runner.{n}",
    ),
}

_SAMPLES = """
def samples(rank):
    generator = np.random.default_rng([rank, os.getpid()])
    for index in itertools.count():
        SITE
        yield generator.random((8, 16), np.float32)
"""

# What each adds to the module, and the expression for an iterator over batches.
SOURCES = {
    "generator": ("", "samples(rank)"),
    "thread": (
        """
import queue
import threading


def prefetch(source):
    ready = queue.Queue(2)

    def fill():
        for item in source:
            ready.put(item)

    threading.Thread(target=fill, daemon=True).start()
    while True:
        yield ready.get()  # starves
""",
        "prefetch(samples(rank))",
    ),
    "worker": (
        """
class Stream(torch.utils.data.IterableDataset):
    def __init__(self, rank):
        self.rank = rank

    def __iter__(self):
        return samples(self.rank)
""",
        "iter(torch.utils.data.DataLoader(Stream(rank), None, num_workers=1,"
        ' multiprocessing_context="fork"))',
    ),
}

_CHATTER = """
def chatter():
    while True:
        print("still here", time.ctime())
        time.sleep(2)


threading.Thread(target=chatter, daemon=True).start()
"""


@dataclass(frozen=True)
class Design:
    fault: Fault
    framework: str
    launcher: str
    loop: str
    source: str
    site: str  # `loop`, `helper` or `data`.
    hosts: int
    ranks_per_host: int
    culprit: int
    counter: str
    step_seconds: float
    fault_step: int
    extra: str
    before_update: bool
    top_level: bool
    chatty: bool

    @property
    def world(self):
        return self.hosts * self.ranks_per_host

    @property
    def possible(self):
        fault, apart = self.fault, self.launcher in ("shell", "arguments")
        return all(
            [
                2 <= self.world <= 4 and self.culprit < self.world,
                self.hosts == 1 or apart or self.launcher == "torchrun",
                self.source != "worker" or self.framework in ("ddp", "c10d"),
                not (self.top_level and self.launcher == "spawn"),
                self.site != "data" or fault.in_data or fault is FEEDER_GIVES_UP,
                self.site == "loop" or not fault.inline,
                not (fault.inline and self.loop in ("epochs", "callback")),
                not fault.needs_stdin or apart or self.launcher == "torchrun",
                fault is not FEEDER_GIVES_UP or (self.source, self.site) == ("thread", "data"),
                fault is not NEVER_STARTED or (apart and self.culprit > 0 and self.hosts == 1),
                # Of two hosts, each would rightly name the other.
                fault is not CUT_LINK or self.hosts == 3,
            ]
        )


def design(seed):
    chance = random.Random(seed)
    fault = chance.choice(FAULTS)
    while True:
        framework = chance.choice(list(FRAMEWORKS))
        step_seconds = chance.choice([0.02, 0.05, 0.1, 0.3, 1])
        drawn = Design(
            fault,
            framework,
            chance.choice(FRAMEWORKS[framework].launchers),
            chance.choice(list(LOOPS)),
            chance.choice(list(SOURCES)),
            chance.choice(["loop", "helper", "data"]),
            chance.choice([1, 1, 2, 3]),
            chance.randint(1, 4),
            chance.randrange(4),
            chance.choice(["step", "global_step", "it", "i", "n_updates", "batch_idx", "t"]),
            step_seconds,
            max(round(chance.uniform(2, 8) / step_seconds), 3),
            chance.choice(FRAMEWORKS[framework].extras),
            chance.random() < 0.5,
            chance.random() < 0.3,
            chance.random() < 0.3,
        )
        if drawn.possible:
            return drawn


def _fill(template, mark, code):
    """Put `code` in the place of the line that holds only `mark`, as far in."""
    lines = []
    for line in template.strip("\n").splitlines():
        indent = line[: -len(mark)]
        lines.append(textwrap.indent(code.strip("\n"), indent) if line.strip() == mark else line)
    return "\n".join(lines)


def _event(plan, healthy, count):
    """The `if` that brings the fault about, and the function that it needs."""
    fault = plan.fault
    if fault is NEVER_STARTED:
        return "", ""
    code = (fault.healthy if healthy else fault.faulty).format(
        rank="rank", extra=plan.extra.format(rank="rank"), leave="break"
    )
    # A twin spends most of its time on steps, as a real job does.
    period = plan.fault_step + round(40 / plan.step_seconds)
    condition = f"{count} % {period} == {plan.fault_step}"
    if not (healthy and fault.together):
        condition += f" and rank == {plan.culprit}"
    helper = ""
    if plan.site == "helper":
        helper, code = (
            _fill("def housekeeping(rank):\n    CODE", "CODE", code),
            "housekeeping(rank)",
        )
    return _fill(f"if {condition}:\n    CODE", "CODE", f"{_GIVE_CUE}\n{code}"), helper


def _program(plan, healthy):
    framework, (loop, count) = FRAMEWORKS[plan.framework], LOOPS[plan.loop]
    loop, count = loop.format(n=plan.counter), count.format(n=plan.counter)
    in_data = plan.site == "data"
    event, helper = _event(plan, healthy, "index" if in_data else count)
    work = f"time.sleep({plan.step_seconds})\n{framework.update}"
    parts = [work] if in_data else [event, work] if plan.before_update else [work, event]
    source, batches = SOURCES[plan.source]
    source = source.replace("  # starves", "  # blame" if plan.fault is FEEDER_GIVES_UP else "")
    main = f"{framework.setup}\ndata = {batches}\n" + _fill(loop, "BODY", "\n".join(parts))
    if plan.fault is NEVER_STARTED:
        main = f"{_GIVE_CUE}\n{main}"
    if plan.launcher == "spawn":
        start = f"torch.multiprocessing.spawn(main, ({plan.world},), {plan.world})"
    else:
        start = f"main({PLACES[plan.launcher]})"
    if plan.top_level:
        main = f"rank, world = {PLACES[plan.launcher]}\n{main}"
    else:
        main = _fill("def main(rank, world):\n    MAIN", "MAIN", main)
        main += f'\n\n\nif __name__ == "__main__":\n    {start}'
    modules = ["itertools", "os", "sys", "threading", "time", "numpy as np", "tqdm"]
    pieces = [
        "\n".join([*(f"import {module}" for module in modules), framework.imports]),
        plan.fault.definitions,
        _CHATTER if plan.chatty else "",
        _fill(_SAMPLES, "SITE", event if in_data else "pass"),
        source,
        helper,
        main,
    ]
    program = "\n\n\n".join(piece.strip("\n") for piece in pieces if piece) + "\n"
    return program.replace("  # blame", "") if healthy else program


def _launch(plan, healthy):
    each, world = plan.ranks_per_host, plan.world
    master = "host0" if plan.hosts > 1 else "127.0.0.1"
    rank = f"$(({each} * ${{HOST:-0}} + local))"
    absent = plan.culprit if plan.fault is NEVER_STARTED and not healthy else None
    numbers = " ".join(str(number) for number in range(each) if number != absent)
    apart = f"for local in {numbers}; do {{}} <&0 & done; wait".format
    command = {
        "torchrun": f"torchrun --nnodes {plan.hosts} --node-rank ${{HOST:-0}}"
        f" --master-addr {master} --nproc-per-node {each} $JOB",
        "shell": apart(f"RANK={rank} WORLD_SIZE={world} python $JOB"),
        "arguments": apart(f"python $JOB {rank} {world}"),
        "spawn": "python $JOB",
        "mpirun": f"mpirun --oversubscribe -n {world} python $JOB",
    }[plan.launcher]
    return f"export MASTER_ADDR={master} MASTER_PORT=29500; {command}"


def source_of(seed, healthy=False):
    plan = design(seed)
    fault = plan.fault
    fields = {"Env": "frameworks", "Launch": _launch(plan, healthy), "Cue": CUE}
    if plan.hosts > 1:
        fields["Hosts"] = plan.hosts
    # A single host shares /tmp with the machine.
    private = "/tmp/" if plan.hosts > 1 else "tmp/"
    if fault.setup:
        fields["Setup"] = fault.setup
    fields["State"] = "healthy" if healthy else "stuck | failed"
    if not healthy:
        also = " | input-stall" if plan.site == "data" and fault.in_data else ""
        fields.update(Cause=fault.cause + also, Ranks=plan.culprit)
        if fault is CUT_LINK:
            fields["Fault"] = f"cut-off host{plan.culprit}"
    story = f"{plan.framework} under {plan.launcher}: {'no ' * healthy}{fault.name} (seed {seed})."
    header = "".join(f"{name}: {value}\n" for name, value in fields.items())
    return f'"""{story}\n\n{header}"""\n\n{_program(plan, healthy)}'.replace("/tmp/", private)


if __name__ == "__main__":
    print(source_of(int(sys.argv[1]), healthy=len(sys.argv) > 2), end="")
