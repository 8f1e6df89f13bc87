"""TCP and its settings as programs see them, against Linux's documented defaults and theory."""

import json
import statistics

import pytest
import yaml
from conftest import two_sites
from measuring import GOODPUT, IPERF, ROUND_TRIP, client, iperf_job, pings, python_service, steady_rate
from pytest import approx

pytestmark = pytest.mark.both_networks
CASE = "python3 /grid/input/tcp_cases.py"
SINK = python_service("tcp_cases.py", "sink", port=9000)


def case(desk, name, **settings):
    desk.add("tcp_cases.py")
    return json.loads(desk.run(two_sites(client(f"{CASE} {name} b1"), SINK, **settings)).out())


def rate(desk, flags, skip, **settings):
    result = desk.run(two_sites({"main": iperf_job("a1", flags)}, IPERF, **settings))
    return steady_rate(result, "main", skip)


@pytest.mark.parametrize(
    ("host", "window"),
    [
        ({}, 6291456 / 2),
        ({"sysctl": {"net.ipv4.tcp_rmem": "4096 131072 2000000"}}, 1_000_000),
        ({"tcp": {"buffer": "8 MiB"}}, 8 << 20),
    ],
)
def test_half_of_the_largest_receive_buffer_is_the_window(desk, host, window):
    measured = rate(desk, "-t 16", 8, host=host, bandwidth="1 Gbit/s", latency="100 ms")
    assert measured == approx(8 * window / 0.2, rel=0.04)


def test_bbr_fills_a_lossy_link(desk):
    # CUBIC would reach 3.5 Mbit/s.
    assert rate(desk, "-t 8 -C bbr", 2, loss="1%") > 0.85 * GOODPUT


def test_bbr_keeps_a_deep_queue_short(desk):
    jobs = {
        "main": iperf_job("a1", "-t 9 -C bbr"),
        "ping": {"hosts": "a2", "at": "3 s", "run": "ping -c 25 -i 0.21 b2"},
    }
    result = desk.run(two_sites(jobs, IPERF, bandwidth="20 Mbit/s", queue="1 s"))
    # A probe adds a quarter of a round trip, for a moment.
    assert statistics.mean(pings(result.out("ping")).values()) < 1250 * ROUND_TRIP
    assert steady_rate(result, "main", 2) == approx(GOODPUT / 5, rel=0.03)


def test_a_program_can_pace_itself(desk):
    report = json.loads(
        desk.run(two_sites(client("iperf3 -J -t 9 --fq-rate 7M -c b1"), {"server": IPERF["iperf"]})).out()
    )
    assert report["end"]["sum_received"]["bits_per_second"] == approx(7e6, rel=0.03)


@pytest.mark.parametrize("qdisc", ["red", "codel", "fq_codel"])
def test_with_ecn_a_queue_marks_and_does_not_drop(desk, qdisc):
    link = {"bandwidth": "50 Mbit/s", "queue": "200 ms", "qdisc": qdisc}
    plain = case(desk, "transfer", **link)
    marked = case(desk, "transfer", host={"sysctl": {"net.ipv4.tcp_ecn": 1}}, **link)
    assert (plain["options"] & 8, plain["marked"]) == (0, 0)
    assert plain["retransmitted"] > 0
    assert (marked["options"] & 8, marked["retransmitted"]) == (8, 0)
    assert marked["marked"] > 0


def test_tcp_info_counts_the_transfer(desk):
    info = case(desk, "transfer", host={"tcp": {"buffer": "128 KiB"}})
    assert info["acknowledged"] == approx(20_000_000, abs=2)
    assert info["data_segments"] == approx(20_000_000 / 1448, rel=0.05)
    assert info["least_round_trip"] == approx(ROUND_TRIP, rel=0.01)
    assert info["delivery_rate"] == approx(8 * 131072 / ROUND_TRIP, rel=0.1)
    assert info["limited_by_peer"] > 0


@pytest.mark.parametrize("cpu", ["fixed", "measured"])
def test_a_writer_gets_rid_of_no_more_than_the_two_buffers_hold(desk, cpu):
    # Linux doubles both sizes. Poll stops at two thirds of the sender's, and half of the peer's is window.
    for total in case(desk, "fill", cpu=cpu):
        assert 100_000 * 2 / 3 + 20_000 <= total <= 100_000 + 40_000


def test_the_low_water_mark_keeps_unsent_data_short(desk):
    assert 0 < case(desk, "low_water_mark", bandwidth="10 Mbit/s") < 10_000


def test_time_wait_holds_a_port_for_a_minute(desk):
    assert case(desk, "rebind") == ["EADDRINUSE", "ok", "ok", "ok"]


@pytest.mark.parametrize(("name", "first"), [("call_twice", 3), ("know_then_call", 28 + 5 + 3)])
def test_a_dead_neighbour_is_unreachable_once_arp_gives_up(desk, name, first):
    desk.add("tcp_cases.py")
    experiment = two_sites(client(f"{CASE} {name} a2"), {"server": {**SINK["server"], "hosts": "a2"}})
    experiment["events"] = [{"at": "1 s", "hosts": "a2", "set": {"state": "down"}}]
    assert json.loads(desk.run(experiment).out()) == [["EHOSTUNREACH", first], ["EHOSTUNREACH", 3]]


def test_a_udp_socket_is_told_when_its_buffer_is_full(desk):
    desk.add("tcp_cases.py")
    experiment = two_sites({"main": {"hosts": "a1", "run": f"{CASE} datagrams b1"}})
    experiment["sites"]["west"]["lan"] = {"bandwidth": "1 Mbit/s"}
    sent, waited = json.loads(desk.run(experiment).out())
    # Each takes 2,304 bytes of 212,992, and poll waits until half of that is free.
    assert sent == 93
    assert waited == approx(47 * (1428 + 38) * 8 / 1e6, rel=0.01)


def test_a_host_starts_with_stock_settings_which_its_root_can_change(grid):
    grid.add("tcp_cases.py")
    script = f"""
        cd /proc/sys/net
        cat core/rmem_max ipv4/tcp_rmem ipv4/tcp_wmem ipv4/tcp_congestion_control
        {CASE} buffers
        echo 1000000 > core/rmem_max
        /sbin/sysctl -q -w net.core.wmem_max=2000000 net.ipv4.tcp_congestion_control=bbr
        {CASE} buffers
        ! echo many > core/rmem_max && ! echo 0 > ipv4/tcp_sack && ! echo fq > core/default_qdisc &&
        /sbin/sysctl -n net.core.rmem_max
    """
    jobs = {
        "main": {"hosts": "a1", "user": "root", "run": script},
        "other": {"hosts": "a2", "after": "main", "run": f"{CASE} buffers"},
        "plain": {"hosts": "a1", "user": "nobody", "run": "! echo 5000 > /proc/sys/net/core/rmem_max"},
    }
    result = grid.run(two_sites(jobs))
    assert result.out().splitlines() == [
        "212992",
        "4096\t131072\t6291456",
        "4096\t16384\t4194304",
        "cubic",
        '[425984, 425984, "cubic"]',
        '[2000000, 4000000, "bbr"]',
        "1000000",
    ]
    assert result.out("other") == '[425984, 425984, "cubic"]\n'
    assert result.summary["repeatable"]


def test_the_file_sets_them_in_any_usual_form_and_resolved_yaml_keeps_them(desk):
    settings = {"Net.Core.RMEM_MAX": 1 << 26, "net.ipv4.tcp_wmem": [4096, 65536, 1 << 25]}
    host = {"sysctl": settings, "tcp": {"buffer": "1 MiB", "congestion": "bbr"}}
    command = "cd /proc/sys/net; cat core/?mem_max ipv4/tcp_wmem ipv4/tcp_congestion_control"
    result = desk.on_one_host(command, host=host)
    assert result.out().split() == ["67108864", "1048576", "4096", "65536", "33554432", "bbr"]
    assert desk.run(yaml.safe_load((result.folder / "resolved.yaml").read_text())).out() == result.out()


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"net.core.rmem_mx": 1}, 'did you mean "net.core.rmem_max"'),
        ({"net.ipv4.tcp_rmem": "4096 8192"}, "must be 3 whole numbers"),
        ({"net.ipv4.tcp_congestion_control": "vegas"}, "no such algorithm"),
    ],
)
def test_a_setting_that_would_have_no_effect_is_refused(desk, setting, words):
    result = desk.vgrid("check", desk.write(two_sites({}, host={"sysctl": setting})))
    assert result.returncode == 2
    assert words in result.stderr


def test_red_holds_a_flood_at_a_quarter_of_the_queue(desk):
    jobs = {
        "main": {"hosts": "a1", "after": "iperf", "run": "iperf3 -u -b 20M -t 6 -c b1"},
        "ping": {"hosts": "a2", "at": "2 s", "run": "ping -c 60 -i 0.05 b2"},
    }
    result = desk.run(two_sites(jobs, IPERF, bandwidth="10 Mbit/s", queue="200 ms", qdisc="red"))
    assert statistics.mean(pings(result.out("ping")).values()) - 1000 * ROUND_TRIP == approx(50, rel=0.1)


def test_trains_take_the_time_of_single_segments(desk):
    desk.add("tcp_cases.py")
    experiment = two_sites(client(f"{CASE} transfer b1"), SINK, bandwidth="1 Gbit/s", latency="5 ms")
    assert desk.run(experiment).took() == approx(desk.run(experiment, "--no-trains").took(), rel=0.01)


@pytest.mark.both_networks
def test_a_low_water_mark_above_the_first_buffer_holds(desk):
    code = """
import select, threading
from socket import *
listener = create_server(("127.0.0.1", 9)); client = create_connection(("127.0.0.1", 9))
server = listener.accept()[0]; server.setsockopt(SOL_SOCKET, SO_RCVLOWAT, 500_000)
client.sendall(bytes(400_000)); print(len(select.select([server], [], [], 0.2)[0]))
client.sendall(bytes(100_000)); select.select([server], [], []); print(len(server.recv(10**6)))
"""
    assert desk.on_one_host(["python3", "-c", code]).out() == "0\n500000\n"
