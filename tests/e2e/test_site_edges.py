"""Firewalls and NAT, as an experiment file describes them. test_filters_against_linux.py tries many rules."""

import pytest
from conftest import two_sites
from measuring import GOODPUT, IPERF, iperf_job, pings, steady_rate
from pytest import approx

both_networks = pytest.mark.both_networks


def guarded(jobs, services=None, site="east", **edge):
    experiment = two_sites(jobs, services)
    experiment["sites"][site] |= edge
    return experiment


@both_networks
def test_events_close_and_open_a_firewall_and_what_it_blocks_is_recorded(desk):
    script = "for n in 1 2 3 4 5; do ping -qc 1 -W 1 b1 >&2; echo $?; sleep 9; done"
    experiment = guarded({"main": {"hosts": "a1", "run": script}})
    experiment["events"] = [
        {"at": "5 s", "site": "east", "set": {"firewall": True}},
        {
            "at": "25 s",
            "site": "east",
            "set": {"firewall": {"allow": [{"from": "west", "protocol": "icmp"}]}},
        },
    ]
    result = desk.run(experiment)
    assert result.out().split() == ["0", "1", "1", "0", "0"]
    assert result.rows("SELECT place, reason, protocol, source, destination, packets FROM blocked") == [
        ("east", "firewall", "icmp", "a1.west", "b1.east", 2)
    ]


@both_networks
def test_an_open_connection_outlives_a_new_firewall(desk):
    experiment = guarded({"main": {"hosts": "a1", "run": "ping -c 4 b1"}})
    experiment["events"] = [{"at": "1.5 s", "site": "east", "set": {"firewall": True}}]
    assert list(pings(desk.run(experiment).out())) == [1, 2, 3, 4]


@both_networks
def test_nat_costs_no_bandwidth_and_hides_its_hosts(desk):
    jobs = {"main": iperf_job("a1", "-t 4"), "back": {"hosts": "b2", "run": "ping -c 1 -W 1 a1", "expect": 1}}
    services = {"iperf": {**IPERF["iperf"], "run": "iperf3 -s --forceflush"}}
    experiment = guarded(jobs, services, "west", nat=True)
    experiment["jobs"]["address"] = {"hosts": "b2", "run": "getent hosts west"}
    result = desk.run(experiment)
    assert steady_rate(result, "main", 2) == approx(GOODPUT, rel=0.01)
    assert f"Accepted connection from {result.out('address').split()[0]}," in result.out("iperf")


@both_networks
@pytest.mark.parametrize(("pause", "answer"), [(59, "heard\n"), (61, "")])
def test_an_idle_connection_is_forgotten_without_a_word(desk, pause, answer):
    listen = {"hosts": "b1", "run": "socat TCP-LISTEN:7,fork PIPE", "ready": {"port": 7}}
    job = {"hosts": "a1", "after": "echo", "run": f"(sleep {pause}; echo heard) | socat -t 30 - TCP:b1:7"}
    result = desk.run(guarded({"main": job}, {"echo": listen}, "west", firewall={"timeout": "1 min"}))
    assert result.out() == answer


@pytest.mark.parametrize(
    ("edge", "flags", "words"),
    [
        ({"firewall": {"allow": {"port": "22, 80-90"}}}, [], "1-21, 23-79, 91-65535"),
        ({"firewall": {"inbound": "reject"}}, ["--port", "22"], "rejected by the firewall of east"),
        ({"firewall": True}, ["--protocol", "icmp"], "dropped by the firewall of east"),
        ({"nat": {"forward": {"port": 2222, "to": "b1", "to_port": 22}}}, [], "2222"),
    ],
)
def test_check_says_what_would_block_a_connection(desk, edge, flags, words):
    file = desk.write(guarded({}, **edge))
    assert words in desk.vgrid("check", file, "--path", "a1", "b1", *flags).stdout
    assert " by the " not in desk.vgrid("check", file, "--path", "b1", "a1", *flags).stdout
