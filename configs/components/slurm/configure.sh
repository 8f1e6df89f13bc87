#!/bin/sh
# Completes slurm.conf.
set -eu

# A job that names no memory gets a share for each core that every node can give.
share=
while read -r _ _ cores memory _; do
  offered=$((${memory#*=} / ${cores#*=}))
  [ "${share:=$offered}" -le "$offered" ] || share=$offered
done < /etc/slurm/nodes.conf

[ "$SCHEDULER" != fifo ] || SCHEDULER=builtin
printf '%s\n' "DefMemPerCPU=$share" "SchedulerType=sched/$SCHEDULER" "$SETTINGS" >> /etc/slurm/slurm.conf
