#!/bin/sh
# Completes the cluster's slurm.conf in $FOLDER, and chooses the host's default cluster.
# That is the one of which it is the controller or a node, or else the first by name.
set -eu
cd "$FOLDER"

# A job that names no memory gets a share for each core that every node can give.
share=
is_member=
[ "$CONTROLLER" != "$VGRID_HOST" ] || is_member=yes
while read -r _ host cores memory _; do
  offered=$((${memory#*=} / ${cores#*=}))
  [ "${share:=$offered}" -le "$offered" ] || share=$offered
  [ "${host#*=}" != "$VGRID_HOST" ] || is_member=yes
done < nodes.conf

{
  printf '%s\n' "ClusterName=$CLUSTER" "SlurmctldHost=$CONTROLLER" "Include $FOLDER/nodes.conf" "DefMemPerCPU=$share"
  default=' Default=YES'
  while read -r partition; do
    printf '%s\n' "PartitionName=$partition$default"
    default=
  done << END
$PARTITIONS
END
  [ ! -e accounting.conf ] || cat accounting.conf
  if [ "$SCHEDULER" = fifo ]; then
    printf '%s\n' SchedulerType=sched/builtin PriorityType=priority/basic
  elif [ -e accounting.conf ]; then
    printf '%s\n' PriorityType=priority/multifactor PriorityWeightFairshare=100000 PriorityWeightAge=1000
  fi
  printf '%s\n' "$SETTINGS"
} >> slurm.conf

exec 9> /run/lock/slurm-conf
flock 9
if [ -n "$is_member" ]; then
  : > /run/lock/slurm-member
  ln -sf "$FOLDER/slurm.conf" /etc/slurm/slurm.conf
elif [ ! -e /run/lock/slurm-member ]; then
  set -- /etc/slurm/*/slurm.conf
  ln -sf "$1" /etc/slurm/slurm.conf
fi
