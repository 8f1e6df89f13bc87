# An XRootD redirector with a data server in each of two sites. A client stores a file, and fetches one from each.
vgrid: 1
vars: {latency: 10 ms}

sites:
  west: {hosts: [redirector, store1]}
  east: {hosts: [store2, desk]}
links:
  wan: {between: [west, east], bandwidth: 1 Gbit/s, latency: $<latency>}

use:
  storage: {component: xrootd, with: {redirector: redirector, servers: "store[1-2]"}}

jobs:
  stock:
    hosts: store[1-2]
    after: storage
    user: xrootd
    run: hostname > /srv/xrootd/data/$VGRID_SITE
  fetch:
    hosts: desk
    after: stock
    run: xrdcp -s root://redirector//data/west - && xrdcp -s root://redirector//data/east -
  round-trip:
    hosts: desk
    after: storage
    run: |
      cd /tmp && head -c 5MB /dev/urandom > sent &&
      xrdcp -s sent root://redirector//data/copy && xrdcp -s root://redirector//data/copy back &&
      cmp sent back && xrdfs redirector locate /data/copy
