#!/bin/sh
# Runs MariaDB and slurmdbd. Where another cluster has started them already, this only waits.
set -eu
exec 9> /run/lock/slurmdbd
flock -n 9 || exec sleep infinity

data=/var/spool/slurm-database
[ -d $data ] || cp -R "$EMPTY" $data
mkdir -p /run/mysqld
mariadbd --defaults-file="$FOLDER/mariadb.cnf" --datadir=$data 9>&- &
until [ -S /run/mysqld/mysqld.sock ]; do
  kill -0 $!
  sleep 0.1
done

# slurmdbd looks for its settings beside slurm.conf.
chown slurm "$FOLDER/slurmdbd.conf"
chmod 600 "$FOLDER/slurmdbd.conf"
SLURM_CONF=$FOLDER/slurm.conf exec slurmdbd -D
