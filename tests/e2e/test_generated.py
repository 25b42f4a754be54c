"""The generator of jobs, and a few of its jobs. `make prove-right` runs 300."""

import itertools

import pytest
from generated_faults import FAULTS
from generated_jobs import FRAMEWORKS, LOOPS, design, source_of
from harness_jobs import load_job
from harness_trials import Trial
from prove_right import judge

SEEDS = range(1, 301)


def first_seed(fault, framework):
    designs = ((seed, design(seed)) for seed in itertools.count(1))
    return next(n for n, plan in designs if (plan.fault.name, plan.framework) == (fault, framework))


def test_a_seed_gives_one_sound_program_and_its_twin(tmp_path):
    for seed, healthy in itertools.product(SEEDS, (False, True)):
        source = source_of(seed, healthy)
        assert source == source_of(seed, healthy) != source_of(seed, not healthy)
        compile(source, "train.py", "exec")
        (tmp_path / "train.py").write_text(source)
        assert load_job(tmp_path / "train.py").faultless == healthy


def test_the_jobs_of_one_run_cover_every_choice():
    plans = [design(seed) for seed in SEEDS]
    assert {plan.fault for plan in plans} == set(FAULTS)
    pairs = {(plan.framework, plan.loop) for plan in plans}
    assert pairs == set(itertools.product(FRAMEWORKS, LOOPS))
    assert {plan.hosts for plan in plans} == {1, 2, 3}


@pytest.mark.full
@pytest.mark.parametrize("fault, framework", [("lock-order", "mpi4py"), ("bad-index", "jax")])
def test_the_first_alarm_is_right(sandbox, fault, framework):
    assert judge(Trial(sandbox, source_of(first_seed(fault, framework))))["errors"] == []


@pytest.mark.full
def test_an_alarm_on_another_line_counts_as_wrong(sandbox):
    source = source_of(first_seed("lock-twice", "mpi4py")).replace("  # blame", "")
    result = judge(Trial(sandbox, source.replace("import os\n", "import os  # blame\n", 1)))
    assert [error.split()[0] for error in result["errors"]] == ["where"]
    assert result["high"]
