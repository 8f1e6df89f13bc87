#!/bin/sh
# Runs slurmd under the name that nodes.conf gives this host.
set -eu
mkdir -p /var/spool/slurmd
line=$(grep -F " NodeHostname=$VGRID_HOST " "$NODES")
name=${line%% *}
exec slurmd -D -N "${name#*=}"
