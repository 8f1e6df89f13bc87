# The part of `mpi` that is MPICH's.
vgrid: 1
vars: {hosts: , clients: }

jobs:
  configure:
    hosts: [$<hosts>, $<clients>]
    needs: {mpich: /usr/bin/mpirun.mpich}
    env: {IMPLEMENTATION: mpich}
    files:
      /etc/mpich-hosts: {hosts: $<hosts>, as: "{name}:{cores}"}
      /usr/local/bin/mpirun: {from: mpiexec-mpich.sh}
      /usr/local/bin/mpiexec: {from: mpiexec-mpich.sh}
    run: {from: choose.sh}
