"""User and system time, RLIMIT_CPU, and the records of CPU time."""

import json
import signal
import sqlite3
from contextlib import closing

from pytest import approx

SCENE = ["/usr/bin/python3", "/grid/input/cpu_times.py"]
UNCERTAIN = ["uncertain_seconds"] + [
    f"uncertain_{x}_seconds" for x in ("short_turns", "spins", "disturbance", "contention")
]


def scene(grid, name, **options):
    grid.add("cpu_times.py")
    return json.loads(grid.on_one_host([*SCENE, name], **options).out())


def test_the_cpu_limit_counts_virtual_time(grid):
    assert scene(grid, "limits") == {
        "shown": ["Max", "cpu", "time", "30", "40", "seconds"],
        "soft": [signal.SIGXCPU, approx(30, abs=0.001)],
        "raised": [7, 8],
        "hard": [signal.SIGKILL, approx(8, abs=0.001)],
    }


def test_sigxcpu_comes_each_second_from_the_soft_limit(desk):
    # On a busy machine a slice can overrun by two ticks of 4 ms, which is 0.16 s at this speed.
    assert scene(desk, "warnings", cpu="measured", host={"speed": "0.05x"}) == approx([10, 11, 12], abs=0.2)


def test_work_in_the_kernel_is_system_time(grid):
    seen = scene(grid, "children", cpu="measured")
    # Natively each is over 95% of one kind. The kernel tells them apart by about a hundred samples.
    assert seen["read_zeros"][1] > 0.8 * sum(seen["read_zeros"])
    assert seen["compute"][0] > 0.8 * sum(seen["compute"])
    assert seen["sum"] == approx(
        [a + b for a, b in zip(seen["read_zeros"], seen["compute"], strict=True)], abs=0.011
    )


def test_all_views_agree_and_the_virtual_timer_counts_user_time(desk):
    views = scene(desk, "views", host={"speed": "0.002x"})
    assert views[0][1] > 0.1
    assert views == [approx([1, views[0][1]], abs=0.03)] * 6


def test_a_deadlock_charges_a_spin_only_until_the_reported_end(desk):
    desk.add("cpu_times.py")
    # A load that repeats keeps the clock going until vgrid gives up, a day later.
    (desk.folder / "load.csv").write_text("0 s,0%\n3 s,0%\n4 s,0%\n")
    result = desk.run(
        {
            "models": {"cpu": "fixed"},
            "sites": {"lab": {"hosts": {"a": {}, "b": {}}}},
            "traces": [{"hosts": "a", "set": "load", "file": "load.csv", "repeat": True}],
            "jobs": {
                "main": {"hosts": "a", "run": [*SCENE, "spin"]},
                "late": {"hosts": "b", "run": "sleep 5"},
            },
        },
        expect=1,
    )
    end = result.summary["virtual_seconds"]
    assert (result.summary["status"], end) == ("deadlock", approx(5, abs=0.1))
    assert result.job()["cpu_seconds"] == approx(end, abs=0.001)
    for query in (
        "SELECT cpu_seconds, computing_seconds FROM jobs WHERE host LIKE 'a%'",
        "SELECT cpu_seconds, computing_seconds FROM processes WHERE host LIKE 'a%'",
        "SELECT max(end), sum(busy_cores * (end - start)) FROM host_series WHERE host LIKE 'a%'",
    ):
        assert result.rows(query) == [approx((end, end), abs=0.02)]


def test_uncertain_time_is_recorded_and_older_records_still_open(desk):
    result = desk.on_one_host("sleep 1")
    assert result.job()["uncertain_seconds"] == dict.fromkeys(
        ("total", "short_turns", "spins", "disturbance", "contention"), 0
    )
    assert result.rows(f"SELECT {', '.join(UNCERTAIN)} FROM jobs") == [(0, 0, 0, 0, 0)]
    with closing(sqlite3.connect(result.folder / "results.sqlite")) as database:
        database.executescript("DROP TABLE link_changes; DROP TABLE blocked")
        for column in ("back_bandwidth", "back_latency", "back_loss"):
            database.execute(f"ALTER TABLE links DROP COLUMN {column}")
        for column in UNCERTAIN:
            database.execute(f"ALTER TABLE jobs DROP COLUMN {column}")
    for flags in ([], ["--trace"]):
        assert desk.vgrid("report", result.folder, *flags).returncode == 0
