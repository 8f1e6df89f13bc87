#!/bin/sh
# Makes mpirun, mpicc and their like mean $IMPLEMENTATION on this host.
set -eu
for program in mpirun mpiexec mpicc mpicxx mpif77 mpif90 mpifort; do
  ln -sf "/usr/bin/$program.$IMPLEMENTATION" /etc/alternatives/$program
done
# Two sites may have hosts of the same short name.
[ "$IMPLEMENTATION" != openmpi ] || echo 'orte_keep_fqdn_hostnames = true' >> /etc/openmpi/openmpi-mca-params.conf
