#!/bin/sh
# Has GROMACS simulate a box of water on two threads.
set -eu
gmx mdrun -nt 2 -s "$DATA/water.tpr" -noconfout > gromacs.out 2>&1 || { cat gromacs.out >&2; exit 1; }
awk '$1 == "Time:" {print "seconds=" $3}' md.log
