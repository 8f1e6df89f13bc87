"""Rates and delays, against what the links' settings give on paper."""

import hashlib
import math
import random
import re

import pytest
from conftest import two_sites
from measuring import GOODPUT, IPERF, ROUND_TRIP, client, iperf_job, python_service, sending_time, steady_rate
from pytest import approx

pytestmark = pytest.mark.both_networks


@pytest.mark.parametrize("cpu", ["fixed", "measured"])
def test_iperf3_fills_the_link(desk, cpu):
    result = desk.run(two_sites({"main": iperf_job("a1", "-t 5")}, IPERF, cpu))
    assert steady_rate(result, "main", 2) == approx(GOODPUT, rel=0.03)


def test_two_flows_share_the_link(desk):
    result = desk.run(two_sites({name: iperf_job(name, "-t 30") for name in ("a1", "a2")}, IPERF))
    # CUBIC evens out the lead that one has from slow start only over many losses, seconds apart here.
    rates = [steady_rate(result, name, 20) for name in ("a1", "a2")]
    assert sum(rates) == approx(GOODPUT, rel=0.03)
    assert min(rates) > GOODPUT / 5


def test_a_small_buffer_allows_one_window_for_each_round_trip(grid):
    result = grid.run(two_sites({"main": iperf_job("a1", "-t 6 -w 64K")}, IPERF))
    # The window is used in whole segments, and up to two of them wait to be acknowledged.
    assert steady_rate(result, "main", 1) == approx(8 * 65536 / ROUND_TRIP, rel=0.08)


def test_loss_limits_the_rate_as_mathis_says(grid):
    result = grid.run(two_sites({"main": iperf_job("a1", "-t 60")}, IPERF, loss="1%"))
    # At this loss CUBIC is in its Reno region (RFC 9438, section 5.1).
    assert steady_rate(result, "main", 2) == approx(8 * 1448 / ROUND_TRIP * math.sqrt(1.5 / 0.01), rel=0.25)


@pytest.mark.parametrize(("protocol", "headers"), [("udp", 28), ("tcp", 52)])
@pytest.mark.parametrize("cpu", ["fixed", "measured"])
def test_an_echo_takes_the_round_trip(grid, protocol, headers, cpu):
    grid.add("echo.py")
    jobs = client(f"python3 /grid/input/echo.py {protocol} b1 1000")
    result = grid.run(two_sites(jobs, python_service("echo.py", protocol, port=7), cpu))
    times = sorted(map(float, result.out().split()))
    assert times[2] == approx(
        ROUND_TRIP + 2 * sending_time(1000 + headers), rel=0.01 if cpu == "measured" else 0.001
    )


def burst(grid, count, **link):
    grid.add("udp_burst.py")
    jobs = {
        "main": {"hosts": "b1", "run": "python3 /grid/input/udp_burst.py"},
        "send": {"hosts": "a1", "at": "1 s", "run": f"python3 /grid/input/udp_burst.py b1 {count}"},
    }
    return int(grid.run(two_sites(jobs, host={"sysctl": {"net.core.rmem_max": 1 << 22}}, **link)).out())


def test_a_queue_holds_what_it_is_set_to(grid):
    # One packet is on the wire and twenty wait. The burst is over long before the first has left.
    assert burst(grid, 100, bandwidth="1 Mbit/s", queue="30000 B") == 21


def test_loss_takes_its_share_of_packets(grid):
    count, loss = 4000, 0.1
    arrived = burst(grid, count, bandwidth="100 Gbit/s", loss="10%")
    assert arrived == approx(count * (1 - loss), abs=4 * math.sqrt(count * loss * (1 - loss)))


@pytest.mark.parametrize(
    ("what", "link", "error", "seconds"),
    [
        ("refused", {}, "ECONNREFUSED", ROUND_TRIP),
        ("reset", {}, "ECONNRESET", 2 * ROUND_TRIP),
        # Linux sends seven SYNs, at intervals that double from one second.
        ("unanswered", {"loss": "100%"}, "ETIMEDOUT", 127),
        ("answered_probes", {}, "quiet", 100000),
    ],
)
def test_a_connection_fails_when_it_should(grid, what, link, error, seconds):
    grid.add("tcp_probe.py")
    jobs = client(f"python3 /grid/input/tcp_probe.py {what} b1")
    found, after = (
        grid.run(two_sites(jobs, python_service("tcp_probe.py", "serve", port=9000), **link)).out().split()
    )
    assert (found, float(after)) == (error, approx(seconds, rel=0.01))


def test_keepalive_gives_up_when_its_probe_is_lost(grid):
    grid.add("tcp_probe.py")
    jobs = client("python3 /grid/input/tcp_probe.py one_probe b1")
    found, after = (
        grid.run(two_sites(jobs, python_service("tcp_probe.py", "serve", port=9000), loss="10%"))
        .out()
        .split()
    )
    assert found == "ETIMEDOUT"
    assert float(after) >= 10 + 2


def test_tcp_info_is_the_models(grid):
    grid.add("tcp_probe.py")
    result = grid.run(
        two_sites(
            client("python3 /grid/input/tcp_probe.py info b1"),
            python_service("tcp_probe.py", "serve", port=9000),
        )
    )
    mss, microseconds, window = map(int, result.out().split()[1::2])
    assert (mss, microseconds / 1e6, window) == (1448, approx(ROUND_TRIP, rel=0.01), 10)


def test_a_writer_that_is_never_read_is_a_deadlock(grid):
    grid.add("tcp_probe.py")
    jobs = client("python3 /grid/input/tcp_probe.py stuck b1")
    result = grid.run(two_sites(jobs, python_service("tcp_probe.py", "serve", port=9000)), expect=1)
    assert result.summary["status"] == "deadlock"
    assert "on TCP to b1.east:9000" in result.stderr


@pytest.mark.parametrize("cpu", ["fixed", "measured"])
def test_curl_fetches_from_nginx(grid, cpu):
    grid.add("nginx.conf")
    page = random.Random(1).randbytes(1_000_000)
    (grid.folder / "page").write_bytes(page)
    server = {"server": {"hosts": "b1", "run": "nginx -c /grid/input/nginx.conf", "ready": {"port": 80}}}
    result = grid.run(
        two_sites(
            client("curl -sS -o page -w '%{time_connect} %{time_starttransfer}' http://b1.east/page"),
            server,
            cpu,
        )
    )
    assert (result.folder / "hosts/a1.west/page").read_bytes() == page
    assert "[01/Jan/2030:00:00:00 +0000]" in (result.folder / "hosts/b1.east/access.log").read_text()
    if cpu == "fixed":
        assert list(map(float, result.out().split())) == approx([ROUND_TRIP, 2 * ROUND_TRIP], rel=0.02)


@pytest.mark.parametrize("cpu", ["fixed", "measured"])
def test_threaded_python_client_and_server(grid, cpu):
    grid.add("threaded.py")
    result = grid.run(
        two_sites(client("python3 /grid/input/threaded.py b1"), python_service("threaded.py", port=9000), cpu)
    )
    assert result.out().splitlines() == [
        f"{hashlib.sha256(bytes([n]) * 10000).hexdigest()} a1.west" for n in range(8)
    ]
    # The eight seconds of sleep pass side by side.
    assert 1 + 2 * ROUND_TRIP < result.took() < (1.2 if cpu == "fixed" else 4)


def test_ping_shows_the_round_trip(grid):
    result = grid.run(two_sites({"main": {"hosts": "a1", "run": "ping -c 3 b1"}}))
    replies = re.findall(r"from b1\.east \(.*\): icmp_seq=\d ttl=(\d+) time=([\d.]+) ms", result.out())
    assert replies == [("62", "40.1")] * 3


@pytest.mark.parametrize("flags", ["", "-I"])
def test_traceroute_shows_the_path(grid, flags):
    result = grid.run(two_sites({"main": {"hosts": "a1", "run": f"traceroute {flags} -N 1 -q 1 b1"}}))
    hops = [
        (name, float(time))
        for name, time in re.findall(r"^ \d  (\S+) \(.*\)  ([\d.]+) ms", result.out(), re.M)
    ]
    assert hops == [
        ("west", approx(0.05, abs=0.02)),
        ("east", approx(40.05, abs=0.05)),
        ("b1.east", approx(40.1, abs=0.05)),
    ]


def test_nothing_outside_the_grid_is_reachable(grid):
    # A host has routes only for the grid's range and for groups, and no other interface.
    result = grid.on_one_host("ip route | cut -d' ' -f1; ls /sys/class/net")
    assert result.out().split() == ["10.0.0.0/8", "224.0.0.0/4", "eth0", "lo"]
