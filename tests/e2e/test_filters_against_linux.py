"""Seeded firewalls, NAT and filter rules do to each connection what they do on Linux.

VGRID_TEST_LONG=1 tries more seeds.
"""

import os
import random
import subprocess
from ipaddress import IPv4Address, IPv6Address

import pytest
from conftest import PATH, PATIENCE, ROOT

INSIDE = {"in1": "10.1.0.1", "in2": "10.1.0.2"}
OUTSIDE = {"out1": "10.2.0.1", "out2": "10.2.0.2"}
HOSTS = INSIDE | OUTSIDE
PORTS = ["22", "80", "2811", "5000-5001", "80-2811"]


def six(address):
    return str(IPv6Address("fd00::") + int(IPv4Address(address)))


def some(draw, **choices):
    return {key: draw.choice(values) for key, values in choices.items() if draw.random() < 0.5}


def draw_edge(draw):
    rules = [
        some(draw, **{"from": list(HOSTS)}, to=list(HOSTS), port=PORTS, protocol=["tcp", "udp"])
        for _ in range(6)
    ]
    firewall = {
        "inbound": draw.choice(["drop", "reject", "drop", "reject", "accept"]),
        "outbound": draw.choice(["accept", "accept", "drop", "reject"]),
        "allow": [rule for rule in rules if len(rule) > 1],
    }
    forward = [
        {"port": port, "to": draw.choice(list(INSIDE))}
        | some(draw, to_port=[22, 80, 5001], protocol=["tcp", "udp"])
        for port in draw.sample([22, 80, 2811, 5000], 3)
    ]
    return {"firewall": firewall} | some(draw, nat=[{"forward": forward}])


def as_nftables(edge, site):
    """What the manual says that a site's keys mean."""
    inbound, outbound = 'iifname "out*" oifname "in*"', 'iifname "in*" oifname "out*"'
    before, after, own = [], [], []
    forward = ["ct state established,related accept", "ct state invalid drop"]
    if "nat" in edge:
        forward.append(f"{inbound} ct status & dnat == 0 drop")
        own.append('iifname "out*" drop')
    for ip, written in (("ip", str), ("ip6", six)):
        for rule in edge["firewall"]["allow"]:
            ends = (("from", "saddr"), ("to", "daddr"))
            words = [f"{ip} {field} {written(HOSTS[rule[key]])}" for key, field in ends if key in rule]
            words.append(f"meta l4proto {{{rule.get('protocol', 'tcp, udp')}}}")
            forward.append(f"{' '.join(words)} th dport {rule.get('port', '1-65535')} accept")
        if "nat" not in edge:
            continue
        after.append(f"{outbound} snat {ip} to {written(site)}")
        for rule in edge["nat"]["forward"]:
            to = written(HOSTS[rule["to"]])
            protocols = rule.get("protocol", "tcp, udp")
            before.append(
                f'iifname "out*" {ip} daddr {written(site)} meta l4proto {{{protocols}}} '
                f"th dport {rule['port']} "
                f"dnat {ip} to {to if ip == 'ip' else f'[{to}]'}:{rule.get('to_port', rule['port'])}"
            )
    forward += [f"{inbound} {edge['firewall']['inbound']}", f"{outbound} {edge['firewall']['outbound']}"]
    chains = {"nat hook prerouting": before, "filter hook forward": forward}
    chains |= {"nat hook postrouting": after, "filter hook input": own}
    text = "".join(
        f"chain c{number} {{ type {kind} priority 0; {''.join(f'{rule};' for rule in rules)} }}\n"
        for number, (kind, rules) in enumerate(chains.items())
    )
    return f"table inet edge {{\n{text}}}\n"


def draw_iptables(draw):
    for tool, written in (("iptables", str), ("ip6tables", six)):
        yield f"{tool} -N mine"
        for _ in range(4):
            chain, protocol = draw.choice(["INPUT", "OUTPUT", "mine"]), draw.choice(["tcp", "udp"])
            port = draw.choice(PORTS).replace("-", ":")
            parts = some(
                draw,
                peer=[
                    f"{no} -{end} {written(to)}" for no in ("", "!") for end in "sd" for to in HOSTS.values()
                ],
                port=[
                    f"--dport {port}",
                    f"! --dport {port}",
                    f"--sport {port}",
                    "-m multiport --dports 22,5000",
                ],
                state=["-m conntrack --ctstate NEW", "-m state --state ESTABLISHED"],
            )
            targets = ["ACCEPT", "DROP", "REJECT", "RETURN" if chain == "mine" else "mine"]
            targets += ["REJECT --reject-with tcp-reset"] * (protocol == "tcp")
            words = f"{chain} -p {protocol} {' '.join(parts.values())} -j {draw.choice(targets)}"
            yield f"{tool} {draw.choice(['-A', '-I'])} {words}"


def draw_nft(draw):
    yield "nft add table inet t"
    for hook in ("input", "output"):
        policy = draw.choice(["accept", "accept", "accept", "drop"])
        yield f"nft 'add chain inet t {hook} {{ type filter hook {hook} priority 0; policy {policy}; }}'"
        if policy == "drop":
            yield f"nft add rule inet t {hook} ct state established,related accept"
        for _ in range(3):
            peer, protocol = draw.choice(list(HOSTS.values())), draw.choice(["tcp", "udp"])
            end = "saddr" if hook == "input" else "daddr"
            peers = [f"ip {end} {peer}", f"ip6 {end} != {six(peer)}", f"ip {end} 10.2.0.0/16"]
            port = draw.choice([*PORTS, "{22, 2811-5000}", "!= 80"])
            verdict = draw.choice(["accept", "drop", "reject", "reject with icmpx admin-prohibited"])
            words = " ".join(some(draw, peer=peers).values())
            yield f"nft 'add rule inet t {hook} {words} {protocol} dport {port} counter {verdict}'"


@pytest.mark.both_networks
@pytest.mark.parametrize("seed", range(40 if os.environ.get("VGRID_TEST_LONG") else 3))
def test_each_connection_fares_as_on_linux(desk, seed):
    draw = random.Random(seed)
    edge = draw_edge(draw)
    hosts = {name: {"address": address} for name, address in HOSTS.items()}
    experiment = {
        "models": {"cpu": "fixed"},
        "defaults": {"ip": "dual"},
        "sites": {
            "inside": {"hosts": {name: hosts[name] for name in INSIDE}, **edge},
            "outside": {"hosts": {name: hosts[name] for name in OUTSIDE}},
        },
        "links": {"wan": {"between": ["inside", "outside"], "bandwidth": "1 Gbit/s", "latency": "1 ms"}},
        "jobs": {"main": {"hosts": "out1", "run": "getent ahostsv4 inside"}},
    }
    site = desk.run(experiment).out().split()[0]
    for name in HOSTS:
        (desk.folder / f"{name}.sh").write_text("\n".join(draw.choice([draw_iptables, draw_nft])(draw)))
        targets = [*HOSTS.values()] + [site] * (name in OUTSIDE and "nat" in edge)
        (desk.folder / f"{name}.targets").write_text(" ".join([*targets, *map(six, targets)]))

    desk.add("probes.py")
    name, probes = "${VGRID_HOST%.*}", "python3 /grid/input/probes.py"
    serve = f"sh -e /grid/input/{name}.sh && {probes} serve {name}"
    experiment["services"] = {"serve": {"hosts": "all", "run": serve, "ready": {"log": "listening"}}}
    tries = f"xargs -a /grid/input/{name}.targets {probes} try"
    experiment["jobs"] = {host: {"hosts": host, "after": "serve", "run": tries} for host in HOSTS}
    result = desk.run(experiment)

    (desk.folder / "gateway.nft").write_text(as_nftables(edge, site))
    nodes = [f"{name}={address},{six(address)}" for name, address in ({"site": site} | HOSTS).items()]
    command = ["unshare", "-rnmpf", "--mount-proc", ROOT / "tests/guests/linux_gateway.sh", *nodes]
    subprocess.run(command, cwd=desk.folder, env={"PATH": PATH}, check=True, timeout=PATIENCE)
    differences = [
        f"{host} to {ours}, and on Linux {linux.rpartition(': ')[2]}"
        for host in HOSTS
        for ours, linux in zip(
            result.out(host).splitlines(), (desk.folder / f"{host}.out").read_text().splitlines(), strict=True
        )
        if ours != linux
    ]
    assert not differences, "\n".join(differences)
