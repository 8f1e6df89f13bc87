# Strong scaling across a wide-area link: one problem, on more and more nodes in each of two sites.
#   vgrid sweep mpi-scaling.yaml --vary nodes=1,2,4,8 --vary latency="1 ms,50 ms" --repeat 5 -j 2
vgrid: 1
vars: {nodes: 2, latency: 1 ms, side: 4096, steps: 40}

sites:
  west: {hosts: "w[1-$<nodes>]"}
  east: {hosts: "e[1-$<nodes>]"}
links:
  wan: {between: [west, east], bandwidth: 1 Gbit/s, latency: $<latency>}

use:
  mpi: {component: mpi}

setup:
  build:
    needs: {libopenmpi-dev: /usr/include/x86_64-linux-gnu/openmpi/mpi.h}
    files: {/tmp/heat.c: {from: programs/heat.c}}
    run: mpicc.openmpi -O2 -o heat /tmp/heat.c

jobs:
  heat:
    hosts: w1
    after: mpi
    user: grid
    run: mpirun -np $<2 * nodes> /grid/setup/build/heat $<side> $<steps>

metrics:
  solve: {job: heat, pattern: 'solved it in (\S+) s', unit: s}
