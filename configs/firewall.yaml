# What a firewall does to GridFTP, and what NAT does to an idle ssh session. The report lists what was blocked.
vgrid: 1
vars: {idle: 600}

sites:
  home:
    hosts: desk
    nat: {timeout: 5 min}
  lab:
    hosts: [gate, plain, ranged]
    firewall:
      allow:
        - {to: gate, port: 22}
        - {to: [plain, ranged], port: [2811, 20000-25000]}
links:
  wan: {between: [home, lab], bandwidth: 100 Mbit/s, latency: 10 ms}

use:
  login: {component: ssh, with: {hosts: [desk, gate]}}
  # Its data connections use any free port, which the firewall does not let through.
  plain: {component: gridftp, with: {servers: plain, clients: desk}}
  ranged:
    component: gridftp
    with: {servers: ranged, clients: desk, settings: ["$GLOBUS_TCP_PORT_RANGE 20000,25000"]}

jobs:
  prepare:
    hosts: desk
    after: [plain, ranged]
    user: grid
    run: grid-proxy-init -q && head -c 1MB /dev/urandom > /tmp/data
  blocked-upload:
    hosts: desk
    after: prepare
    user: grid
    expect: 1
    run: globus-url-copy file:///tmp/data gsiftp://plain.lab/~/data
  upload:
    hosts: desk
    after: prepare
    user: grid
    run: globus-url-copy file:///tmp/data gsiftp://ranged.lab/~/data

  # The user types a line after a long pause, by when the NAT has forgotten the connection.
  idle-session:
    hosts: desk
    after: login
    user: grid
    expect: 255
    run: (sleep $<idle>; echo still here) | ssh gate cat
  kept-session:
    hosts: desk
    after: login
    user: grid
    run: (sleep $<idle>; echo still here) | ssh -o ServerAliveInterval=60 gate cat
