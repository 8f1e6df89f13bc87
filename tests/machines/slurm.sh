#!/bin/sh
# Usage: slurm.sh FOLDER DAEMON...
# Starts munge and Slurm's daemons on a test machine. FOLDER, which all of them see, holds the key.
set -eu
folder=$1
shift
mount -t tmpfs own /etc/slurm
echo CgroupPlugin=cgroup/v1 > /etc/slurm/cgroup.conf
cp "$folder/slurm.conf" /etc/slurm
mkdir /run/munge /var/spool/slurmd /var/spool/slurmctld
munged --force --key-file "$folder/munge.key" --seed-file /run/munge/seed --log-file /run/munge/log
for daemon in "$@"; do "$daemon"; done
