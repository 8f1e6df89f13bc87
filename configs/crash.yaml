# A node of a Slurm cluster crashes under a job. Slurm notices, requeues the job and runs it on the other node.
# The first node is rebooted later, and comes back into service.
vgrid: 1

sites:
  west: {hosts: [head, node1]}
  east: {hosts: node2}
links:
  wan: {between: [west, east], bandwidth: 1 Gbit/s, latency: 5 ms}
events:
  - {at: 1 min, hosts: node1, set: {state: down}}
  - {at: 15 min, hosts: node1, set: {state: up}}

use:
  batch: {component: slurm, with: {controller: head, nodes: "node[1-2]"}}

jobs:
  submit:
    hosts: head
    after: batch
    user: grid
    files:
      work.sh: |
        #!/bin/sh
        echo "start ${SLURM_RESTART_COUNT:-0} on $(hostname) at $(date +%T)"
        sleep 5m
        echo "done on $(hostname)"
    run: sbatch --quiet --wait --open-mode append --output /grid/shared/work.out work.sh && cat /grid/shared/work.out
  later:
    hosts: head
    after: submit
    at: 20 min
    user: grid
    run: srun --nodes 2 hostname | sort
