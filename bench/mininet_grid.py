"""Starts 100 hosts in Mininet, runs `true` on each, and ends them. Run it in a network namespace."""

from functools import partial

import mininet.net
from mininet.link import TCLink
from mininet.nodelib import LinuxBridge
from mininet.topo import SingleSwitchTopo

# It would raise limits for the whole machine.
mininet.net.fixLimits = lambda: None
grid = mininet.net.Mininet(
    SingleSwitchTopo(100), switch=LinuxBridge, controller=None, link=partial(TCLink, bw=1000)
)
grid.start()
for host in grid.hosts:
    host.cmd("/bin/true")
grid.stop()
