"""What the tests of virtual machines share."""

import os
from pathlib import Path

import pytest
from conftest import two_sites

needs_tun = pytest.mark.skipif(
    not os.access("/dev/net/tun", os.W_OK), reason="this user cannot open /dev/net/tun"
)
# With the two LANs, the round trip is 50 ms.
LINK = {"bandwidth": "20 Mbit/s", "latency": "24.95 ms"}
GOODPUT = 20e6 * 1448 / 1538


def with_vms(names, jobs, services=None, vm=None, **link):
    """The grid of `two_sites`, in which the hosts of these names are virtual machines."""
    experiment = two_sites(jobs, services, **{**LINK, **link})
    for site, letter in (("west", "a"), ("east", "b")):
        hosts = (f"{letter}1", f"{letter}2")
        experiment["sites"][site]["hosts"] = {
            host: {"kind": "vm", **(vm or {})} if host in names else {} for host in hosts
        }
    return experiment


def log_of(result, name, host, kind="out"):
    (log,) = (result.folder / "logs" / name).glob(f"{host}.*{kind}")
    return log.read_text()


def packaged_kernel():
    return max(Path("/boot").glob("vmlinuz-*[0-9]-amd64"))
