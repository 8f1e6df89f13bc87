# Two users on four hosts in two sites. One of them visits every host from every host, and copies a file with scp.
vgrid: 1
vars: {latency: 10 ms}

sites:
  west: {hosts: "w[1-2]"}
  east: {hosts: "e[1-2]"}
links:
  wan: {between: [west, east], bandwidth: 1 Gbit/s, latency: $<latency>}

use:
  login: {component: ssh, with: {users: [physics, biology]}}

jobs:
  visit:
    hosts: all
    after: login
    user: physics
    run: for host in w1 w2 e1 e2; do ssh $host 'echo $(hostname) $(id -un) $(id -u)' || exit; done
  copy:
    hosts: w1
    after: login
    user: biology
    run: |
      cd && head -c 1MB /dev/urandom > data && sha256sum data > sum &&
      scp data sum e2: && ssh e2 sha256sum --check sum
