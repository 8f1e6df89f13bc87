# A proxy certificate is good for 12 hours. The job shows that to a GridFTP server before and after they are over.
vgrid: 1
vars: {latency: 10 ms, start: 2030-01-01}
time: {start: $<start>}

sites:
  west: {hosts: desk}
  east: {hosts: store}
links:
  wan: {between: [west, east], bandwidth: 1 Gbit/s, latency: $<latency>}

use:
  security: {component: gsi, with: {users: physics}}
  storage: {component: gridftp, with: {servers: store, users: physics}}

jobs:
  expire:
    hosts: desk
    after: [security, storage]
    user: physics
    run: |
      set -e
      grid-proxy-init -verify
      sleep 11h 59m
      echo "seconds left: $(grid-proxy-info -timeleft)"
      globus-url-copy gsiftp://store.east/etc/hostname -
      sleep 2m
      if globus-url-copy gsiftp://store.east/etc/hostname -; then exit 1; fi
