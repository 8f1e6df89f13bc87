#!/bin/sh
# Usage: lammps.sh COMMAND... Has the command, which starts LAMMPS, simulate liquid argon.
set -eu
"$@" -in "$DATA/argon.lammps" -log none > lammps.out
awk '/^Loop time of/ {print "seconds=" $4}' lammps.out
