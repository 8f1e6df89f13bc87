# The part of `mpi` that is MPICH's.
vgrid: 1
vars: {hosts: , clients: }

setup:
  finalize:
    needs: {gcc: /usr/bin/gcc}
    files: {/tmp/finalize.c: {from: mpich-finalize.c}}
    run: gcc -O2 -shared -fPIC -D_GNU_SOURCE -o finalize.so /tmp/finalize.c

jobs:
  configure:
    hosts: [$<hosts>, $<clients>]
    needs: {mpich: /usr/bin/mpirun.mpich}
    env: {IMPLEMENTATION: mpich, PRELOAD: /grid/setup/$<full_name>.finalize/finalize.so}
    files:
      /etc/mpich-hosts: {hosts: $<hosts>, as: "{name}:{cores}"}
      /usr/local/bin/mpirun: {from: mpiexec-mpich.sh}
      /usr/local/bin/mpiexec: {from: mpiexec-mpich.sh}
    run: {from: choose.sh}
