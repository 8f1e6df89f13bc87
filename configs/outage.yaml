# A link loses all for a minute in the middle of a transfer between two GridFTP servers. The client notices the stall,
# and restarts the transfer where it broke off.
# Try: --set restart=-quiet, which leaves -rst out
vgrid: 1
vars: {restart: -rst}
time: {limit: 10 min}

sites:
  west: {hosts: store}
  east: {hosts: [desk, mirror]}
links:
  wan: {between: [west, east], bandwidth: 10 Mbit/s, latency: 20 ms}
events:
  - {at: 22 s, link: wan, set: {loss: 100%}}
  - {at: 82 s, link: wan, set: {loss: 0%}}

use:
  storage: {component: gridftp, with: {servers: [store, mirror]}}

jobs:
  prepare:
    hosts: store
    after: storage
    user: grid
    run: cd /tmp && head -c 20MB /dev/urandom > data && sha256sum data > /grid/shared/sum
  copy:
    hosts: desk
    after: prepare
    at: 10 s
    user: grid
    run: |
      grid-proxy-init -q &&
      globus-url-copy $<restart> -stall-timeout 40 -p 2 gsiftp://store.west/tmp/data gsiftp://mirror.east/tmp/
  verify:
    hosts: mirror
    after: copy
    run: cd /tmp && sha256sum --check /grid/shared/sum
