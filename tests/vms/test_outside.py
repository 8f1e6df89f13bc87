"""A real network stack takes part through an outside interface."""

import json
import os
import subprocess

import pytest
from conftest import PATH, PATIENCE, ROOT
from measuring import pings
from vm_grids import with_vms


def attached(jobs, services=None, **keys):
    experiment = {**with_vms([], jobs, services), "time": {"pace": "1x"}}
    experiment["sites"]["east"]["attach"] = {"interface": "plug", **keys}
    experiment["sites"]["west"]["hosts"]["a1"]["address"] = "10.1.0.1"
    return experiment


def run_beside(desk, script, experiment, *flags, before="true"):
    run = [desk.program, "run", desk.write(experiment), "-o", "run", *flags]
    command = [ROOT / "tests/vms/outside.sh", script, "sh", "-c", f'{before} && exec "$@"', "sh", *run]
    environment = {**desk.as_user["env"], "PATH": PATH}
    return subprocess.run(
        command, cwd=desk.folder, env=environment, capture_output=True, text=True, timeout=PATIENCE
    )


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_namespace_talks_to_the_grid_both_ways(desk, workers):
    data = os.urandom(1_000_000)
    (desk.folder / "data").write_bytes(data)
    script = """
        python3 -m http.server 2> /dev/null &
        until curl -sf -m 20 -o fetched 10.1.0.1:8000/data; do sleep 0.1; done
        ping -c 3 10.1.0.1 > pinged; touch finished
    """
    services = {
        "web": {"hosts": "a1", "run": "cd /grid/input; python3 -m http.server", "ready": {"port": 8000}}
    }
    wait = "until curl -sf 10.200.0.2:8000/finished; do sleep 0.5; done"
    jobs = {
        "main": {"hosts": "a2", "run": f"{wait}; curl -so data 10.200.0.2:8000/data; ping -c 3 10.200.0.2"}
    }
    result = run_beside(desk, script, attached(jobs, services), "--workers", workers)
    assert result.returncode == 0, result.stderr
    assert (
        (desk.folder / "fetched").read_bytes()
        == (desk.folder / "run/hosts/a2.west/data").read_bytes()
        == data
    )
    # Inside, the link's round trip is the least. The machine's load can only add to it.
    inside = pings((desk.folder / "run/logs/main/a2.west.out").read_text())
    assert (len(inside), min(inside.values()) >= 49.9) == (3, True)
    assert len(pings((desk.folder / "pinged").read_text())) == 3
    assert not json.loads((desk.folder / "run/summary.json").read_text())["repeatable"]


def test_a_run_that_cannot_keep_its_pace_says_so(desk):
    result = run_beside(
        desk, "true", attached({"main": {"hosts": "a1", "run": "sleep 600"}}), "--pace", "100000x"
    )
    assert result.returncode == 0
    assert "cannot keep the run's pace; to machines outside" in result.stderr


@pytest.mark.parametrize(
    ("keys", "flags", "before", "status", "words"),
    [
        ({}, ["--pace", "max"], "true", 2, "must be paced"),
        ({}, ["--network", "flow"], "true", 2, "`network: flow`"),
        ({"addresses": "192.168.0.0/16"}, [], "true", 2, "not a part of 10.0.0.0/8"),
        ({"interface": "none"}, [], "true", 3, 'no interface "none"'),
        ({}, [], "ip link set plug down", 3, "is down"),
        ({}, [], "ip address add 10.9.9.9/24 dev plug", 3, "has an IPv4 address"),
    ],
)
def test_an_interface_that_cannot_serve_is_refused(desk, keys, flags, before, status, words):
    experiment = attached({"main": {"hosts": "a1", "run": "true"}}, **keys)
    result = run_beside(desk, "true", experiment, *flags, before=before)
    assert (result.returncode, words in result.stderr) == (status, True), result.stderr
