"""The CPU model, and threads that spin."""

import statistics

import pytest
import yaml
from pytest import approx
from steady import check_ratio, natively

# A chain of dependent multiplications is steady to 1%. Timer interrupts add up to 3% more.
NOISE = 0.05
CALLS = "dd if=/dev/zero of=/dev/null bs=1 count=1000"


def busy_time(desk, threads, **host):
    desk.add("busy")
    return float(desk.on_one_host(["/grid/input/busy", str(threads), "50"], cpu="measured", host=host).out())


@pytest.mark.parametrize(("speed", "ratio"), [("0.5x", 2), ("0.1x", 10)])
def test_time_follows_speed(desk, speed, ratio):
    check_ratio(lambda: busy_time(desk, 1, speed=speed) / busy_time(desk, 1), ratio, NOISE)


def test_time_at_full_speed_is_the_machines(desk):
    check_ratio(lambda: busy_time(desk, 1) / natively(desk.folder / "busy", "1", "5"), 10, NOISE)


@pytest.mark.parametrize(("cores", "ratio"), [(8, 1), (2, 4)])
def test_threads_share_the_cores(desk, cores, ratio):
    check_ratio(lambda: busy_time(desk, 8, cores=cores) / busy_time(desk, 1), ratio, NOISE)


def test_load_takes_its_share(grid):
    assert grid.on_one_host(CALLS, host={"load": "75%"}).took() == approx(
        4 * grid.on_one_host(CALLS).took(), rel=0.01
    )


def test_a_flop_rate_is_held_against_the_calibration(desk):
    rated = desk.on_one_host(CALLS, host={"speed": "2 Gflop/s"}, calibration={"core": "8 Gflop/s"})
    assert rated.took() == approx(4 * desk.on_one_host(CALLS).took(), rel=0.01)


def test_flop_rates_give_times_in_proportion(desk):
    check_ratio(
        lambda: busy_time(desk, 1, speed="1 Gflop/s") / busy_time(desk, 1, speed="3 Gflop/s"), 3, NOISE
    )


def test_replaced_calls_cost_what_the_calibration_says(desk):
    script = "import os\nfor _ in range(1000): os.sched_yield()"
    result = desk.on_one_host(
        ["python3", "-c", script], cpu="measured", calibration={"calls": {"call": "1 s"}}
    )
    idle = desk.on_one_host(
        ["python3", "-c", "import os"], cpu="measured", calibration={"calls": {"call": "1 s"}}
    )
    assert result.took() - idle.took() == approx(1000, rel=0.01)
    costs = yaml.safe_load((result.folder / "resolved.yaml").read_text())["calibration"]["calls"]
    assert costs["call"] == "1 s"
    assert float(costs["tcp_send"].split()[0]) > 0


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
    assert len({grid.on_one_host(["/grid/input/spin", how]).summary["fingerprint"] for _ in range(10)}) == 1


def test_threads_that_count_in_the_same_word_do_not_wake_each_other_in_every_round(desk):
    desk.add("spin")
    result = desk.on_one_host(["/grid/input/spin", "shared"], cpu="measured", host={"cores": 4})
    assert float(result.out()) >= 0
    # They make millions of rounds.
    assert result.rows("SELECT turns FROM workers")[0][0] < 2000


def test_a_loop_does_not_lock_in_phase_with_the_fixed_clock(desk):
    script = """if True:
        import time
        for phase in range(4):
            time.monotonic_ns()
            print(any(time.monotonic_ns() // 10**5 != time.monotonic_ns() // 10**5 for _ in range(2000)))
    """
    assert desk.on_one_host(["python3", "-c", script]).out().split() == ["True"] * 4


@pytest.mark.parametrize(
    ("limit", "status"), [({"job": {"timeout": "1 s"}}, "failed"), ({"time": {"limit": "1 s"}}, "timeout")]
)
def test_an_endless_computation_meets_its_limit_under_the_fixed_model(desk, limit, status):
    result = desk.on_one_host("awk 'BEGIN {for (x = 1;;) x = x * 3 % 1000003}'", expect=1, **limit)
    assert (result.summary["status"], result.summary["virtual_seconds"]) == (status, approx(1, abs=0.01))


@pytest.mark.parametrize("cpu", ["fixed", "measured"])
def test_a_cpu_timer_keeps_firing_at_a_spinning_thread(desk, cpu):
    desk.add("polls")
    microseconds, ticks = map(
        float, desk.on_one_host(["/grid/input/polls", "profile"], cpu=cpu).out().split()
    )
    assert (microseconds, ticks) == (approx(100 * 10_000, rel=0.01), 100)


def test_a_spin_keeps_its_core_busy(grid):
    grid.add("oddities")
    result = grid.on_one_host(["/grid/input/oddities", "spin"], job={"timeout": "1 h", "expect": "any"})
    assert (result.took(), result.job()["cpu_seconds"]) == approx((3600, 3600), rel=1e-6)
