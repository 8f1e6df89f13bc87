# iperf3 on a link whose bandwidth follows a trace, and which other traffic shares for a while.
# Its report is logs/measure/ in the results.
vgrid: 1
models: {network: flow}

sites:
  west: {hosts: server}
  east: {hosts: client}
links:
  wan: {between: [west, east], bandwidth: 100 Mbit/s, latency: 5 ms}
traces:
  - {link: wan, set: bandwidth, file: busy-link.csv, repeat: true}
traffic:
  - {from: west, to: east, rate: 10 Mbit/s, at: 8 s, until: 16 s}

services:
  iperf: {hosts: server, run: iperf3 -s, ready: {port: 5201}}
jobs:
  measure: {hosts: client, after: iperf, run: iperf3 -c server --reverse --time 16 --interval 4}
