#!/bin/sh
# Makes mpirun, mpicc and their like mean $IMPLEMENTATION on this host.
set -eu
for program in mpirun mpiexec mpicc mpicxx mpif77 mpif90 mpifort; do
  ln -sf "/usr/bin/$program.$IMPLEMENTATION" /etc/alternatives/$program
done
if [ "$IMPLEMENTATION" = mpich ]; then
  cp "$PRELOAD" /usr/local/lib/mpich-finalize.so
  exit
fi
{
  # Debian's file ends without a newline, and turns off the one way to make one-sided calls over TCP.
  printf '\nosc = ^ucx\n'
  # Open MPI drops the site from a host's name, but two sites may have hosts of the same short name.
  if cut -d. -f1 /etc/openmpi/openmpi-default-hostfile | sort | uniq -d | grep -q .; then
    echo 'orte_keep_fqdn_hostnames = true'
  fi
} >> /etc/openmpi/openmpi-mca-params.conf
