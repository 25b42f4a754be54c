"""Short versions of the trials of `make prove-harm`, and of controls that show they can fail."""

import contextlib

import harm_captures as captures
import harm_extremes as extremes
import harm_kills as kills
import pytest
from harm_endurance import endure
from harness import why_no_sandbox
from harness_native import Refused, is_perf_allowed

needs_perf = pytest.mark.skipif(not is_perf_allowed(), reason="perf events are refused here")
needs_sandbox = pytest.mark.skipif(bool(why_no_sandbox()), reason="no private namespaces")
either_way = pytest.mark.parametrize("perf", [True, False], ids=["perf", "ptrace"])


@contextlib.contextmanager
def unless_refused():
    try:
        yield
    except Refused as reason:
        pytest.skip(str(reason))


@pytest.mark.parametrize("way", ["random", pytest.param("perf", marks=needs_perf), "ptrace"])
def test_a_killed_watcher_costs_the_job_nothing(way):
    assert kills.kill_watchers(5, way)["harm"] == []


def test_plainer_tools_do_harm_when_killed():
    assert kills.kill_a_plain_copier()["harm"] == ["died", "lost bytes"]
    assert "stayed stopped" in kills.kill_a_plain_stopper()["harm"]


@either_way
def test_busy_calls_are_not_disturbed(perf):
    assert captures.capture(200, "busy", perf)["harm"] == []


def test_a_plain_attach_disturbs_calls():
    with unless_refused():
        interrupted, changed = captures.capture_plainly(3, "blocked")["harm"]
    assert interrupted.endswith("EINTR")
    assert changed.endswith("changed results")


@needs_sandbox
def test_a_watcher_stays_flat():
    # The timeline and the 16 recordings take longer than this to reach their bounds.
    assert set(endure(6000)["harm"]) <= {"files grew"}


@needs_sandbox
def test_two_thousand_threads():
    assert extremes.many_threads()["harm"] == []


@needs_sandbox
def test_ten_thousand_python_frames():
    assert extremes.deep_python()["harm"] == []


@needs_sandbox
@either_way
def test_ten_thousand_native_frames(perf):
    assert extremes.deep_native(perf)["harm"] == []


@needs_sandbox
def test_a_thousand_forks_a_second():
    assert extremes.many_forks(2)["harm"] == []


@needs_sandbox
def test_a_read_that_never_returns_leaves_no_thread_stopped():
    with unless_refused():
        assert extremes.endless_read(perf=False)["harm"] == []
