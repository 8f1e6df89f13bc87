"""results.sqlite and the trace, against theory."""

import json
import re
import subprocess

import pytest
from conftest import ROOT, Result, two_sites
from measuring import IPERF, iperf_job
from pytest import approx
from watching import until

SPENT = "computing_seconds, core_wait_seconds, disk_wait_seconds, network_wait_seconds"


def test_the_manual_names_every_table_and_column(desk):
    result = desk.on_one_host("true")
    manual = (ROOT / "docs/records.md").read_text()
    for (table,) in result.rows("SELECT name FROM sqlite_schema WHERE type = 'table'"):
        (row,) = (line for line in manual.splitlines() if line.startswith(f"| `{table}` |"))
        columns = {name for (name,) in result.rows("SELECT name FROM pragma_table_info(?)", table)}
        assert columns <= set(re.findall(r"`(\w+)`", row)), table
    assert result.rows("PRAGMA user_version") == [(1,)]


def test_a_run_records_its_version_machine_and_programs(grid):
    files = {"script": "#!/bin/sh\n/bin/sleep 2; exit 3\n"}
    result = grid.on_one_host(
        ["./script", "a'; DROP TABLE run; --"], cpu="measured", job={"files": files, "expect": 3}
    )
    assert f"vgrid {result.rows('SELECT version FROM run')[0][0]}\n" == grid.vgrid("--version").stdout

    def hash_of(path):
        return subprocess.run(["xxh128sum", path], capture_output=True, text=True).stdout.split()[0]

    script, sleep = hash_of(result.folder / "hosts/solo.lab/script"), hash_of("/bin/sleep")
    assert {script, sleep, hash_of("/bin/sh")} == {
        hash for (hash,) in result.rows("SELECT hash FROM programs")
    }
    assert result.rows("SELECT id, parent, command, program, exit, round(end - start) FROM processes") == [
        (0, None, "/bin/sh ./script a'; DROP TABLE run; --", script, 3, 2),
        (1, 0, "/bin/sleep 2", sleep, 0, 2),
    ]
    (costs,) = result.rows(
        "SELECT flop_rate, call_overhead_seconds, own_cpu_seconds, guest_cpu_seconds, turns FROM workers"
    )
    assert min(costs) > 0


def test_three_threads_on_two_cores_wait_for_a_third_of_their_time(desk):
    desk.add("polls")
    job = {"count": 3, "timeout": "30 s", "expect": "any"}
    result = desk.on_one_host(["/grid/input/polls", "deadline"], host={"cores": 2}, job=job)
    for table in ("jobs", "processes"):
        assert (
            result.rows(f"SELECT cpu_seconds, {SPENT} FROM {table}")
            == [approx((20, 20, 10, 0, 0), abs=0.02)] * 3
        )
    assert result.rows("SELECT busy_cores, run_queue FROM host_series WHERE 15 BETWEEN start AND end") == [
        approx((2, 1), abs=0.01)
    ]


def test_waiting_is_split_by_what_it_is_for(desk):
    # 10 MB at 5 MB/s; a round trip of half a second; and a sleep, which is none of the four.
    command = "head -c 10MB /dev/zero > file; sync; ping -c 1 b1; sleep 4"
    experiment = two_sites(
        {"main": {"hosts": "a1", "run": command}}, host={"disk": {"write": "5 MB/s"}}, latency="250 ms"
    )
    result = desk.run(experiment)
    assert result.rows(f"SELECT {SPENT}, end - start FROM jobs") == [approx((0, 0, 2, 0.5, 6.5), abs=0.02)]


@pytest.mark.both_networks
@pytest.mark.parametrize("workers", [1, 2])
def test_connections_and_links_count_what_was_sent(desk, workers):
    jobs = {"one": iperf_job("a1", "-t 3"), "two": iperf_job("a2", "-t 3")}
    result = desk.run(two_sites(jobs, IPERF, bandwidth="10 Mbit/s", latency="5 ms"), "--workers", workers)
    ends = result.rows(
        """SELECT a.host, a.peer, a.established - a.start, b.bytes_sent - a.bytes_received FROM connections a
           JOIN connections b ON (a.host, a.port) = (b.peer, b.peer_port)
           WHERE a.outgoing AND a.bytes_received < 10000"""
    )
    assert ends == [(f"a{n}.west", f"b{n}.east", approx(0.0102, abs=3e-4), 0) for n in (1, 2)]
    ((received,),) = result.rows("SELECT sum(bytes_received) FROM connections WHERE outgoing")
    # iperf3 reads on while it exchanges its results.
    assert 0.95 < received / (3 * 10e6 / 8 * 1448 / 1538) < 1.2
    ((carried, peak, queue),) = result.rows(
        """SELECT sum(bits_per_second * (end - start)) / 8, max(use), max(queue_bytes)
           FROM link_series WHERE link = 'wan' AND sender = 'east'"""
    )
    # What was on its way when the receivers stopped was carried too.
    assert 0.999 < carried / (received * 1538 / 1448) < 1.05
    assert (peak, queue > 3000) == (approx(1, abs=0.02), True)
    assert len(result.rows("SELECT * FROM workers")) == workers


@pytest.mark.both_networks
def test_drops_and_background_traffic_show_on_their_link(desk):
    experiment = two_sites({"main": {"hosts": "a1", "run": "ping -q -c 200 -i 0.01 b1"}}, loss="10%")
    result = desk.run({**experiment, "traffic": [{"from": "a2", "to": "b2", "rate": "30 Mbit/s"}]})
    answered = int(re.search(r"(\d+) received", result.out()).group(1))
    assert result.rows("SELECT sum(drops) FROM link_series") == [(approx(200 - answered),)]
    query = "SELECT use FROM link_series WHERE link = 'wan' AND sender = 'west' AND 1 BETWEEN start AND end"
    assert result.rows(query)[0] == (approx(0.3, abs=0.01),)


def test_a_long_run_keeps_its_totals_in_few_rows(desk):
    ticker = "import time\nfor _ in range(5000): time.sleep(60)"
    result = desk.on_one_host(["python3", "-c", ticker])
    for table in ("job_series", "process_series", "host_series"):
        assert result.rows(f"SELECT count(*) BETWEEN 1 AND 512 FROM {table}") == [(1,)]
    assert result.rows("SELECT sum(busy_cores * (end - start)) FROM host_series") == [
        (approx(result.job()["cpu_seconds"]),)
    ]


def test_recording_changes_nothing(desk):
    experiment = two_sites({"main": iperf_job("a1", "-t 1")}, IPERF, loss="1%", bandwidth="10 Mbit/s")
    recorded, bare = desk.run(experiment), desk.run(experiment, "--no-records")
    assert recorded.summary["fingerprint"] == bare.summary["fingerprint"]
    assert not (bare.folder / "results.sqlite").exists() and not (bare.folder / "report.html").exists()
    assert "--no-records" in desk.vgrid("report", bare.folder).stderr


@pytest.mark.parametrize(("sign", "jobs_started"), [("logs/main", 0), ("results.sqlite", 1)])
def test_a_run_that_was_killed_has_a_report(desk, sign, jobs_started):
    experiment = two_sites({"main": {"hosts": "a1", "run": "while :; do sleep 0.1; done"}})
    process = desk.start("run", desk.write(experiment), "-o", "out", "--pace", "1x")
    until((desk.folder / "out" / sign).exists)
    process.kill()
    process.wait()
    result = Result(desk.vgrid("report", "out"), desk.folder / "out")
    assert (result.status, result.stdout) == (0, "out/report.html\n")
    assert result.rows("SELECT status FROM run") == [("interrupted",)]
    assert result.rows("SELECT count(*) FROM nodes WHERE kind = 'host'") == [(4,)]
    assert result.rows("SELECT count(start) FROM jobs")[0][0] >= jobs_started


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (None, "is not a folder"),
        ({}, "is not the results folder of a run or a sweep"),
        ({"results.sqlite": "some text, and no database at all"}, "cannot read"),
        ({"results.sqlite": ""}, "was not written by vgrid"),
        ({"sweep.json": "{"}, "cannot read"),
        ({"sweep.json": '{"format": 2}'}, "has format 2"),
    ],
)
def test_report_says_when_a_folder_is_no_result(desk, files, words):
    if files is not None:
        (desk.folder / "out").mkdir()
    for name, text in (files or {}).items():
        (desk.folder / "out" / name).write_text(text)
    result = desk.vgrid("report", "out")
    assert (result.returncode, words in result.stderr) == (2, True), result.stderr
    assert not (desk.folder / "out/report.html").exists()


def test_the_trace_has_slices_that_nest_and_counters_that_end(desk):
    result = desk.run(two_sites({"main": iperf_job("a1", "-t 1")}, IPERF, bandwidth="10 Mbit/s"))
    assert desk.vgrid("report", "--trace", result.folder).returncode == 0
    events = json.loads((result.folder / "trace.json").read_text())["traceEvents"]
    names = {event["args"]["name"] for event in events if event["name"] == "process_name"}
    assert names == {"network", "a1.west", "b1.east", "b2.east"}
    (job,) = (event for event in events if event["ph"] == "X" and event["name"] == "job main")
    assert (job["ts"], job["dur"]) == approx((result.job()["start"] * 1e6, result.took() * 1e6))
    free = job["ts"]
    parts = sorted(
        (e["ts"], e["dur"], e["name"])
        for e in events
        if e.get("cat") == "activity" and e["tid"] == job["tid"]
    )
    for start, length, _ in parts:
        assert start > free - 1e-4
        free = start + length
    assert free < job["ts"] + job["dur"] + 1e-4
    assert {name for *_, name in parts} >= {"waiting for the network"}
    spent = sum(
        e["dur"] * e["args"]["computing"]
        for e in events
        if e.get("cat") == "activity" and e["tid"] == job["tid"]
    )
    assert spent / 1e6 == approx(result.job()["cpu_seconds"], rel=0.02)
    rates = sorted((e["ts"], e["args"]["mean"]) for e in events if e["name"] == "wan from east: bit/s")
    assert (max(rate for _, rate in rates), rates[-1][1]) == (approx(10e6, rel=0.01), 0)
