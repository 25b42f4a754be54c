"""Rank numbers under each kind of launcher, and steps in each kind of loop."""

import re

import pytest
from harness import verdict_of
from harness_programs import assert_lock_wait, write

# No variable here is called `rank`, and the ranks start out of order, so that each case leaves
# only its own source to go by.
WORK = """\
import multiprocessing
import os
import sys
import threading

import toy


def work(seat):
    group = toy.Group(seat, 3)
    lock = threading.Lock()
    for step in range(100_000):
        group.mean(toy.compute())
        if (seat, step) == (1, 20):
            os.write(1, f"pid {os.getpid()} hangs\\n".encode())
            with lock:
                lock.acquire()  # blame


"""
FROM_SEAT = 'work(int(os.environ["SEAT"]))'


def three(command):
    return f"for n in 1 2 0; do SEAT=$n {command} & done; wait"


def forked(target):
    return f"""
def main():
    for n in (1, 2, 0):
        multiprocessing.Process(target={target}, args=(n,)).start()


if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[1])
    main()
"""


SETS_ENVIRON = """
def enter(n):
    os.environ.update(RANK=str(n), WORLD_SIZE="3")
    work(n)
"""
HAS_VARIABLE = """
def enter(rank):
    work(rank)
"""
ONE_SLURM_TASK = "export SLURM_PROCID=0 SLURM_NTASKS=1 SLURM_JOB_ID=7; "
LAUNCHES = {
    "torchrun": (three("RANK=$n LOCAL_RANK=$((2 - n)) WORLD_SIZE=3 python train.py"), FROM_SEAT),
    "local-rank": (three("LOCAL_RANK=$n python train.py"), FROM_SEAT),
    "slurm": (three("SLURM_PROCID=$n SLURM_NTASKS=3 python train.py"), FROM_SEAT),
    "open-mpi": (
        three("OMPI_COMM_WORLD_RANK=$n OMPI_COMM_WORLD_SIZE=3 python train.py"),
        FROM_SEAT,
    ),
    "mpich": (three("PMI_RANK=$n PMI_SIZE=3 python train.py"), FROM_SEAT),
    "argument": (three("python train.py $n"), FROM_SEAT),
    "option-beside-a-seed": (three("python train.py --seed $((7 - n)) --rank=$n"), FROM_SEAT),
    "environ-after-fork": ("python train.py fork", SETS_ENVIRON + forked("enter")),
    "environ-after-spawn": ("python train.py spawn", SETS_ENVIRON + forked("enter")),
    "multiprocessing": ("python train.py spawn", HAS_VARIABLE + forked("enter")),
    "torchrun-in-slurm": (
        ONE_SLURM_TASK + three("RANK=$n WORLD_SIZE=3 python train.py"),
        FROM_SEAT,
    ),
    "multiprocessing-in-slurm": (
        ONE_SLURM_TASK + "python train.py fork",
        HAS_VARIABLE + forked("enter"),
    ),
    "wrapper-script": (three("RANK=$n WORLD_SIZE=3 sh -c 'python train.py; true'"), FROM_SEAT),
}


@pytest.mark.parametrize("launcher", LAUNCHES)
def test_the_rank_at_fault_has_its_own_number(sandbox, launcher):
    launch, ending = LAUNCHES[launcher]
    write(sandbox, WORK, ending)
    job = sandbox.watch(["bash", "-c", launch])
    verdict = job.wait_for_state("stuck", "failed", "unknown")
    assert_lock_wait(sandbox, verdict, [1])
    assert verdict["findings"][0]["pids"] == [int(re.search(r"pid (\d+) hangs", job.output())[1])]


STEP = """\
import threading

import toy

lock = threading.Lock()


def advance(done):
    toy.compute()
    if done:
        print("hanging")
        with lock:
            lock.acquire()  # blame


"""
LOOPS = {
    "for": """
        def main(max_steps=900):
            for epoch in range(3, 9):
                for step in range(max_steps):
                    advance(step == 60)
        main()
    """,
    "enumerate": """
        for batch_idx, batch in enumerate([0.5] * 900):
            advance(batch_idx == 60)
    """,
    "while": """
        iter_num, max_iters = 0, 900
        while iter_num < max_iters:
            advance(iter_num == 60)
            iter_num += 1
    """,
    "trainer": """
        class State:
            global_step = 0
        class Trainer:
            def __init__(self):
                self.state, self.max_steps = State(), 900
            def fit(self):
                while True:
                    advance(self.state.global_step == 60)
                    self.state.global_step += 1
        Trainer().fit()
    """,
}


@pytest.mark.parametrize("loop", LOOPS)
def test_the_step_is_the_programs_own_counter(sandbox, loop):
    job = sandbox.watch(write(sandbox, STEP, LOOPS[loop]))
    verdict = job.wait_for_state("stuck", "failed", "unknown")
    assert_lock_wait(sandbox, verdict)
    assert verdict["step"] == 60
    assert verdict_of(sandbox.unstall("why", "--json", job.pid))["step"] == 60
