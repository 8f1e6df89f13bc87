"""The fast path saves turns, and changes nothing else."""

import os

import pytest
from pytest import approx

pytestmark = pytest.mark.skipif("VGRID_NO_FAST_PATH" in os.environ, reason="it is turned off")


def run(grid, how, *flags, program="hurried", **host):
    grid.add(program, "libcounter.so")
    result = grid.on_one_host(
        [f"/grid/input/{program}", how], *flags, cpu="measured", host={"cores": 2, **host}
    )
    return result, result.rows("SELECT turns FROM workers")[0][0]


@pytest.mark.parametrize(
    ("program", "how", "calls"),
    [("hurried", "clocks", 200_000), ("hurried-static", "clocks", 200_000), ("hurried", "transfers", 60_000)],
)
def test_most_calls_stay_in_the_guest(grid, program, how, calls):
    result, turns = run(grid, how, program=program)
    assert result.out() == grid.natively(grid.folder / program, how)
    assert turns < calls / 10


def test_a_library_reads_the_cycle_counter_by_itself(desk):
    result, turns = run(desk, "counter")
    assert result.out() == "0 2.00\n"
    assert turns < 200_000 / 10


def test_it_can_be_turned_off(desk):
    result, turns = run(desk, "transfers", "--no-fast-path")
    assert result.out() == desk.natively(desk.folder / "hurried", "transfers")
    assert turns > 60_000


@pytest.mark.parametrize("how", ["threads", "wakes", "filtered"])
def test_as_on_linux(desk, how):
    assert run(desk, how)[0].out() == desk.natively(desk.folder / "hurried", how)


@pytest.mark.parametrize(("how", "saving"), [("clocks", 0.9), ("echoes", 0), ("sends", 0), ("threads", 0)])
def test_under_fixed_cpu_it_changes_no_time(desk, how, saving):
    desk.add("hurried", "libcounter.so")
    fast, slow = (
        desk.on_one_host(["/grid/input/hurried", how], *flags, host={"cores": 2})
        for flags in ([], ["--no-fast-path"])
    )
    for key in ("fingerprint", "jobs"):
        assert fast.summary[key] == slow.summary[key]
    turns = [result.rows("SELECT turns FROM workers")[0][0] for result in (fast, slow)]
    assert turns[0] <= (1 - saving) * turns[1]


def test_a_write_to_a_socket_takes_no_turn(grid):
    result, turns = run(grid, "echoes")
    assert result.out() == grid.natively(grid.folder / "hurried", "echoes")
    # Each of 5,000 round trips has two reads and two writes.
    assert turns < 3 * 5000


@pytest.mark.parametrize("host", [{}, {"speed": "0.1x"}, {"cores": 1}, {"load": "75%"}])
def test_a_write_to_a_socket_leaves_at_its_own_time(desk, host):
    early, late = map(int, run(desk, "sends", **host)[0].out().split())
    assert early == 0
    # Every second one of the 400 would be late if it left at the end of its turn.
    assert late < 40


@pytest.mark.parametrize(("host", "ratio"), [({}, 1), ({"speed": "0.1x"}, 1), ({"load": "75%"}, 4)])
def test_an_interval_is_its_cpu_time_over_the_share_of_a_core(desk, host, ratio):
    assert float(run(desk, "intervals", **host)[0].out()) == approx(ratio, rel=0.05)


def test_a_disk_still_takes_its_time(desk):
    command = "dd if=/grid/input/file of=/dev/null bs=1000"
    (desk.folder / "file").write_bytes(bytes(2_000_000))
    result = desk.on_one_host(command, cpu="measured", host={"disk": {"read": "1 MB/s"}, "speed": "100x"})
    assert result.took() == approx(2, abs=0.02)


@pytest.mark.parametrize("how", ["deadline", "countdown", "memory"])
def test_a_loop_that_waits_on_the_clock_is_still_parked(desk, how):
    result, turns = run(desk, how, program="polls")
    # Starting the other process or thread takes its time too.
    assert 0 <= float(result.out().split()[0]) - 100e6 < 10_000
    assert turns < 2000
