# On a long path that loses packets, one TCP stream cannot fill the link, and GridFTP's parallel streams can.
#   vgrid sweep gridftp-streams.yaml --vary streams=1,2,4,8,16 --vary loss=0.1%,1% --repeat 5 -j 2
vgrid: 1
vars: {streams: 4, loss: 0.1%, megabytes: 40}
models: {network: flow}

sites:
  west: {hosts: {store: {cores: 4}}}
  east: {hosts: {node: {cores: 4}}}
links:
  wan: {between: [west, east], bandwidth: 100 Mbit/s, latency: 25 ms, loss: $<loss>}

services:
  gridftp:
    hosts: store
    run: |
      truncate --size $<megabytes>MB /srv/data &&
      exec globus-gridftp-server -p 2811 -aa -anonymous-user nobody -allow-disabled-login -disable-usage-stats
    env: &globus {GLOBUS_USAGE_OPTOUT: 1}
    ready: {port: 2811}

jobs:
  fetch:
    hosts: node
    after: gridftp
    env: *globus
    run: |
      start=$(date +%s%N) &&
      globus-url-copy -p $<streams> ftp://store.west:2811/srv/data file:///tmp/data &&
      echo "$(( $(stat -c %s /tmp/data) * 8000000 / ($(date +%s%N) - start) )) kbit/s"

metrics:
  throughput: {job: fetch, pattern: '(\d+) kbit/s', unit: kbit/s, better: higher}
