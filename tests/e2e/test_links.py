"""The settings of links and of TCP, background traffic, captures and `check --path`, against theory."""

import json
import math
import statistics
import subprocess

import pytest
from conftest import two_sites
from measuring import GOODPUT, IPERF, ROUND_TRIP, iperf_job, pings, rates, steady_rate
from pytest import approx

both_networks = pytest.mark.both_networks


def measure(flags, **settings):
    return two_sites({"main": iperf_job("a1", flags)}, IPERF, **settings)


@both_networks
@pytest.mark.parametrize(
    ("host", "link", "mtu"),
    [({"tcp": {"mtu": 9000}}, {}, 9000), ({"tcp": {"mtu": 9000}}, {"mtu": "576 B"}, 576)],
)
def test_the_least_mtu_of_the_path_sets_the_overhead(desk, host, link, mtu):
    experiment = measure("-t 5", host=host, bandwidth="20 Mbit/s", **link)
    experiment["jobs"]["card"] = {"hosts": "a1", "run": "cat /sys/class/net/eth0/mtu"}
    result = desk.run(experiment)
    assert steady_rate(result, "main", 2) == approx(20e6 * (mtu - 52) / (mtu + 38), rel=0.01)
    assert result.out("card") == "9000\n"


@both_networks
def test_a_large_datagram_is_fragmented_unless_that_is_forbidden(desk):
    script = "ping -c 1 -s 3000 b1 && ping -c 1 -M do -s 972 b1 && ! ping -c 1 -M do -s 973 b1"
    result = desk.run(two_sites({"main": {"hosts": "a1", "run": script}}, mtu=1000))
    assert result.out().count("bytes from b1.east") == 2


@both_networks
def test_the_hosts_buffer_limits_the_window(desk):
    result = desk.run(measure("-t 6", host={"tcp": {"buffer": "128 KiB"}}))
    assert steady_rate(result, "main", 1) == approx(8 * 131072 / ROUND_TRIP, rel=0.05)


@both_networks
@pytest.mark.parametrize(
    ("host", "flags", "kept"),
    [({}, "", 0.7), ({"tcp": {"congestion": "reno"}}, "", 0.5), ({}, "-C reno", 0.5)],
)
def test_a_loss_cuts_the_window_by_the_algorithms_factor(desk, host, flags, kept):
    job = {"hosts": "a1", "after": "iperf", "run": f"iperf3 -J -t 30 -i 0.1 {flags} -c b1"}
    result = desk.run(two_sites({"main": job}, IPERF, host=host, bandwidth="10 Mbit/s"))
    windows = [part["streams"][0]["snd_cwnd"] for part in json.loads(result.out())["intervals"][50:]]
    assert min(windows) / max(windows) == approx(kept, abs=0.06)


def round_trip_under_load(desk, **link):
    """As the loaded connection measures it, above the path's own, in milliseconds; and its rate."""
    jobs = {
        "main": {"hosts": "a1", "after": "iperf", "run": "iperf3 -J -t 12 -i 0.1 -c b1"},
        "ping": {"hosts": "a2", "at": "5 s", "run": "ping -c 30 -i 0.2 b2"},
    }
    result = desk.run(two_sites(jobs, IPERF, bandwidth="20 Mbit/s", **link))
    report = json.loads(result.out())
    assert report["end"]["sum_received"]["bits_per_second"] > 0.75 * GOODPUT / 5
    own = [part["streams"][0]["rtt"] / 1000 - 1000 * ROUND_TRIP for part in report["intervals"][50:]]
    return own, [time - 1000 * ROUND_TRIP for time in pings(result.out("ping")).values()]


@both_networks
def test_tcp_fills_a_queue_as_far_as_its_discipline_allows(desk):
    fifo, _ = round_trip_under_load(desk, queue="200 ms")
    # CUBIC keeps 0.7 of a window that held the path's 40 ms and the queue's 200 ms.
    assert 0.7 * 240 - 40 - 10 < min(fifo) < max(fifo) < 200 * 1.1
    # RED begins to drop at a twelfth of the queue, and drops hard from a quarter.
    assert (
        200 / 12 / 2 < statistics.mean(round_trip_under_load(desk, queue="200 ms", qdisc="red")[0]) < 200 / 4
    )
    # CoDel aims at 5 ms.
    assert statistics.mean(round_trip_under_load(desk, queue="200 ms", qdisc="codel")[0]) < 2 * 5


@both_networks
def test_only_fair_queueing_lets_a_ping_pass_a_transfer(desk):
    assert min(round_trip_under_load(desk, queue="200 ms")[1]) > 100
    # It waits for one packet of 0.6 ms at most.
    assert max(round_trip_under_load(desk, queue="200 ms", qdisc="fq_codel")[1]) < 1


@both_networks
def test_jitter_is_the_standard_deviation_of_each_delay(desk):
    result = desk.run(two_sites({"main": {"hosts": "a1", "run": "ping -c 1000 -i 0.2 b1"}}, jitter="3 ms"))
    times = list(pings(result.out()).values())
    assert statistics.mean(times) == approx(1000 * ROUND_TRIP, abs=4 * 3 * math.sqrt(2 / 1000))
    assert statistics.stdev(times) == approx(3 * math.sqrt(2), rel=0.1)


@both_networks
def test_jitter_is_not_taken_for_loss(desk):
    result = desk.run(measure("-t 6", bandwidth="20 Mbit/s", jitter="2 ms"))
    assert steady_rate(result, "main", 3) == approx(GOODPUT / 5, rel=0.03)


@both_networks
def test_traffic_takes_capacity_in_its_direction_and_its_time(desk):
    experiment = measure("-t 12", bandwidth="20 Mbit/s")
    experiment["traffic"] = [
        {"from": "east", "to": "west", "rate": "8 Mbit/s", "at": "4 s", "until": "8 s"},
        {"from": "a2", "to": "b2", "rate": "15 Mbit/s"},
    ]
    found = rates(desk.run(experiment))
    means = [statistics.mean(found[first : first + 2]) for first in (1, 5, 9)]
    assert means == approx([GOODPUT * share for share in (0.2, 0.12, 0.2)], rel=0.03)


@both_networks
def test_datagrams_take_capacity_from_tcp(desk):
    jobs = {"main": iperf_job("a1", "-t 8"), "other": iperf_job("a2", "-t 8 -u -b 5M -l 1472")}
    result = desk.run(two_sites(jobs, IPERF, bandwidth="20 Mbit/s"))
    left = 20e6 - 5e6 * 1538 / 1472
    assert steady_rate(result, "main", 3) == approx(left * 1448 / 1538, rel=0.03)


def test_a_capture_shows_each_packet_at_its_virtual_time(grid):
    jobs = {"main": {"hosts": "a1", "at": "5 s", "run": "ping -c 1 b1 && iperf3 -c b1 -n 128K"}}
    result = grid.run(two_sites(jobs, IPERF), "--pcap", "wan", "--pcap", "b1:lan")

    def read(name, wanted, *fields):
        words = [word for field in fields for word in ("-e", field)]
        command = ["tshark", "-n", "-r", result.folder / "pcap" / name, "-Y", wanted, "-T", "fields", *words]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return [list(map(float, line.split())) for line in output.splitlines()]

    (sent, request), (returned, reply) = read("wan.pcap", "icmp", "frame.time_epoch", "icmp.type")
    new_year_2030 = 1893456000
    assert (request, reply, sent - new_year_2030) == (8, 0, approx(5, abs=0.01))
    assert returned - sent == approx(ROUND_TRIP - 50e-6, abs=30e-6)
    assert sum(size for (size,) in read("b1.east:lan.pcap", "tcp.dstport == 5201", "tcp.len")) > 131072 / 10
    assert read("wan.pcap", "_ws.malformed || icmp.checksum.status == 0", "frame.number") == []


@both_networks
def test_check_predicts_what_a_run_measures(desk):
    experiment = {
        "models": {"cpu": "fixed"},
        "sites": {
            "west": {
                "sites": {"annex": {"uplink": {"bandwidth": "8 Mbit/s", "latency": "1 ms"}, "hosts": "a1"}}
            },
            "east": {"hosts": "b[1-2]"},
        },
        "routers": ["north", "south"],
        "links": {
            "direct": {"between": ["west", "east"], "bandwidth": "1 Gbit/s", "latency": "9 ms"},
            "cut": {
                "between": ["west", "south"],
                "bandwidth": "1 Gbit/s",
                "latency": "1 ms",
                "state": "down",
            },
            "rest": {"between": ["south", "east"], "bandwidth": "1 Gbit/s", "latency": "1 ms"},
            "up": {"between": ["west", "north"], "bandwidth": "10 Mbit/s", "latency": "3 ms", "mtu": 1000},
            "down": {"between": ["north", "east"], "bandwidth": "1 Gbit/s", "latency": "4 ms"},
        },
        "traffic": [{"from": "east", "to": "west", "rate": "5 Mbit/s"}],
        "services": IPERF,
        "jobs": {
            "ping": {"hosts": "b1", "run": "ping -c 2 a1"},
            "main": {**iperf_job("a1", "-t 6"), "at": "2 s"},
        },
    }
    result = desk.run(experiment)
    path = json.loads(desk.vgrid("check", "test.yaml", "--path", "b1", "a1", "--json").stdout)["path"]
    assert path["links"] == ["b1.east:lan", "down", "up", "annex.west:uplink", "a1.annex.west:lan"]
    assert (path["round_trip_seconds"], path["bottleneck"]) == (approx(0.0161), "up")
    assert pings(result.out("ping"))[2] == approx(1000 * path["ping_seconds"], abs=0.06)
    assert steady_rate(result, "main", 2) == approx(path["goodput_bits_per_second"], rel=0.02)
