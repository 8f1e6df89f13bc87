"""A virtual machine's clock and network keep virtual time."""

import json
import subprocess

import pytest
from measuring import IPERF, iperf_job, pings, steady_rate
from pytest import approx
from vm_grids import GOODPUT, log_of, needs_tun, with_vms

pytestmark = needs_tun

COUNT = "/grid/input/instructions 100000000"


@pytest.fixture
def overload():
    hogs = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(4)]
    yield
    for hog in hogs:
        hog.kill()
        hog.wait()


def test_ping_reads_the_round_trip_on_an_overloaded_machine(desk, overload):
    jobs = {
        "out": {"hosts": "a1", "run": "ping -c 10 b1"},
        "in": {"hosts": "b1", "at": "0.5 s", "run": "ping -c 10 a1"},
    }
    result = desk.run(with_vms(["a1"], jobs))
    for name in jobs:
        assert list(pings(result.out(name)).values()) == approx([50] * 10, abs=1)


def test_the_date_agrees_after_a_long_sleep(desk):
    """Each host's last date is compared with the virtual time at which its job ends."""
    nap = {"hosts": ["a1", "b1"], "run": "date > /dev/null; sleep 600; exec date +%s.%N"}
    result = desk.run(with_vms(["a1"], {"nap": nap}))
    offsets = [float(log_of(result, "nap", job["host"][:2])) - job["end"] for job in result.summary["jobs"]]
    assert offsets[0] == approx(offsets[1], abs=0.01)
    assert [job["end"] for job in result.summary["jobs"]] == approx([600, 600], abs=0.1)


def test_speed_and_load_set_the_instruction_rate(desk):
    desk.add("instructions")
    jobs = {
        name: {"hosts": "a1", "at": f"{at} s", "run": COUNT}
        for at, name in enumerate(["slow", "full", "half"])
    }
    events = [
        {"at": "1 s", "hosts": "a1", "set": {"speed": "1x"}},
        {"at": "2 s", "hosts": "a1", "set": {"load": "50%"}},
    ]
    result = desk.run({**with_vms(["a1"], jobs, vm={"speed": "0.3x"}), "events": events})
    # The kernel's ticks take the rest.
    assert [float(result.out(name)) for name in jobs] == approx([0.1 / 0.3, 0.1, 0.2], rel=0.02)
    assert result.job("full")["cpu_seconds"] == approx(result.took("full"), rel=0.05)


@pytest.mark.parametrize("vms", [["a1"], ["a1", "b1"]], ids=["process", "vm"])
@pytest.mark.long("vm")
def test_tcp_udp_and_icmp_pass_both_ways(desk, vms):
    udp = "iperf3 -J -u -b 1M -t 1 -l 4000 -c b1"
    jobs = {
        "down": iperf_job("a1", "-t 5"),
        "up": {"hosts": "a1", "at": "7 s", "run": "iperf3 -J -t 5 -c b1 --get-server-output"},
        "udp_up": {"hosts": "a1", "at": "14 s", "run": udp},
        "udp_down": {"hosts": "a1", "at": "16 s", "run": udp + " -R"},
        "large": {"hosts": ["a1", "b1"], "at": "18 s", "run": "ping -c 1 -s 4000 a1 && ping -c 1 -s 4000 b1"},
        "refused": {"hosts": ["a1", "b1"], "run": "curl -s a1:9 b1:9", "expect": 7},
    }
    server = {"iperf": {**IPERF["iperf"], "hosts": "b1", "run": "iperf3 -s -J"}}
    result = desk.run(with_vms(vms, jobs, server))
    assert steady_rate(result, "down", skip=2) == approx(GOODPUT, rel=0.05)
    received = [
        part["sum"]["bits_per_second"]
        for part in json.loads(result.out("up"))["server_output_json"]["intervals"]
    ]
    assert received[2:5] == approx([GOODPUT] * 3, rel=0.05)
    for name in ("udp_up", "udp_down"):
        total = json.loads(result.out(name))["end"]["sum_received"]
        assert (total["lost_packets"], total["bytes"]) == (0, approx(1e6 / 8, rel=0.1))


def test_it_works_on_any_worker(desk):
    jobs = {"out": {"hosts": "a1", "run": "ping -c 3 b1"}, "in": {"hosts": "b1", "run": "ping -c 3 a2"}}
    result = desk.run(with_vms(["a1", "b1"], jobs), "--workers", 2)
    assert [worker["hosts"] for worker in result.summary["workers"]] == [2, 2]
    for name in jobs:
        assert list(pings(result.out(name)).values()) == approx([50] * 3, abs=1)


def test_a_free_running_guest_is_paused_to_keep_a_slower_pace(desk):
    """Unpaused, its sleep would end after 1 virtual second. The machine's load can only make it late."""
    jobs = {"main": {"hosts": "a1", "run": "ping -c 1 b1 >&2; date +%s.%N; sleep 4; exec date +%s.%N"}}
    result = desk.run(with_vms(["a1"], jobs, vm={"vm": {"accel": "tcg-paced"}}), "--pace", "0.25x")
    first, last = (float(line) % 86400 for line in result.out().split())
    assert last - first >= 4
    assert result.job()["end"] == approx(last, abs=0.3)
