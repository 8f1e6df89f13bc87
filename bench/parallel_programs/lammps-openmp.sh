#!/bin/sh
# Usage: lammps-openmp.sh FOLDER. Runs conda-forge's LAMMPS, which was installed in that folder, on two threads.
set -eu
# It names a library by its full path, which a virtual host does not have if that is under /tmp or a home.
if [ ! -e "$1" ]; then
  mkdir -p "$(dirname "$1")"
  ln -s "$DATA/lammps-openmp" "$1"
fi
OMP_NUM_THREADS=2 exec "$DATA/lammps.sh" "$DATA/lammps-openmp/bin/lmp" -suffix omp
