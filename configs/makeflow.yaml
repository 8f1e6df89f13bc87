# Makeflow runs a workflow on Work Queue, which sends each worker the input once.
vgrid: 1
models: {network: flow}

sites:
  west: {hosts: [head, node1]}
  east: {hosts: node2}
links:
  wan: {between: [west, east], bandwidth: 20 Mbit/s, latency: 20 ms}

use:
  queue: {component: work-queue, with: {manager: head, workers: "node[1-2]"}}

jobs:
  workflow:
    hosts: head
    after: queue
    user: grid
    run: |
      set -e
      head -c 10MB /dev/zero > input
      for part in 1 2 3 4 5 6; do
        printf 'part%s: input\n\tsleep 10; echo "`hostname` `wc -c < input`" > part%s\n\n' $part $part
      done > Makeflow
      makeflow -T wq Makeflow >&2
      cat part?
