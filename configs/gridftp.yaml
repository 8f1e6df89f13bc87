# GridFTP with GSI: a client in one site uploads a file in parallel streams, and then has two servers in other
# sites copy it between them.
vgrid: 1
vars: {streams: 4, megabytes: 10}

sites:
  home: {hosts: desk}
  west: {hosts: {source: {cores: 4}}}
  east: {hosts: {mirror: {cores: 4}}}
links:
  access: {between: [home, west], bandwidth: 20 Mbit/s, latency: 5 ms}
  wan: {between: [west, east], bandwidth: 1 Gbit/s, latency: 10 ms}

use:
  storage: {component: gridftp, with: {servers: [source, mirror]}}

jobs:
  upload:
    hosts: desk
    after: storage
    user: grid
    run: |
      grid-proxy-init -q && head -c $<megabytes>MB /dev/urandom > /tmp/data && sha256sum < /tmp/data &&
      globus-url-copy -p $<streams> file:///tmp/data gsiftp://source.west/~/data
  third-party:
    hosts: desk
    after: upload
    user: grid
    run: globus-url-copy -p $<streams> gsiftp://source.west/~/data gsiftp://mirror.east/~/data
  verify:
    hosts: mirror
    after: third-party
    run: sha256sum < ~grid/data && stat -c %U ~grid/data
