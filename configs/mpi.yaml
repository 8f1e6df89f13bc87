# 32 MPI ranks on eight four-core hosts in two sites, started by a plain mpirun.
# Try: --set implementation=mpich
vgrid: 1
vars: {implementation: openmpi, latency: 1 ms}

defaults: {cores: 4}
sites:
  west: {hosts: "node[1-4]"}
  east: {hosts: "node[5-8]"}
links:
  wan: {between: [west, east], bandwidth: 1 Gbit/s, latency: $<latency>}

use:
  mpi: {component: mpi, with: {implementation: $<implementation>}}

setup:
  build:
    needs: {lib$<implementation>-dev: /usr/include/x86_64-linux-gnu/$<implementation>/mpi.h}
    files: {/tmp/ring.c: {from: programs/ring.c}}
    run: mpicc.$<implementation> -O2 -o ring /tmp/ring.c

jobs:
  ring:
    hosts: node1
    after: mpi
    user: grid
    run: mpirun -np 32 /grid/setup/build/ring
