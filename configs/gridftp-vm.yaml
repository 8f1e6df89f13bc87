# GridFTP with GSI, served from a full virtual machine with Debian's kernel to an ordinary host.
vgrid: 1
vars: {megabytes: 5}

sites:
  west: {hosts: {store: {kind: vm}}}
  east: {hosts: desk}
links:
  wan: {between: [west, east], bandwidth: 20 Mbit/s, latency: 25 ms}

use:
  storage: {component: gridftp, with: {servers: store}}

jobs:
  kernel: {hosts: store, run: uname -r}
  prepare:
    hosts: store
    run: head -c $<megabytes>MB /dev/urandom > /tmp/data && md5sum < /tmp/data
  fetch:
    hosts: desk
    after: [storage, prepare]
    user: grid
    run: |
      grid-proxy-init -q && globus-url-copy -p 2 gsiftp://store.west/tmp/data file:///tmp/data &&
      md5sum < /tmp/data
