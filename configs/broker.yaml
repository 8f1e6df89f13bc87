# A broker places a parameter sweep on three unlike sites, under a deadline and a budget. The fast site is dear, and
# others keep taking most of it. This sweep draws the cost of each policy against its completion time:
#   vgrid sweep broker.yaml --vary policy=round-robin,cheapest,fastest,forecast --repeat 3 -j 2
vgrid: 1
vars: {policy: forecast, tasks: 24, deadline: 120 s, budget: 0.2, broker: programs/broker.py}
models: {network: flow}

sites:
  campus:
    hosts: {worker: {cores: 2, speed: 0.1 Gflop/s, price: {core_hour: 0.5}, power: {idle: 60 W, full: 100 W}}}
  centre:
    hosts: {worker: {cores: 2, speed: 0.2 Gflop/s, price: {core_hour: 2}, power: {idle: 90 W, full: 160 W}}}
  cloud:
    hosts: {worker: {cores: 2, speed: 0.4 Gflop/s, price: {core_hour: 8}, power: {idle: 120 W, full: 250 W}}}
  home: {hosts: desk}
links:
  near: {between: [home, campus], bandwidth: 1 Gbit/s, latency: 1 ms}
  national: {between: [home, centre], bandwidth: 1 Gbit/s, latency: 10 ms}
  far: {between: [home, cloud], bandwidth: 100 Mbit/s, latency: 40 ms, price: {gigabyte: 0.09}}

traces:
  - {hosts: worker.cloud, set: load, file: cloud-load.csv, repeat: 80 s}

use:
  ssh: {component: ssh}
  monitors: {component: nws, with: {server: desk, hosts: &workers [campus, centre, cloud], period: 5 s, probe: 16 KiB}}

setup:
  build:
    needs: {gcc: /usr/bin/gcc}
    files: {/tmp/logistic.c: {from: programs/logistic.c}}
    run: gcc -O2 -o logistic /tmp/logistic.c

jobs:
  sweep:
    hosts: desk
    after: [ssh, monitors]
    at: 20 s
    user: grid
    files:
      broker.py: {from: $<broker>}
      sites: {hosts: *workers, as: "{name} {cores} {speed} {core_hour}"}
    run: /usr/bin/python3 broker.py $<policy> $<tasks> $<deadline / 1s> $<budget> /grid/setup/build/logistic

metrics:
  completion: {job: sweep}
  done: {job: sweep, pattern: '^(\d+) tasks done', better: higher}
