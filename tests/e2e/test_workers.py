"""Several workers on one machine give the answers of one."""

import json
import math
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import PATIENCE, Result, two_sites
from measuring import GOODPUT, IPERF, iperf_job, rates
from pytest import approx

KEPT = ("status", "reason", "virtual_seconds", "fingerprint", "repeatable", "jobs", "services")


def assert_same(grid, experiment, *flags, expect=0, counts=(2, 4)):
    alone = grid.run(experiment, *flags, expect=expect)
    for count in counts:
        spread = grid.run(experiment, *flags, "--workers", count, expect=expect)
        assert sum(worker["hosts"] > 0 for worker in spread.summary["workers"]) > 1
        assert {key: spread.summary[key] for key in KEPT} == {key: alone.summary[key] for key in KEPT}
        assert subprocess.run(["diff", "-r", alone.folder / "logs", spread.folder / "logs"]).returncode == 0
    return spread


def pinned(experiment):
    for number, site in enumerate(experiment["sites"].values()):
        site["worker"] = number
    return experiment


def star(sites, hosts, **link):
    spoke = {"bandwidth": "100 Mbit/s", "latency": "2 ms", **link}
    return {
        "models": {"cpu": "fixed"},
        "sites": {f"s{i}": {"hosts": f"n[1-{hosts}]"} for i in range(1, sites + 1)},
        "routers": ["hub"],
        "links": {f"to{i}": {"between": [f"s{i}", "hub"], **spoke} for i in range(1, sites + 1)},
    }


def test_phold_is_the_same_through_loss_jitter_and_changes(grid):
    grid.add("phold")
    events = [
        {"at": "1.02 s", "link": ["to1", "to2"], "set": {"latency": "300 us"}},
        {"at": "1.04 s", "link": "to2", "set": {"state": "down"}},
        {"at": "1.0405 s", "link": "to2", "set": {"state": "up"}},
        {"at": "1.06 s", "hosts": "n1.s3", "set": {"state": "down"}},
    ]
    experiment = {
        **star(4, 3, loss="0.5%", jitter="100 us", qdisc="red"),
        "jobs": {"main": {"hosts": "all", "run": "/grid/input/phold 4 3 8 0 0.1", "expect": "any"}},
        "events": events,
        "traffic": [{"from": "s1", "to": "s4", "rate": "60 Mbit/s", "at": "1.03 s"}],
    }
    result = assert_same(grid, pinned(experiment), counts=[4])
    assert all(int(line.split()[0]) > 10 for line in result.out().splitlines())
    assert result.summary["lookahead_seconds"] == approx(300e-6 - 100e-6 * 3**0.5, abs=1e-9)


@pytest.mark.parametrize("count", [3, 5])
def test_any_number_of_workers_hear_of_each_other_in_few_messages(desk, count):
    desk.add("phold")
    job = {"hosts": "all", "run": f"/grid/input/phold {count} 1 2 0 0.05"}
    result = assert_same(desk, pinned({**star(count, 1), "jobs": {"main": job}}), counts=[count])
    # Those of the reduction, and one for the hub's worker from each that has sent a packet.
    steps = math.ceil(math.log2(count))
    for worker in result.summary["workers"][1:]:
        assert steps * worker["rounds"] < worker["messages"] <= (steps + 1) * worker["rounds"]


def test_a_slice_that_runs_early_loses_and_repeats_no_call_or_trap(grid):
    grid.add("restless")
    experiment = two_sites({"main": {"hosts": ["a1", "b1"], "run": ["/grid/input/restless"]}}, cpu="measured")
    result = grid.run(pinned(experiment), "--workers", 2)
    assert result.out().splitlines() == ["." * 40 + " 40 40 40 40"] * 2


def test_a_slice_that_runs_early_is_charged_once(desk):
    work = "awk 'BEGIN { for (i = 0; i < 2e7; ++i) sum += i }'"
    experiment = pinned(two_sites({"main": {"hosts": ["a1", "b1"], "run": work}}, cpu="measured"))
    result = desk.run(experiment, "--workers", 2)
    ((used,),) = result.rows("SELECT sum(guest_cpu_seconds) FROM workers")
    assert sum(job["end"] - job["start"] for job in result.summary["jobs"]) == approx(used, rel=0.1)


def test_auto_takes_only_as_many_workers_as_have_work(desk):
    one, two = (
        desk.run(two_sites({"main": {"hosts": hosts, "run": "true"}}), "--workers", "auto")
        for hosts in (["a1"], ["a1", "b1"])
    )
    assert "workers" not in one.summary
    assert len(two.summary.get("workers", [None])) == min(2, len(os.sched_getaffinity(0)))
    assert "a number, or auto" in desk.vgrid("run", "test.yaml", "--workers", "many").stderr


def test_events_of_one_instant_keep_their_order(desk):
    """All clients' packets reach the hub in the same nanosecond."""
    job = {"hosts": ["s2", "s3", "s4"], "run": "ping -c 20 -l 20 -s 1400 n1.s1"}
    assert_same(desk, {**star(4, 2, queue="30 kB"), "jobs": {"main": {**job, "expect": "any"}}})


def test_tcp_and_dependencies_cross_workers(desk):
    jobs = {"first": iperf_job("a1", "-n 1M"), "second": {"hosts": "b2", "after": "first", "run": "date"}}
    # It still prints when the last job ends on another worker.
    services = {**IPERF, "chatter": {"hosts": "a2", "after": "first", "run": "while :; do date +%N; done"}}
    result = assert_same(desk, two_sites(jobs, services, loss="1%"))
    assert result.job("second")["start"] == approx(result.job("first")["end"] + 1e-3, abs=1e-9)


@pytest.mark.parametrize(
    ("command", "more", "status"),
    [
        ("sleep 1; exit 3", {}, "failed"),
        ("sleep 1h", {"time": {"limit": "2 s"}}, "timeout"),
        ("mkfifo /tmp/f; cat /tmp/f", {}, "deadlock"),
    ],
)
def test_a_run_ends_badly_in_the_same_way(desk, command, more, status):
    jobs = {
        "main": {"hosts": "b1", "run": command},
        "other": {"hosts": "a1", "run": "ping -c 60 -i 0.025 a2; mkfifo /tmp/f; cat /tmp/f"},
    }
    result = assert_same(desk, {**two_sites(jobs), **more}, expect=1, counts=[2])
    assert result.summary["status"] == status
    assert any(line.startswith("job other on a1.west") for line in result.summary["waiting"])


def test_idle_time_takes_one_round(desk):
    result = desk.run(two_sites({"main": {"hosts": "all", "run": "sleep 5d"}}), "--workers", 2)
    assert result.summary["virtual_seconds"] == approx(5 * 86400, abs=0.01)
    assert result.summary["workers"][0]["rounds"] < 20


@pytest.mark.both_networks
def test_senders_on_two_workers_share_a_third_ones_link(desk):
    services = {"iperf": {"hosts": "s3", "run": "iperf3 -s", "ready": {"port": 5201}}}
    jobs = {
        f"from{i}": {"hosts": f"n1.s{i}", "after": "iperf", "run": f"iperf3 -J -t 4 -c n{i}.s3"}
        for i in (1, 2)
    }
    experiment = pinned({**star(3, 2, bandwidth="20 Mbit/s"), "services": services, "jobs": jobs})
    result = desk.run(experiment, "--workers", 3)
    rates = [json.loads(result.out(job))["end"]["sum_received"]["bits_per_second"] for job in jobs]
    assert sum(rates) == approx(GOODPUT / 5, rel=0.03)


def test_a_local_flow_gives_way_to_another_workers_flow_and_datagrams(desk):
    jobs = {
        "local": {"hosts": "b2", "after": "iperf", "run": "iperf3 -J -R -t 4 -c b1"},
        "remote": {"hosts": "b2", "after": "iperf", "run": "iperf3 -J -R -t 4 -c a1"},
        "udp": {"hosts": "b2", "after": "iperf", "run": "iperf3 -J -R -t 5 -u -b 4M -l 1448 -c a2"},
    }
    experiment = pinned(two_sites(jobs, {"iperf": {**IPERF["iperf"], "hosts": ["a1", "a2", "b1"]}}))
    experiment["sites"]["east"]["lan"] = {"bandwidth": "20 Mbit/s"}
    result = desk.run(experiment, "--workers", 2, "--network", "flow")
    left = (20e6 - 4e6 * 1514 / 1448) * 1448 / 1538
    local, remote = (rates(result, job)[1:3] for job in ("local", "remote"))
    assert sum(local + remote) / 2 == approx(left, rel=0.05)
    # Both wait in the one queue, so each has a share that follows its window. With packets, the far
    # flow gets about a quarter, and the seed moves that by a few points.
    assert min(*local, *remote) > left / 6


@pytest.mark.parametrize("path", ["/grid/shared/lock", "/grid/shared"])
@pytest.mark.parametrize("held", ["--exclusive", "--shared"])
def test_a_lock_on_a_common_file_passes_between_workers(desk, path, held):
    jobs = {
        "holder": {"hosts": "a1", "run": f"flock {held} {path} sleep 10; sleep 1h"},
        "main": {"hosts": "b1", "at": "1 s", "run": f"flock {path} true"},
    }
    result = desk.run(two_sites(jobs), "--workers", 2)
    assert result.job()["end"] == approx(10, abs=0.005)
    assert "a lock on a file that several workers have in common" in result.summary["not_repeatable_because"]


@pytest.mark.parametrize("path", ["/grid/input", "/grid/setup/data/file"])
def test_each_host_has_its_own_locks_on_read_only_files(desk, path):
    jobs = {"main": {"hosts": "a1, b1", "run": f"flock {path} sleep 1 & flock {path} sleep 1; wait"}}
    experiment = two_sites(jobs) | {"setup": {"data": {"run": "touch file"}}}
    for workers in (1, 2):
        summary = desk.run(experiment, "--workers", workers).summary
        assert summary["repeatable"] and summary["virtual_seconds"] == approx(2, abs=0.01)


def test_init_shows_nothing_of_its_worker(desk):
    jobs = {
        "others": {"hosts": "west", "run": "sleep 1"},
        "main": {"hosts": "b1", "at": "0.5 s", "run": "cat /proc/1/status"},
    }
    experiment = two_sites(jobs)
    experiment["sites"]["west"]["hosts"] = "a[1-40]"
    assert desk.run(experiment).out() == desk.run(experiment, "--workers", 2).out()


def test_readers_that_share_a_lock_repeat_on_several_workers(desk):
    jobs = {"main": {"hosts": "a1, b1", "run": "flock --shared /grid/shared sleep 1"}}
    one, two = (desk.run(two_sites(jobs), "--workers", workers).summary for workers in (1, 2))
    assert two["repeatable"] and one["fingerprint"] == two["fingerprint"]


def test_pace_holds_for_a_worker_that_has_had_nothing_to_do(desk):
    jobs = {"early": {"hosts": "a1", "run": "true"}, "main": {"hosts": "b1", "at": "10 s", "run": "true"}}
    assert desk.run(two_sites(jobs), "--workers", 2, "--pace", "10x").summary["wall_seconds"] >= 1


def family(pid):
    children = [
        int(child)
        for task in Path(f"/proc/{pid}/task").iterdir()
        for child in (task / "children").read_text().split()
    ]
    return [pid, *(member for child in children for member in family(child))]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize(
    ("victim", "number", "status"),
    [
        ("vgrid", signal.SIGINT, 130),
        ("vgrid", signal.SIGKILL, -9),
        ("worker", signal.SIGTERM, 3),
        ("worker", signal.SIGKILL, 3),
    ],
)
def test_a_signal_leaves_the_results_so_far_and_no_process(desk, victim, number, status):
    file = desk.write(two_sites({"main": {"hosts": ["a1", "b1"], "run": "echo up; exec sleep 1d"}}))
    process = desk.start("run", file, "--workers", 2, "--pace", "1x", "-o", "out")
    logs = [desk.folder / f"out/logs/main/{host}.out" for host in ("a1.west", "b1.east")]
    deadline = time.monotonic() + PATIENCE
    while not all(log.exists() and log.read_text() for log in logs):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.05)
    everyone = family(process.pid)
    (worker, *_) = (
        pid for pid in everyone if b"OMPI_COMM_WORLD_RANK=2\0" in Path(f"/proc/{pid}/environ").read_bytes()
    )
    os.kill(process.pid if victim == "vgrid" else worker, number)
    result = Result(
        subprocess.CompletedProcess([], 0, *process.communicate(timeout=PATIENCE)), desk.folder / "out"
    )
    assert process.returncode == status, result.stderr
    assert result.out() == "up\n" * 2
    if victim == "worker":
        assert f"worker 1 on {os.uname().nodename}" in result.summary["reason"]
    while any(map(is_alive, everyone)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
