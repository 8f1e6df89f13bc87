# A grid of two Slurm sites behind NorduGrid ARC. The client's broker sends a job to the faster site, which stages
# its input from a GridFTP server. Try: --set state=down
vgrid: 1
vars: {state: up}
models: {cpu: fixed, network: flow}

sites:
  lund: {hosts: {gate: {}, node: {cores: 4}}}
  oslo: {hosts: {gate: {}, node: {cores: 4, speed: 2x}}}
  home: {hosts: [desk, store]}
links:
  sweden: {between: [home, lund], bandwidth: 100 Mbit/s, latency: 5 ms}
  norway: {between: [home, oslo], bandwidth: 100 Mbit/s, latency: 10 ms}

use:
  lund: {component: arc, with: {element: gate.lund, nodes: node.lund, clients: desk}}
  oslo: {component: arc, with: {element: gate.oslo, nodes: node.oslo, clients: desk}}
  storage: {component: gridftp, with: {servers: store, clients: desk}}

events:
  - {after: [lund, oslo], link: norway, set: {state: $<state>}}

jobs:
  publish: {hosts: store, run: seq 1000000 > /srv/numbers}
  submit:
    hosts: desk
    after: [lund, oslo, storage, publish]
    user: grid
    timeout: 20 min
    files:
      count.sh: |
        #!/bin/sh
        echo "$(hostname) counted $(wc -l < numbers) lines"
      job.xrsl: |
        &(executable = "count.sh")(stdout = "out")
         (inputfiles = ("numbers" "gsiftp://store.home/srv/numbers"))
    run: |
      set -e
      arcproxy && sleep 1
      arcsub --broker Benchmark:specint2000 job.xrsl
      until arcstat --all 2> /dev/null | grep -Eq 'State: (Finished|Failed)'; do sleep 10; done
      arcget --all --dir fetched && cat fetched/*/out
