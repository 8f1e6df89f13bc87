"""The command line: bad files, check, doctor, exec, shell and the terminal."""

import json
import os
import re
import subprocess
import sys

import pytest
from conftest import PATIENCE, ROOT, two_sites
from pytest import approx
from watching import Terminal

GOOD = """\
vgrid: 1
time: {limit: 1 h}
sites:
  west:
    hosts:
      store: {cores: 2}
  east:
    hosts:
      node[1-4]: {}
links:
  wan: {between: [west, east], bandwidth: 1 Gbit/s, latency: 25 ms}
jobs:
  first: {hosts: store, run: "true"}
  second: {hosts: east, run: "true", after: first}
"""


def test_a_bad_file_is_refused_before_anything_starts(desk):
    result = desk.vgrid("run", desk.write(GOOD.replace("cores", "coers")))
    assert result.returncode == 2 and "test.yaml:6: sites.west.hosts.store.coers" in result.stderr
    assert os.listdir(desk.folder) == ["test.yaml"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["run"],
        ["rnu"],
        ["run", "absent.yaml"],
        ["run", "."],
        *(
            ["run", "test.yaml", *flags]
            for flags in (
                ["--workers", "0"],
                ["--network", "fluid"],
                ["--pcap", "none"],
                ["--pcap", "wan", "--network", "flow"],
                ["--cpu", "fast"],
                ["--set", "none=1"],
                ["--pace", "2"],
                ["-o", "."],
            )
        ),
    ],
)
def test_bad_usage(desk, arguments):
    desk.write(GOOD)
    result = desk.vgrid(*arguments)
    assert (result.returncode, bool(result.stderr), os.listdir(desk.folder)) == (2, True, ["test.yaml"])


def test_each_run_gets_a_folder_of_its_own(grid):
    assert [grid.vgrid("run", grid.write(GOOD), "--quiet").stdout for _ in range(2)] == ["", ""]
    assert [
        bool(re.fullmatch(r"test-\d{8}-\d{6}(-2)?", name)) for name in os.listdir(grid.folder / "results")
    ] == [True] * 2


def test_check_describes_the_grid(desk):
    about = json.loads(desk.vgrid("check", desk.write(GOOD), "--json").stdout)
    assert [about[key] for key in ("hosts", "sites", "routers", "links", "cores")] == [5, 2, 0, 1, 6]
    assert desk.vgrid("check", "test.yaml", "--path", "store", "node3").stdout == (
        "route:      store.west -> west -> east -> node3.east\n"
        "round trip: 50.1 ms\n"
        "bottleneck: 1 Gbit/s (wan)\n"
        "ping:       50.102 ms\n"
        "TCP:        at most 941.482 Mbit/s, with an MTU of 1500\n"
    )


@pytest.mark.parametrize(
    "example", sorted({path.name for path in (ROOT / "configs").glob("*.yaml")} - {"htcondor.yaml"})
)
def test_every_example_is_valid(desk, example):
    assert desk.vgrid("check", ROOT / "configs" / example).returncode == 0


def test_the_htcondor_example_names_what_its_root_lacks(desk):
    process = desk.vgrid("check", ROOT / "configs/htcondor.yaml", "--set", f"root={desk.folder}")
    assert process.returncode == 2 and "condor" in process.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("limit", "finding", "advice"),
    [("listener", "no other seccomp listener", "supervisor"), ("no-mounts", "user namespaces", "apparmor")],
)
def test_doctor_names_what_confines_it(desk, limit, finding, advice):
    command = [sys.executable, ROOT / "tests/guests/confined.py", limit, desk.program, "doctor"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 3
    assert re.search(f"FAIL  {finding}.*\n.*{advice}", result.stdout)


def test_doctor(grid):
    result = grid.vgrid("doctor")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "This machine can run vgrid.")


def test_the_support_page_is_the_tables(desk):
    assert desk.vgrid("doctor", "--calls").stdout == (ROOT / "docs/system-calls.md").read_text()


def test_exec_runs_a_command_beside_the_services(grid):
    services = {"iperf": {"hosts": "b1", "run": "sleep 60; iperf3 -s", "ready": {"port": 5201}}}
    name = grid.write(two_sites({"never": {"hosts": "a1", "run": "exit 1"}}, services))
    script = "date +%T; wc -c; iperf3 -c b1 -n 1K > /dev/null && echo reached >&2; exit 7"
    result = grid.vgrid("exec", name, "a2", "--", "sh", "-c", script, input="x" * 300000)
    assert (result.returncode, result.stdout, result.stderr) == (7, "00:01:00\n300000\n", "reached\n")
    assert os.listdir(grid.folder) == ["test.yaml"]


def test_a_shell_has_job_control(grid):
    terminal = Terminal(grid, "shell", grid.write(GOOD), "node2")
    terminal.expect(r"root@node2.*# ")
    terminal.expect(r"running\r\n", "sh -c 'echo runn\"\"ing; exec sleep 1000'\n")
    terminal.expect(r"Stopped", "\x1a")
    terminal.expect(r"Running", "bg; jobs\n")
    terminal.expect(r"again\r\n", "sh -c 'echo aga\"\"in; exec sleep 1000'\n")
    terminal.expect(r"# ", "\x03")
    terminal.expect(r"status 130", "echo status $?\n")
    terminal.expect(r"exit\r\n", "exit 5\n")
    assert terminal.process.wait(PATIENCE) == 5


def test_a_terminal_shows_progress(grid):
    name = grid.write(two_sites({"main": {"hosts": "a1", "run": "sleep 1000"}}))
    terminal = Terminal(grid, "run", name, "--pace", "1x")
    first, second = (
        float(terminal.expect(r"\r([\d.]+) s virtual, [\d.]+ s real .*?0 of 1 job ended")[1])
        for _ in range(2)
    )
    terminal.process.terminate()
    assert terminal.process.wait(PATIENCE) == 130
    assert second > first


def test_a_pace_holds_virtual_time_back(grid):
    summary = grid.on_one_host("sleep 0.5", time={"pace": "0.5x"}).summary
    assert summary["wall_seconds"] >= 1
    assert summary["fingerprint"] == grid.on_one_host("sleep 0.5").summary["fingerprint"]


def test_traced_calls_have_virtual_times(grid):
    result = grid.on_one_host(["sleep", "90"], "--trace-calls")
    log = (result.folder / "calls/solo.lab.log").read_text()
    assert 'openat(AT_FDCWD, "/etc/ld.so.cache"' in log
    assert float(
        re.search(r"^([\d.]+) \[2\] clock_nanosleep\(CLOCK_REALTIME, 0, 90 s, \w+\) = 0$", log, re.M)[1]
    ) == approx(90, abs=0.001)
