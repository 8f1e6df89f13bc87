#!/bin/sh
# Runs condor_master with the daemons of this host's roles.
set -eu
daemons=MASTER
[ "$VGRID_HOST" != "$MANAGER" ] || daemons="$daemons, COLLECTOR, NEGOTIATOR, SCHEDD"
! grep -qxF "$VGRID_HOST" /etc/condor/workers || daemons="$daemons, STARTD"
echo "DAEMON_LIST = $daemons" >> /etc/condor/condor_config.local
# The package's default asks for tokens.
rm -f /etc/condor/config.d/00-*

install -d -o condor -g condor /grid/work/condor /run/condor /run/lock/condor /var/spool/condor \
  /var/lib/condor/execute
# A root of unpacked packages lacks the links that their scripts would make.
[ -e /var/run ] || ln -s /run /var/run
[ -e /var/lock ] || ln -s /run/lock /var/lock
exec condor_master -f
