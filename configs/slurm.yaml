# A Slurm cluster of 16 nodes in two sites: srun, a batch job, an MPI job, and a job that outlives its hour.
vgrid: 1
vars: {latency: 5 ms}

sites:
  west:
    hosts:
      head: {cores: 2}
      node[01-08]: {cores: 4, memory: 8 GiB}
  east:
    hosts:
      node[09-16]: {cores: 2, memory: 6 GiB}
links:
  wan: {between: [west, east], bandwidth: 1 Gbit/s, latency: $<latency>}

use:
  batch: {component: slurm, with: {controller: head, nodes: "node[01-16]"}}

setup:
  build:
    needs: {libopenmpi-dev: /usr/include/x86_64-linux-gnu/openmpi/mpi.h}
    files: {/tmp/ring.c: {from: programs/ring.c}}
    run: mpicc.openmpi -O2 -o ring /tmp/ring.c

x-user: &user {hosts: head, user: grid}
jobs:
  nodes:
    <<: *user
    after: batch
    run: sinfo --noheader --Node --format '%N %c %m %T'
  srun:
    <<: *user
    after: nodes
    run: srun --nodes 16 hostname
  sbatch:
    <<: *user
    after: srun
    run: cd && sbatch --quiet --wait --nodes 2 --wrap 'srun id -un' && cat slurm-*.out
  mpi:
    <<: *user
    after: sbatch
    run: srun --mpi=pmix --nodelist 'node[07-10]' --ntasks-per-node 2 /grid/setup/build/ring
  too-long:
    <<: *user
    after: mpi
    run: |
      ! srun --time 1:00:00 --job-name too-long sleep 2h && sleep 5 &&
      squeue --noheader --states all --name too-long --format '%T %M'
