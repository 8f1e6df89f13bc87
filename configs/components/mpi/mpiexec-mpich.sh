#!/bin/sh
# Stands in for mpirun and mpiexec, as MPICH has no default list of hosts. Within a Slurm job, Slurm's list counts.
[ -n "${SLURM_JOB_ID-}" ] || export HYDRA_HOST_FILE="${HYDRA_HOST_FILE-/etc/mpich-hosts}"
export LD_PRELOAD="/usr/local/lib/mpich-finalize.so${LD_PRELOAD:+:$LD_PRELOAD}"
exec /usr/bin/mpiexec.mpich "$@"
