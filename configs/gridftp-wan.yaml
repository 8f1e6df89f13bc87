# Moves a file between two sites with Debian's GridFTP, in parallel streams, and checks what arrived.
# Try: --set streams=1 --set loss=0.1%
vgrid: 1
vars: {streams: 4, megabytes: 20, latency: 25 ms, loss: 0%}

sites:
  ucsd:
    hosts:
      store: {cores: 8}
  uiuc:
    hosts:
      node: {cores: 4}
routers: [chicago]
links:
  west: {between: [ucsd, chicago], bandwidth: 1 Gbit/s, latency: $<latency>}
  east: {between: [chicago, uiuc], bandwidth: 100 Mbit/s, latency: 2 ms, loss: $<loss>}

services:
  gridftp:
    hosts: store
    run: globus-gridftp-server -p 2811 -aa -anonymous-user nobody -allow-disabled-login -disable-usage-stats
    env: &globus {GLOBUS_USAGE_OPTOUT: 1}
    ready: {port: 2811}

jobs:
  prepare:
    hosts: store
    run: |
      mkdir /srv/data && cd /srv/data &&
      head -c $<megabytes>MB /dev/urandom > data.bin && sha256sum data.bin > data.sha256
  fetch:
    hosts: node
    after: [gridftp, prepare]
    env: *globus
    run: globus-url-copy -p $<streams> ftp://store.ucsd:2811/srv/data/data.bin file:///tmp/
  verify:
    hosts: node
    after: fetch
    env: *globus
    run: |
      globus-url-copy ftp://store.ucsd:2811/srv/data/data.sha256 file:///grid/work/ &&
      cd /tmp && sha256sum --check /grid/work/data.sha256
