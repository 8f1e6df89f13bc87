#!/bin/sh
# Runs a command in a network namespace whose interface `plug` leads to a second one, at 10.200.0.2, in which a script
# runs meanwhile. Usage: outside.sh SCRIPT COMMAND...
set -eu
[ -n "${IN_PRIVATE-}" ] || IN_PRIVATE=1 exec unshare -r --net --mount --pid --fork --kill-child --mount-proc "$0" "$@"
mount -t tmpfs tmpfs /run
ip netns add outside
ip link add plug type veth peer name eth0 netns outside
ip link set lo up
ip link set plug up
ip -n outside address add 10.200.0.2/8 dev eth0
ip -n outside link set eth0 up
ip netns exec outside sh -c "$1" &
shift
"$@"
