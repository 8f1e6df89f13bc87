"""`sweep --until-failure` finds faults that have been planted, and prints a command that shows them again."""

import shlex
from xml.etree import ElementTree

import pytest
import yaml

NOISE = {"every": {"mean": "1 s"}, "hosts": "solo", "set": {"load": "10%"}, "for": "100 ms"}
STEPS = {"every": {"mean": "30 s"}, "hosts": "solo", "set": {"clock": "-500 ms"}}


def planted(desk, fault, cpu="fixed", **top):
    desk.add("planted")
    return {
        "sites": {"lab": {"hosts": {"solo": {"cores": 2}}}},
        "jobs": {"main": {"hosts": "solo", "run": ["/grid/input/planted", fault]}},
        **top,
        "models": {"cpu": cpu, **top.get("models", {})},
    }


def search(desk, experiment, *flags):
    """Returns what the sweep has printed, and what its command prints."""
    sweep = desk.vgrid(
        "sweep", desk.write(experiment), "--repeat", 200, "--until-failure", "-o", "my sweep", *flags
    )
    assert sweep.returncode == 1, sweep.stderr
    _, *command = shlex.split(sweep.stdout.splitlines()[-1])
    repeats = [desk.vgrid(*command) for _ in range(3)]
    assert [again.returncode for again in repeats] == [1] * 3
    return sweep.stdout, repeats[0].stderr


@pytest.mark.parametrize(
    ("fault", "words"), [("update", "exited with status 1"), ("order", "transfer (planted")]
)
def test_a_random_schedule_finds_a_race(desk, fault, words):
    desk.run(planted(desk, fault))
    assert words in search(desk, planted(desk, fault, models={"schedule": "random"}))[1]


@pytest.mark.parametrize(("cpu", "command"), [("fixed", "run"), ("measured", "replay")])
def test_a_step_of_the_clock_breaks_a_lease_and_the_other_events_are_dropped(desk, cpu, command):
    desk.run(planted(desk, "lease", cpu, events=[NOISE]))
    found, _ = search(desk, planted(desk, "lease", cpu, events=[NOISE, STEPS]), "--junit", "runs.xml")
    assert "It needs 1 of its" in found and f"vgrid {command} " in found
    (event,) = yaml.safe_load((desk.folder / "my sweep/failure/experiment.yaml").read_text())["events"]
    assert event["set"] == {"clock": "-500 ms"} and "every" not in event

    (suite,) = ElementTree.parse(desk.folder / "runs.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("200", "1")
    assert suite.find("testcase/failure").get("message") == "job main on solo.lab exited with status 1"
    assert len(suite.findall("testcase/skipped")) == int(suite.get("skipped")) > 0


def test_with_no_failure_all_seeds_are_run(desk):
    sweep = desk.vgrid("sweep", desk.write(planted(desk, "lease")), "--repeat", 3, "--until-failure")
    assert sweep.returncode == 0 and "3 ok" in sweep.stdout
