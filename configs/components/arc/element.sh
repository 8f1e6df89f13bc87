#!/bin/sh
# Writes arc.conf, and starts A-REX and its web service. Every user with a certificate runs as $ACCOUNT.
set -eu
# The element publishes the speed of its slowest node.
benchmark=$(echo "$SPEEDS" | sort -g | awk '{ printf "%d", 1000 * $1 + 1; exit }')
cat > /etc/arc.conf << END
[common]
hostname = $VGRID_HOST
[authgroup:users]
file = /etc/grid-security/grid-mapfile
[mapping]
map_to_user = users $ACCOUNT:$ACCOUNT
[lrms]
lrms = slurm main
slurm_use_sacct = no
slurm_wakeupperiod = 10
[arex]
sessiondir = /home/arc-sessions
logfile = /grid/work/arc/arex.log
wakeupperiod = 30
[arex/ws]
logfile = /grid/work/arc/ws.log
[arex/ws/jobs]
allowaccess = users
[arex/data-staging]
[infosys]
logfile = /grid/work/arc/infoprovider.log
[infosys/glue2]
[infosys/cluster]
benchmark = specint2000 $benchmark
[queue:main]
$SETTINGS
END
mkdir -p /home/arc-sessions /var/spool/arc/jobstatus /grid/work/arc
# Without this file, ARC computes for many minutes to find a prime of its own.
openssl genpkey -genparam -algorithm DH -pkeyopt group:ffdhe2048 -out /var/spool/arc/jobstatus/dhparam.pem
# Before it starts any program, ARC closes each descriptor up to the limit, one by one.
prlimit --pid $$ --nofile=512
# An element that finds its web service down tells clients that it is unwell.
/usr/share/arc/arc-arex-ws-start
exec /usr/share/arc/arc-arex-start --foreground
