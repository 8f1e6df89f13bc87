"""The monitors, and the broker study that uses them."""

import csv
import re
import runpy

import pytest
from conftest import ROOT, two_sites
from pytest import approx

Forecaster = runpy.run_path(ROOT / "configs/components/nws/forecaster.py")["Forecaster"]


@pytest.mark.parametrize(
    ("values", "expected", "kind"),
    [
        (range(40), 39, "last"),
        ([10, 10, 10, 90] * 10, 10, "median"),
        ([9, 11, 11, 9, 11, 9, 9, 11] * 8, 10, ""),
    ],
)
def test_the_predictor_that_suits_a_series_answers(values, expected, kind):
    forecaster = Forecaster()
    for value in values:
        forecaster.add(value)
    forecast, _, name = forecaster.forecast()
    assert forecast == approx(expected, abs=1) and name.startswith(kind)


def test_forecasts_follow_the_load_and_the_bandwidth(grid):
    ask = "nws cpu b1; nws bandwidth a1 b1; nws latency a1 b1; nws cpu b2"
    jobs = {
        name: {"hosts": "a1", "after": "nws", "at": at, "run": ask}
        for name, at in [("a", "25 s"), ("b", "85 s")]
    }
    experiment = two_sites(jobs, bandwidth="8 Mbit/s", latency="2 ms")
    experiment["use"] = {"nws": {"component": "nws", "with": {"server": "a1", "hosts": "east"}}}
    experiment["events"] = [
        {"at": "30 s", "hosts": "b1", "set": {"load": "75%"}},
        {"at": "30 s", "link": "wan", "set": {"bandwidth": "2 Mbit/s"}},
    ]
    result = grid.run(experiment)
    goodput = 1448 / 1538
    for name, expected in {"a": [1, 8e6 * goodput, 0.0043, 1], "b": [0.25, 2e6 * goodput, 0.0048, 1]}.items():
        assert [float(line.split()[-3]) for line in result.out(name).splitlines()] == approx(
            expected, rel=0.1
        )


def test_the_brokers_policies_place_the_tasks_as_they_say(desk):
    example = desk.program.parents[1] / "share/vgrid/broker.yaml"
    vary = ["--vary", "policy=round-robin,cheapest,fastest,forecast"]
    assert desk.vgrid("sweep", example, *vary, "-o", "out").returncode == 0
    with (desk.folder / "out/sweep.csv").open() as table:
        runs = {row["policy"]: row for row in csv.DictReader(table)}
    # Times are measured, so a policy that aims at the deadline can miss it with its last tasks.
    assert all(16 <= int(run["done"]) <= 24 for run in runs.values())
    # The same work costs twice as much at the centre as on the campus, and four times as much in the cloud.
    each = {policy: float(run["cost"]) / int(run["done"]) for policy, run in runs.items()}
    assert min(each, key=each.get) == "cheapest"
    logs = (desk.folder / "out/runs").glob("*/1/logs/sweep/*.out")
    placed = [[int(count) for count in re.findall(r"(\d+) on", log.read_text())] for log in logs]
    assert len(placed) == 4 and any(max(counts) - min(counts) <= 1 for counts in placed)
