# A link fails for a minute in the middle of a GridFTP transfer, and the client restarts it where it broke off.
# Try: --set restart=-nodcau, which leaves -rst out
vgrid: 1
vars: {restart: -rst}

sites:
  west: {hosts: store}
  east: {hosts: desk}
links:
  wan: {between: [west, east], bandwidth: 10 Mbit/s, latency: 20 ms}
events:
  - {at: 22 s, link: wan, set: {state: down}}
  - {at: 82 s, link: wan, set: {state: up}}

use:
  storage: {component: gridftp, with: {servers: store}}

jobs:
  prepare:
    hosts: store
    after: storage
    user: grid
    run: cd /tmp && head -c 20MB /dev/urandom > data && sha256sum data > /grid/shared/sum
  fetch:
    hosts: desk
    after: prepare
    at: 10 s
    user: grid
    run: |
      cd /tmp && grid-proxy-init -q &&
      globus-url-copy $<restart> -stall-timeout 10 -rst-retries 100 -p 2 gsiftp://store.west/tmp/data file:///tmp/ &&
      sha256sum --check /grid/shared/sum
