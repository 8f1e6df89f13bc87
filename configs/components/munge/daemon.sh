#!/bin/sh
# Starts munged under its own account, unless another component has.
set -eu
exec 9> /run/lock/munge
flock 9
if [ ! -d /run/munge ]; then
  install -d -o munge -g munge /run/munge
  install -o munge -g munge -m 400 "$KEY" /run/munge/key
  setpriv --reuid munge --regid munge --init-groups munged --key-file /run/munge/key \
    --seed-file /run/munge/seed --log-file /run/munge/log 9>&-
fi
echo MUNGE is up
exec sleep infinity 9>&-
