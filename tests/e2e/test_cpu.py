"""The CPU model, and threads that spin."""

import resource
import statistics
import subprocess

import pytest
from pytest import approx

# bench/accuracy measures the error. These checks leave room for a machine that is doing other things.
NOISE = 0.2
CALLS = "dd if=/dev/zero of=/dev/null bs=1 count=1000"


def busy_once(desk, threads, **host):
    desk.add("busy")
    return float(desk.on_one_host(["/grid/input/busy", str(threads), "50"], cpu="measured", host=host).out())


def busy_time(desk, threads, **host):
    return statistics.median(busy_once(desk, threads, **host) for _ in range(3))


def test_time_follows_speed(desk):
    # The machine's own speed drifts, so each ratio is of runs that follow one another.
    rounds = [[busy_once(desk, 1, speed=speed) for speed in ("0.5x", "1x", "0.1x")] for _ in range(7)]
    ratios = zip(*((half / full, tenth / full) for half, full, tenth in rounds), strict=True)
    assert [statistics.median(each) for each in ratios] == approx([2, 10], rel=NOISE)


def test_time_at_full_speed_is_the_machines(desk):
    desk.add("busy")
    # CPU time, as the clock would also count the turns of other programs.
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    subprocess.run([desk.folder / "busy", "1", "500"], check=True, stdout=subprocess.DEVNULL)
    native = (resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before) / 10
    assert busy_time(desk, 1) == approx(native, rel=NOISE)


def test_threads_share_the_cores(desk):
    one = busy_time(desk, 1, cores=8)
    assert (busy_time(desk, 8, cores=8) / one, busy_time(desk, 8, cores=2) / one) == approx((1, 4), rel=NOISE)


def test_load_takes_its_share(grid):
    assert grid.on_one_host(CALLS, host={"load": "75%"}).took() == approx(
        4 * grid.on_one_host(CALLS).took(), rel=0.01
    )


def test_a_flop_rate_is_held_against_the_calibration(desk):
    rated = desk.on_one_host(CALLS, host={"speed": "2 Gflop/s"}, calibration={"core": "8 Gflop/s"})
    assert rated.took() == approx(4 * desk.on_one_host(CALLS).took(), rel=0.01)
    assert busy_time(desk, 1, speed="1 Gflop/s") / busy_time(desk, 1, speed="3 Gflop/s") == approx(
        3, rel=2 * NOISE
    )


def test_computing_is_free_under_the_fixed_model(grid):
    grid.add("busy")
    short, long = (grid.on_one_host(["/grid/input/busy", "2", millions]) for millions in ("001", "500"))
    assert short.summary["fingerprint"] == long.summary["fingerprint"]
    assert long.summary["repeatable"]


@pytest.mark.parametrize("how", ["bare", "pause", "getppid", "yield", "poll", "clock", "count"])
@pytest.mark.parametrize("cpu", ["fixed", "measured"])
def test_a_spinning_thread_sees_its_flag_in_time(desk, how, cpu):
    desk.add("spin")
    # A measured turn also counts whatever the machine takes from it.
    repeats = 5 if cpu == "measured" else 1
    runs = [desk.on_one_host(["/grid/input/spin", how], cpu=cpu) for _ in range(repeats)]
    assert 0 <= statistics.median(float(run.out()) for run in runs) < 200
    assert runs[0].summary["repeatable"] == (cpu == "fixed")


@pytest.mark.parametrize("how", ["pause", "count"])
def test_a_spin_repeats(grid, how):
    grid.add("spin")
    assert (
        len({grid.on_one_host(["/grid/input/spin", how]).summary["fingerprint"] for _ in range(10)}) == 1
    )


def test_a_spin_keeps_its_core_busy(grid):
    grid.add("oddities")
    result = grid.on_one_host(["/grid/input/oddities", "spin"], job={"timeout": "1 h", "expect": "any"})
    assert (result.took(), result.job()["cpu_seconds"]) == approx((3600, 3600), rel=1e-6)
