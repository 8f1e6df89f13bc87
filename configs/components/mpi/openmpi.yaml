# The part of `mpi` that is Open MPI's.
vgrid: 1
vars: {hosts: , clients: }

jobs:
  configure:
    hosts: [$<hosts>, $<clients>]
    needs: {openmpi-bin: /usr/bin/mpirun.openmpi}
    env: {IMPLEMENTATION: openmpi}
    files:
      /etc/openmpi/openmpi-default-hostfile: {hosts: $<hosts>, as: "{name} slots={cores}"}
    run: {from: choose.sh}
