"""Searching a sweep for its best combination. The unit tests try the method on more surfaces."""

import csv

import pytest

# 200 points. A run takes 20 + 1000 / (nodes * speed) + nodes seconds.
EXPERIMENT = {
    "vars": {"nodes": 1, "speed": 1},
    "models": {"cpu": "fixed", "network": "flow"},
    "sites": {"lab": {"hosts": {"n[1-$<nodes>]": {"price": {"host_hour": "$<2 + speed * speed / 3>"}}}}},
    "jobs": {"main": {"hosts": "n1", "run": ["sleep", "$<20 + 1000 / (nodes * speed) + nodes>"]}},
}
NODES, SPEEDS = range(1, 21), range(1, 11)
VARY = ["--vary", f"nodes={','.join(map(str, NODES))}", "--vary", f"speed={','.join(map(str, SPEEDS))}"]


def search(desk, *flags):
    return desk.vgrid("sweep", desk.write(EXPERIMENT), *VARY, "--minimize", "cost", *flags, "-o", "out")


def runs(desk):
    with (desk.folder / "out/sweep.csv").open() as table:
        return list(csv.DictReader(table))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_it_finds_the_best_of_200_points_in_40_runs_and_resumes(desk, seed):
    times = {(nodes, speed): 20 + 1000 / (nodes * speed) + nodes for nodes in NODES for speed in SPEEDS}
    costs = {(n, s): time * n * (2 + s * s / 3) for (n, s), time in times.items() if time <= 57}
    flags = ["--subject-to", "virtual_seconds <= 57 s", "--seed", seed, "--budget"]
    assert search(desk, *flags, 10).returncode in (0, 1)
    first = runs(desk)
    result = search(desk, *flags, 40)
    assert result.returncode == 0 and "with 10 of 40 runs done" in result.stderr
    assert "Best: nodes={}, speed={} ".format(*min(costs, key=costs.get)) in result.stdout
    assert "±" in result.stdout.splitlines()[-2]
    assert len(first) == 10 and len(runs(desk)) <= 40 and all(run in runs(desk) for run in first)


def test_it_says_when_nothing_keeps_to_the_bounds(desk):
    result = search(desk, "--subject-to", "virtual_seconds <= 1", "--budget", 4, "-j", 2)
    assert (result.returncode, len(runs(desk))) == (1, 4)
    assert "No combination" in result.stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--subject-to", "price <= 3"], "unknown metric"),
        (["--subject-to", "cost = 3"], "METRIC <= VALUE"),
        (["--subject-to", "cost <= much"], "not a plain number"),
        (["--budget", 0], "1 or more"),
    ],
)
def test_a_bad_goal_is_refused_before_anything_is_written(desk, flags, message):
    result = search(desk, *flags)
    assert (result.returncode, (desk.folder / "out").exists()) == (2, False)
    assert message in result.stderr
