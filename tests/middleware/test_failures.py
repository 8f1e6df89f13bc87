"""Middleware on a grid that fails."""

import re

import pytest
from conftest import two_sites

pytestmark = pytest.mark.both_networks


def test_gridftp_restarts_a_transfer_after_an_outage(grid):
    result = grid.example("outage")
    assert result.out("fetch") == "data: OK\n"
    # The link is back at 82 s. To send the whole file again would take this long.
    assert 82 < result.job("fetch")["end"] < 82 + 20e6 * 8 / (10e6 * 1448 / 1538)


def test_without_restart_the_transfer_fails(desk):
    example = desk.program.parents[1] / "share/vgrid/outage.yaml"
    assert 22 < desk.run(example, "--set", "restart=-nodcau", expect=1).job("fetch")["end"] < 82


def test_slurm_requeues_the_job_of_a_crashed_node(grid):
    result = grid.example("crash")
    assert re.fullmatch(
        r"start 0 on node1.west at 00:00:..\nstart 1 on node2.east at 00:(0[6-9]|1[0-4]):..\ndone on node2.east\n",
        result.out("submit"),
    )
    assert result.out("later") == "node1.west\nnode2.east\n"


def test_components_come_back_after_a_reboot(grid):
    script = (
        "grid-proxy-init -q && ssh b1 id -un && globus-url-copy gsiftp://b1.east/etc/hostname - && "
        "globus-job-run b1.east /bin/hostname && hostname | xrdcp -s - root://b1//data/f && xrdcp -s root://b1//data/f -"
    )
    experiment = two_sites({"main": {"hosts": "a1", "at": "5 min", "user": "grid", "run": script}})
    experiment["use"] = {
        "login": {"component": "ssh"},
        "files": {"component": "gridftp", "with": {"servers": "b1"}},
        "gate": {"component": "gram", "with": {"gatekeepers": "b1"}},
        "store": {"component": "xrootd", "with": {"redirector": "b1", "servers": "b2"}},
    }
    experiment["events"] = [
        {"at": "2 min", "hosts": "east", "set": {"state": "down"}},
        {"at": "3 min", "hosts": "east", "set": {"state": "up"}},
    ]
    assert grid.run(experiment).out().split() == ["grid", "b1.east", "b1.east", "a1.west"]
