#!/bin/sh
# Runs one member. It keeps its data through a reboot.
set -eu
while read -r flag; do
  [ -z "$flag" ] || set -- "$@" "$flag"
done < /etc/etcd/flags
exec etcd --name "$VGRID_HOST" --data-dir /var/lib/etcd/grid \
  --listen-peer-urls http://0.0.0.0:2380 --initial-advertise-peer-urls "http://$VGRID_HOST:2380" \
  --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls "http://$VGRID_HOST:2379" \
  --initial-cluster "$(sed 's|.*|&=http://&:2380|' /etc/etcd/members | paste -s -d ,)" "$@"
