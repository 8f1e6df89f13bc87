# NetPIPE on Open MPI measures the path between two sites. Its table, of bytes, Mibit/s and seconds one way, is
# hosts/w.west/np.out in the results.
vgrid: 1
vars: {latency: 2 ms, bandwidth: 20 Mbit/s, largest: 524288}

sites:
  west: {hosts: w}
  east: {hosts: e}
links:
  wan: {between: [west, east], bandwidth: $<bandwidth>, latency: $<latency>}

use:
  mpi: {component: mpi}

jobs:
  netpipe:
    hosts: w
    after: mpi
    user: grid
    needs: {netpipe-openmpi: /usr/bin/NPopenmpi}
    run: mpirun -np 2 NPopenmpi -n 2 -p 0 -u $<largest> -o np.out
