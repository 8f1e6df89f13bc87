"""A host's clock can step and drift, and its root can set and slew it. The machine's is never touched."""

import time

import pytest
from conftest import two_sites
from pytest import approx

START = 1893456000


def change_clock(grid, how):
    grid.add("clock_changes.py")
    return grid.on_one_host(["python3", "/grid/input/clock_changes.py", how]).out()


def test_a_step_moves_only_the_waits_for_a_date(grid):
    assert change_clock(grid, "waits").split() == ["100", "40", "40", "10"]


def test_a_slew_goes_at_half_a_millisecond_a_second(desk):
    # It begins with the next second.
    assert change_clock(desk, "slews").split() == ["4.5", "20.0"]


def test_only_root_can_set_it(grid):
    assert change_clock(grid, "refused") == "-1 Operation not permitted\n"


@pytest.mark.parametrize("cpu", ["fixed", "measured"])
def test_a_clock_that_runs_fast_ends_its_sleeps_early(desk, cpu):
    events = [{"at": "0 s", "hosts": "solo", "set": {"clock": "-30 s", "drift": "1000 ppm"}}]
    result = desk.on_one_host("sleep 1001; date +%s.%N", cpu=cpu, events=events)
    assert result.took() == approx(1000, abs=0.1)
    assert float(result.out()) - START == approx(971, abs=0.1)


def test_chrony_corrects_a_host_that_is_off_and_drifts(grid):
    def chrony(host, *settings):
        files = {"/etc/chrony/grid.conf": "\n".join([*settings, "pidfile /run/chronyd.pid", "cmdport 0"])}
        return {"hosts": host, "run": "chronyd -d -u root -f /etc/chrony/grid.conf", "files": files}

    services = {
        "server": chrony("a1", "local stratum 1", "allow"),
        "client": chrony("b1", "server a1 iburst"),
    }
    jobs = {at: {"hosts": "b1", "at": f"{at[1:]} s", "run": "date +%s.%N"} for at in ("t1", "t3000", "t3600")}
    experiment = two_sites(jobs, services)
    experiment["events"] = [{"at": "0 s", "hosts": "b1", "set": {"clock": "+30 s", "drift": "50 ppm"}}]
    machines_date = time.time() - time.monotonic()
    result = grid.run(experiment)
    errors = [float(result.out(name)) - START - result.job(name)["end"] for name in jobs]
    # Left alone, the drift would add 30 ms between the last two.
    assert errors == [approx(30, abs=0.001), approx(0, abs=0.001), approx(0, abs=0.001)]
    assert time.time() - time.monotonic() == approx(machines_date, abs=1)
