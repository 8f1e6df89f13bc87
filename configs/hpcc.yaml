# The HPC Challenge benchmarks on Open MPI, in two sites. The report is hosts/w1.west/hpccoutf.txt in the results.
# Its network tests move some hundred megabytes for each rank, and every packet is simulated.
# Try 32 ranks on eight four-core hosts: --set hosts=4 --set cores=4
vgrid: 1
vars: {hosts: 1, cores: 1, order: 100, latency: 100 us}

defaults: {cores: $<cores>}
sites:
  west: {hosts: "w[1-$<hosts>]"}
  east: {hosts: "e[1-$<hosts>]"}
links:
  wan: {between: [west, east], bandwidth: 10 Gbit/s, latency: $<latency>}

use:
  mpi: {component: mpi}

jobs:
  hpcc:
    hosts: w1
    after: mpi
    user: grid
    needs: {hpcc: /usr/share/doc/hpcc/examples/_hpccinf.txt}
    run: |
      set -e
      # These lines hold the matrix's order, the block size, and the rows and columns of ranks.
      sed -e '6c $<order>' -e '8c 16' -e '11c $<cores>' -e '12c $<2 * hosts>' \
        /usr/share/doc/hpcc/examples/_hpccinf.txt > hpccinf.txt
      mpirun -np $<2 * hosts * cores> hpcc
      grep -E '^(Success|CommWorldProcs|HPL_time)=' hpccoutf.txt
