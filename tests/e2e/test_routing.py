"""IPv6, groups of hosts, many paths, and what ICMP says of a path."""

import json
import re

import pytest
from conftest import two_sites
from measuring import GOODPUT, IPERF, ROUND_TRIP, iperf_job, pings, steady_rate
from pytest import approx

pytestmark = pytest.mark.both_networks


def hops(output):
    return re.findall(r"(?m)^ *\d+ +([\w.-]+) \(", output)


def test_hosts_with_only_ipv6_have_names_routes_and_larger_headers(grid):
    script = "ping -c 1 b1 && traceroute -6 b1 && tracepath -6 b1 && ! getent ahostsv4 b1"
    jobs = {"tools": {"hosts": "a2", "run": script}, "main": iperf_job("a1", "-t 4") | {"at": "5 s"}}
    result = grid.run(two_sites(jobs, IPERF, host={"ip": "v6"}, mtu=1400))
    tools = result.out("tools")
    assert re.search(r"from b1\.east \(fd00::\w+:\w+\)", tools)
    assert pings(tools)[1] == approx(1000 * ROUND_TRIP, abs=0.1)
    assert hops(tools) == ["west", "east", "b1.east"]
    assert "Resume: pmtu 1400 hops 3" in tools
    assert steady_rate(result, "main", 2) == approx(100e6 * (1400 - 72) / (1400 + 38), rel=0.01)


def test_hosts_need_a_version_of_ip_in_common(desk):
    script = "for to in '-4 a2' '-6 a2' '-4 b1' '-6 b1' '-4 b2' '-6 b2'; do ping -c 1 $to >&2; echo $?; done"
    experiment = two_sites({"main": {"hosts": "a1", "run": script}}, host={"ip": "dual"})
    experiment["sites"]["east"]["hosts"] = {"b1": {"ip": "v4"}, "b2": {"ip": "v6"}}
    assert desk.run(experiment).out().split() == ["0", "0", "0", "2", "2", "0"]


def test_a_sender_of_ipv6_learns_the_paths_mtu_from_its_first_loss(desk):
    job = {"hosts": "a1", "run": "ping -c 4 -s 3000 b1"}
    output = desk.run(two_sites({"main": job}, host={"ip": "v6"}, mtu=1300)).out()
    assert "icmp_seq=1 Packet too big: mtu=1300" in output
    # The second is lost on its way back, and so b1 learns it too.
    assert list(pings(output)) == [3, 4]


def test_a_router_says_when_time_to_live_runs_out(desk):
    job = {"hosts": "a1", "run": "ping -c 1 -t 1 b1; ping -c 1 -t 2 b1; ping -c 1 -t 3 b1"}
    output = desk.run(two_sites({"main": job})).out()
    assert re.findall(r"From (\w+) .* Time to live exceeded", output) == ["west", "east"]
    assert "ttl=62" in output


@pytest.mark.parametrize(
    ("to", "options"),
    [("239.1.2.3", ",ip-add-membership=239.1.2.3:eth0"), ("255.255.255.255", "")],
    ids=["multicast", "broadcast"],
)
def test_a_datagram_to_a_group_reaches_its_members_in_the_site(grid, to, options):
    listen = {"hosts": "all", "run": f"timeout 2 socat -u UDP-RECV:9{options} - | sed s/^/$VGRID_HOST:/"}
    other = {"hosts": "a2", "run": "timeout 2 socat -u UDP-RECV:10 - || true"}
    script = f"for port in 9 9 11; do echo hello | socat -u - UDP-DATAGRAM:{to}:$port,broadcast; done"
    result = grid.run(
        two_sites({"main": listen, "other": other, "send": {"hosts": "a1", "at": "1 s", "run": script}})
    )
    assert result.out().split() == ["a1.west:hello"] * 2 + ["a2.west:hello"] * 2
    assert result.out("other") == ""


def test_each_direction_of_a_link_has_its_own_rate_and_latency(desk):
    down = iperf_job("a1", "-t 4") | {"at": "1 s"}
    up = {"hosts": "a1", "after": "down", "run": "iperf3 -J -t 4 -c b1"}
    jobs = {"ping": {"hosts": "a1", "run": "ping -c 1 b1"}, "down": down, "up": up}
    result = desk.run(two_sites(jobs, IPERF, bandwidth=["10 Mbit/s", "100 Mbit/s"], latency=["1 ms", "9 ms"]))
    assert pings(result.out("ping"))[1] == approx(10.2, abs=0.1)
    assert steady_rate(result, "down", 2) == approx(GOODPUT, rel=0.01)
    received = json.loads(result.out("up"))["end"]["sum_received"]
    assert received["bits_per_second"] == approx(GOODPUT / 10, rel=0.03)


def two_paths(jobs):
    spoke = {"bandwidth": "10 Mbit/s", "latency": "1 ms"}
    links = {f"{site}-{via}": {"between": [site, via], **spoke} for site in ("west", "east") for via in "xy"}
    return two_sites(jobs, IPERF) | {"routers": ["x", "y"], "links": links}


def test_many_flows_fill_two_equal_paths_and_one_flow_keeps_to_one(desk):
    many = iperf_job("a1", "-t 4 -P 16") | {"after": "one"}
    result = desk.run(two_paths({"one": iperf_job("a1", "-t 4"), "many": many}))
    assert steady_rate(result, "one", 2) == approx(GOODPUT / 10, rel=0.02)
    assert steady_rate(result, "many", 1) == approx(2 * GOODPUT / 10, rel=0.05)


@pytest.mark.parametrize(
    ("fabric", "to", "switches"),
    [
        ({"kind": "fat-tree", "ports": 4}, "n2", 1),
        ({"kind": "fat-tree", "ports": 4}, "n3", 3),
        ({"kind": "fat-tree", "ports": 4}, "n16", 5),
        ({"kind": "torus", "dimensions": [4, 4]}, "n4", 2),
        ({"kind": "torus", "dimensions": [4, 4]}, "n11", 5),
        ({"kind": "dragonfly", "groups": 4, "switches": 4}, "n5", 2),
    ],
)
def test_a_fabric_has_the_distances_of_its_kind(desk, fabric, to, switches):
    experiment = {
        "models": {"cpu": "fixed"},
        "sites": {"lab": {"hosts": "n[1-16]", "fabric": fabric}},
        "jobs": {"main": {"hosts": "n1", "run": f"ping -c 1 {to}"}},
    }
    assert f"ttl={64 - switches} " in desk.run(experiment).out()


def test_all_of_it_is_the_same_on_two_workers(desk):
    script = "ping -c 3 -s 3000 -6 b1; traceroute b2; iperf3 -t 1 -P 4 -c b1; ping -c 1 10.9.9.9; true"
    move = "sleep 1; ip address add 10.9.9.9/32 dev eth0; tc qdisc add dev eth0 root netem delay 5ms 2ms"
    jobs = {"main": {"hosts": "a1", "after": "iperf", "run": script}, "move": {"hosts": "b1", "run": move}}
    experiment = two_paths(jobs) | {"defaults": {"ip": "dual"}}
    experiment["sites"]["west"] |= {"nat": True, "worker": 0}
    experiment["sites"]["east"] |= {"firewall": {"allow": {"to": ["b1", "10.9.9.9"]}}}
    alone, spread = (desk.run(experiment, "--workers", count) for count in (1, 2))
    assert "1 received" in alone.out()
    assert spread.out() == alone.out()
    assert spread.summary["fingerprint"] == alone.summary["fingerprint"]
    blocked = "SELECT * FROM blocked ORDER BY port"
    assert spread.rows(blocked) == alone.rows(blocked) != []
