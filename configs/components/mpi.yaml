# Open MPI or MPICH, launched through ssh. A plain `mpirun -np N PROGRAM` fills the hosts' cores in order.
vgrid: 1
vars:
  hosts: all
  clients: $<hosts>
  users: grid
  implementation: openmpi
accepts:
  implementation: [openmpi, mpich]

use:
  ssh: {component: ssh, with: {hosts: [$<hosts>, $<clients>], users: $<users>}}
  $<implementation>: {component: ./mpi/$<implementation>.yaml, with: {hosts: $<hosts>, clients: $<clients>}}
