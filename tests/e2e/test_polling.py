"""Loops that poll. One that only waits is parked, and ends on time. One that works is run call by call."""

import pytest
from pytest import approx

pytestmark = pytest.mark.both_networks


def run(grid, how, cpu="fixed"):
    grid.add("polls")
    result = grid.on_one_host(["/grid/input/polls", how], "--trace-calls", cpu=cpu, host={"cores": 2})
    microseconds, count = map(float, result.out().split())
    return result, microseconds, count


@pytest.mark.parametrize("cpu", ["fixed", "measured"])
@pytest.mark.parametrize(
    "how", ["deadline", "countdown", "divided", "memory", "signal", "closed", "epoll", "select", "recv"]
)
def test_a_waiting_loop_ends_on_time_and_keeps_its_core_busy(desk, how, cpu):
    result, microseconds, _ = run(desk, how, cpu)
    # Under `measured`, starting the other process or thread takes its time too.
    assert 0 <= microseconds - 100e6 < (40 if cpu == "fixed" else 10_000)
    assert result.job()["cpu_seconds"] == approx(100, rel=0.001)
    assert len((result.folder / "calls/solo.lab.log").read_text().splitlines()) < 2000


def test_a_loop_that_naps_ends_with_its_round_and_leaves_its_core(grid):
    result, microseconds, _ = run(grid, "nap")
    # Each round is the nap and one call.
    assert 0 <= microseconds - 100e6 < 701 + 20
    assert result.job()["cpu_seconds"] == approx(100 / 701, rel=0.02)


@pytest.mark.parametrize("how", ["counted", "counted-in-memory", "rate", "work"])
def test_a_working_loop_is_not_skipped(desk, how):
    _, microseconds, count = run(desk, how)
    # Each of 5,000 rounds makes one call, of 1 µs.
    assert (microseconds, count) == approx((5000, 0 if how == "counted" else 5000), abs=12)


def test_an_interpreter_that_works_between_polls_is_not_skipped(desk):
    script = """if True:
        import select, time
        start = time.monotonic()
        for _ in range(3000):
            select.select([], [], [], 0)
        print(time.monotonic() - start)
    """
    # Python reads the clock for each select, at most twice.
    assert 3000e-6 <= float(desk.on_one_host(["/usr/bin/python3", "-c", script]).out()) < 3 * 3010e-6


@pytest.mark.parametrize("cpu", ["fixed", "measured"])
@pytest.mark.parametrize(("how", "seconds"), [("steps-to-byte", 100), ("steps-to-flag", 105)])
def test_idle_timeouts_are_put_off_and_go_on_in_step(desk, how, seconds, cpu):
    result, microseconds, _ = run(desk, how, cpu)
    assert microseconds / 1e6 == approx(seconds, abs=0.01)
    assert (result.folder / "calls/solo.lab.log").read_text().count(" poll(") in range(1, 6)


def test_a_loop_that_counts_its_timeouts_is_no_deadlock(desk):
    _, microseconds, count = run(desk, "counted-timeouts")
    assert (microseconds / 1e6, count) == (approx(100 * 3600), 100)


def test_a_loop_that_nothing_can_end_is_a_deadlock(desk):
    desk.add("polls")
    # The job's other process is killed before it can write.
    result = desk.on_one_host("/grid/input/polls epoll & sleep 1; kill $(pgrep -P $!); wait", expect=1)
    assert result.summary["status"] == "deadlock"
    assert "polls in a loop on [eventpoll]" in result.stderr
