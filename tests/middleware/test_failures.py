"""Middleware on a grid that fails."""

import re

import pytest
from conftest import two_sites

pytestmark = pytest.mark.both_networks


@pytest.mark.long("user")
def test_gridftp_restarts_a_transfer_after_an_outage(grid):
    result = grid.example("outage")
    assert result.out("verify") == "data: OK\n"
    assert result.job("copy")["end"] > 82
    # In the 12 s before the outage the link carried at most 14 MB, and little of that is sent again.
    (rest,) = re.findall(
        r"NBYTES=(\d+)", (result.folder / "hosts/store.west/gridftp-transfers.log").read_text()
    )[-1:]
    assert 6e6 < int(rest) < 15e6


def test_without_restart_the_transfer_fails(desk):
    example = desk.program.parents[1] / "share/vgrid/outage.yaml"
    assert 22 < desk.run(example, "--set", "restart=-quiet", expect=1).job("copy")["end"] < 82


def test_slurm_requeues_the_job_of_a_crashed_node(grid):
    result = grid.example("crash")
    assert re.fullmatch(
        r"start 0 on node1.west at 00:00:..\n"
        r"start 1 on node2.east at 00:(0[6-9]|1[0-4]):..\ndone on node2.east\n",
        result.out("submit"),
    )
    assert result.out("later") == "node1.west\nnode2.east\n"


@pytest.mark.long("root")
def test_components_come_back_after_a_reboot(grid):
    script = (
        "grid-proxy-init -q && ssh b1 id -un && globus-url-copy gsiftp://b1.east/etc/hostname - && "
        "globus-job-run b1.east /bin/hostname && "
        "hostname | xrdcp -s - root://b1//data/f && xrdcp -s root://b1//data/f -"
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
