"""Real programs behind firewalls and NAT, on hosts with only IPv6, and with groups and floating addresses."""

import re

import pytest
import yaml
from pytest import approx

pytestmark = pytest.mark.both_networks


def test_gridftp_needs_its_port_range_and_ssh_its_keepalives(desk):
    result = desk.example("firewall")
    assert (result.job("blocked-upload")["exit"], result.job("upload")["exit"]) == (1, 0)
    ((destination, port),) = result.rows("SELECT destination, port FROM blocked WHERE reason = 'firewall'")
    assert destination == "plain.lab" and port >= 32768
    assert result.out("kept-session") == "still here\n"
    assert result.out("idle-session") == ""
    # Nothing tells ssh, so its TCP tries for a quarter of an hour.
    assert result.took("idle-session") == approx(600 + 925, abs=60)


def with_only_ipv6(desk, example):
    assert desk.vgrid("example", example).returncode == 0
    experiment = yaml.safe_load((desk.folder / f"{example}.yaml").read_text())
    return experiment | {"defaults": {"ip": "v6"}}


def test_xrootd_runs_with_only_ipv6(desk):
    result = desk.run(with_only_ipv6(desk, "xrootd"))
    assert result.out("fetch") == "store1.west\nstore2.east\n"
    assert result.out("round-trip").startswith("[fd00::")


def test_open_mpi_runs_with_only_ipv6(desk):
    experiment = with_only_ipv6(desk, "mpi")
    experiment["sites"] = {"west": {"hosts": "node[1-2]"}, "east": {"hosts": "node3"}}
    experiment["jobs"]["ring"]["run"] = "mpirun -np 3 /grid/setup/build/ring"
    assert "node3" in desk.run(experiment).out("ring")


KEEPALIVED = """
vrrp_instance web {
  interface eth0
  virtual_router_id 7
  priority $PRIORITY
  advert_int 1
  virtual_ipaddress {
    10.200.0.1/32
  }
}
"""


def test_keepalived_moves_an_address_when_its_host_crashes(desk):
    def server(host, priority):
        files = {"/etc/keepalived/keepalived.conf": KEEPALIVED.replace("$PRIORITY", str(priority))}
        return {"hosts": host, "files": files, "run": "keepalived --dont-fork --log-console --vrrp"}

    ask = "socat -u TCP:10.200.0.1:80,connect-timeout=0.1 -"
    script = f"for _ in $(seq 150); do echo $(date +%S.%N) $({ask}); sleep 0.1; done"
    experiment = {
        "models": {"cpu": "fixed"},
        "sites": {"lab": {"hosts": ["first", "second", "desk"]}},
        "services": {
            "master": server("first", 200),
            "backup": server("second", 100),
            "web": {"hosts": ["first", "second"], "run": "socat TCP-LISTEN:80,fork EXEC:hostname"},
        },
        "jobs": {"main": {"hosts": "desk", "at": "5 s", "run": script}},
        "events": [{"at": "10 s", "hosts": "first", "set": {"state": "down"}}],
    }
    answers = [line.split() for line in desk.run(experiment).out().splitlines()]
    first, second = (
        [float(at) for at, *who in answers if who == [host]] for host in ("first.lab", "second.lab")
    )
    assert max(first) == approx(10, abs=0.2)
    # RFC 3768: three intervals and 156/256 s after the last advertisement, which came within the last second.
    assert 12.6 <= min(second) <= 13.9


def test_avahi_finds_a_service_in_its_own_site(desk):
    daemons = "dbus-daemon --system && avahi-daemon --no-chroot --no-drop-root --no-rlimits"
    experiment = {
        "models": {"cpu": "fixed"},
        "sites": {"lab": {"hosts": ["printer", "desk"]}, "far": {"hosts": "other"}},
        "links": {"wan": {"between": ["lab", "far"], "bandwidth": "1 Gbit/s", "latency": "1 ms"}},
        "services": {
            "avahi": {"hosts": "all", "run": daemons, "ready": {"log": "Server startup complete"}},
            "offer": {"hosts": "printer", "after": "avahi", "run": "avahi-publish -s laser _ipp._tcp 631"},
        },
        "jobs": {
            name: {"hosts": name, "at": "10 s", "run": "avahi-browse -rtp _ipp._tcp"}
            for name in ("desk", "other")
        },
    }
    result = desk.run(experiment)
    assert re.search(r"=;eth0;IPv4;laser;.*;printer\.local;10\.[\d.]+;631;", result.out("desk"))
    assert result.out("other") == ""
