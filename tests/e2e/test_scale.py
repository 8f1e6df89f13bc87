"""Large grids, and the limits of the machine."""

import json
import os
import resource

import pytest
from conftest import two_sites


def crowd(hosts, run):
    return {
        "models": {"cpu": "fixed", "network": "flow"},
        "sites": {"lab": {"hosts": f"n[1-{hosts}]"}},
        "jobs": {"main": {"hosts": "all", "run": run}},
    }


def run_under(grid, limit, value, experiment):
    process = grid.start(
        "run",
        grid.write(experiment),
        "-o",
        "out",
        preexec_fn=lambda: resource.setrlimit(limit, (value, value)),
    )
    return process.communicate()[1], process.returncode


def test_a_run_is_refused_with_the_descriptors_that_it_needs(grid):
    message, status = run_under(grid, resource.RLIMIT_NOFILE, 300, crowd(1, "true"))
    assert (status, (grid.folder / "out").exists()) == (3, False)
    assert "(RLIMIT_NOFILE, ulimit -Hn) is 300, and at least 512 is needed" in message


def test_hosts_may_need_more_descriptors_than_the_worker_can_have(grid):
    # Each has a listener and two pipes, and prints once all have started.
    experiment = crowd(200, ["sh", "-c", "sleep 1; echo $VGRID_HOST"])
    assert run_under(grid, resource.RLIMIT_NOFILE, 512, experiment) == ("", 0)
    logs = (grid.folder / "out/logs/main").glob("*.out")
    assert {log.read_text() for log in logs} == {f"n{number}.lab\n" for number in range(1, 201)}


def test_a_run_that_uses_up_its_descriptors_later_names_the_limit(grid):
    wait = "import socket, select; select.select([socket.socket(2, 2) for _ in range(400)], [], [], 1)"
    message, status = run_under(grid, resource.RLIMIT_NOFILE, 512, crowd(2, ["python3", "-c", wait]))
    assert (status, "ulimit -Hn" in message) == (3, True), message


def test_an_ordinary_user_is_refused_for_processes(grid):
    if grid.user is None and os.geteuid() == 0:
        pytest.skip("root has no such limit")
    message, status = run_under(grid, resource.RLIMIT_NPROC, 1000, crowd(600, "true"))
    assert (status, "(RLIMIT_NPROC, ulimit -u) is 1000, and at least 1208" in message) == (3, True), message


def test_a_million_hosts_are_refused_for_memory(desk):
    result = desk.vgrid("run", desk.write(crowd(1_000_000, "true")))
    assert (result.returncode, "(MemAvailable) is " in result.stderr) == (3, True), result.stderr


@pytest.mark.both_networks
def test_hosts_that_run_nothing_are_not_made(desk):
    experiment = two_sites({"main": {"hosts": "a1", "run": "ping -c 1 idle100000"}})
    experiment["sites"]["east"]["hosts"]["idle[1-100000]"] = {}
    result = desk.run(experiment)
    assert [path.name for path in (result.folder / "hosts").iterdir()] == ["a1.west"]
    assert json.loads(desk.vgrid("check", "test.yaml", "--json").stdout)["hosts"] == 100004
