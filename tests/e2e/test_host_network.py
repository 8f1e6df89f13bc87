"""What a guest's own commands do to its host's network, and what they show of it."""

import json
import re
import statistics

import pytest
from conftest import two_sites
from measuring import IPERF, ROUND_TRIP, pings, steady_rate
from pytest import approx

both_networks = pytest.mark.both_networks
REACH = "reach() { ping -qc 1 -W 1 $1 >&2; echo $?; }; "


def on_a1(desk, script, services=None, **settings):
    job = {"hosts": "a1", "run": script, "after": list(services or [])}
    return desk.run(two_sites({"main": job}, services, **settings))


@both_networks
@pytest.mark.parametrize(
    ("cut", "mend", "status"),
    [
        ("ip link set eth0 down", "ip link set eth0 up", "2"),
        ("ip route add blackhole $b1", "ip route del blackhole $b1", "2"),
        ("iptables -A INPUT -s b1 -j DROP", "iptables -F", "1"),
        ("tc qdisc add dev eth0 root netem loss 100%", "tc qdisc del dev eth0 root", "1"),
    ],
)
def test_a_command_cuts_a_host_off_until_it_is_undone(grid, cut, mend, status):
    script = f"{REACH} b1=$(getent hosts b1 | cut -d' ' -f1); reach b1; {cut}; reach b1; {mend}; reach b1"
    assert on_a1(grid, script).out().split() == ["0", status, "0"]


@both_networks
def test_netem_adds_its_delay_jitter_and_loss(desk):
    script = "tc qdisc add dev eth0 root netem delay 100ms 30ms loss 10% && ping -c 1000 -i 0.2 b1"
    times = list(pings(on_a1(desk, script).out()).values())
    assert len(times) == approx(900, abs=30)
    assert statistics.mean(times) == approx(100 + 1000 * ROUND_TRIP, abs=2)
    assert statistics.stdev(times) == approx(30 / 3**0.5, rel=0.06)


@both_networks
def test_a_token_bucket_limits_the_rate_of_frames(desk):
    shape = "tc qdisc add dev eth0 root tbf rate 8mbit burst 32k latency 100ms && iperf3 -s"
    services = {"iperf": {**IPERF["iperf"], "run": shape}}
    result = on_a1(desk, "iperf3 -J -R -t 8 -c b1", services)
    assert steady_rate(result, "main", 3) == approx(8e6 * 1448 / 1514, rel=0.02)


@pytest.mark.parametrize(
    "command",
    [
        "ip link add dummy0 type dummy",
        "ip link set eth0 mtu 1000",
        "ip rule add from 10.0.0.1 table 5",
        "tc qdisc add dev eth0 root htb",
        "tc qdisc add dev eth0 root netem corrupt 1%",
        "iptables -A INPUT -m limit --limit 1/s -j ACCEPT",
        "iptables -t nat -A OUTPUT -p tcp -j REDIRECT",
    ],
)
def test_what_is_not_modelled_fails(desk, command):
    assert on_a1(desk, f"! {command} && ping -c 1 b1").status == 0


def test_only_root_changes_the_network(grid):
    script = "! ip link set eth0 down && ! tc qdisc add dev eth0 root netem && ! iptables -P INPUT DROP"
    jobs = {"main": {"hosts": "a1", "user": "nobody", "run": f"{script} && ip address show eth0"}}
    assert "state UP" in grid.run(two_sites(jobs)).out()


def test_a_reboot_forgets_the_changes(desk):
    cut = {"hosts": "a1", "run": "iptables -P INPUT DROP && ip link set eth0 down"}
    experiment = two_sites({"cut": cut, "main": {"hosts": "b1", "at": "3 s", "run": "ping -c 1 a1"}})
    experiment["events"] = [
        {"at": at, "hosts": "a1", "set": {"state": state}} for at, state in (("1 s", "down"), ("2 s", "up"))
    ]
    assert list(pings(desk.run(experiment).out())) == [1]


@both_networks
def test_tools_show_a_connection_and_count_its_bytes(grid):
    sink = {"sink": {"hosts": "b1", "run": "socat -u TCP-LISTEN:9 /dev/null", "ready": {"port": 9}}}
    script = """
        (head -c 1448000 /dev/zero; sleep 5) | socat -b 1448 -u - TCP:b1:9 &
        sleep 3
        ss -Htnpi; netstat -tnp; cat /sys/class/net/eth0/statistics/tx_bytes; ip -j -s link show eth0
    """
    *listed, sent, link = on_a1(grid, script, sink).out().splitlines()
    listed = "\n".join(listed)
    assert re.search(r'ESTAB +0 +0 +10\.\S+ +10\.\S+:9 +users:\(\("socat"', listed)
    assert re.search(r"10\.\S+:9 +ESTABLISHED \d+/socat", listed)
    assert "bytes_sent:1448000 " in listed
    counted = json.loads(link)[0]["stats64"]["tx"]
    # Each frame has 66 bytes of headers, and the SYN has 8 more.
    assert int(sent) == counted["bytes"] == 1448000 + 66 * counted["packets"] + 8


@both_networks
def test_tcpdump_sees_what_its_filter_asks_for_at_its_virtual_time(grid):
    script = "tcpdump -ttt -ni eth0 -c 2 icmp and host b1 & sleep 1; ping -c 1 a2 >&2; ping -c 1 b1 >&2; wait"
    request, reply = on_a1(grid, script).out().splitlines()
    assert "ICMP echo request" in request and "ICMP echo reply" in reply
    assert float(reply.split()[0].rpartition(":")[2]) == approx(ROUND_TRIP, abs=5e-5)


def test_a_socket_filter_drops_and_cuts_datagrams_as_on_linux(desk):
    code = """
import ctypes, struct
from socket import *
# Keeps UDP's header and three bytes, if the data begins with "a".
steps = [(0x30, 0, 0, 8), (0x15, 0, 1, ord("a")), (6, 0, 0, 11), (6, 0, 0, 0)]
program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
s = socket(AF_INET, SOCK_DGRAM); s.bind(("127.0.0.1", 9))
s.setsockopt(SOL_SOCKET, 26, struct.pack("HP", len(steps), ctypes.addressof(program)))
for word in (b"apple", b"pear", b"apricot"): s.sendto(word, s.getsockname())
print(s.recv(9), s.recv(9))
"""
    assert (
        on_a1(desk, ["python3", "-c", code]).out()
        == desk.natively("python3", "-c", code)
        == "b'app' b'apr'\n"
    )
