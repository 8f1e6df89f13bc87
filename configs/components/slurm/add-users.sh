#!/bin/sh
# Enters $CLUSTER and $USERS into the database. Each user has one share, or as many as $SHARES gives as USER=N.
set -eu
export SLURM_CONF="/run/slurm-$VGRID_JOB.conf"
printf '%s\n' "ClusterName=$CLUSTER" SlurmctldHost=localhost SlurmUser=slurm \
  AccountingStorageType=accounting_storage/slurmdbd > "$SLURM_CONF"
exec 9> /run/lock/slurmdbd-users
flock 9

sacctmgr -i add cluster "$CLUSTER"
sacctmgr -i add account users Cluster="$CLUSTER"
for user in $USERS; do
  sacctmgr -i add user "$user" Account=users Cluster="$CLUSTER"
done
for share in $SHARES; do
  sacctmgr -i modify user "${share%=*}" Cluster="$CLUSTER" set FairShare="${share#*=}"
done
