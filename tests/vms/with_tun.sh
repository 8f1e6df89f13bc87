#!/bin/sh
# Runs a command as nobody, with a /dev/net/tun of the given mode that only it sees. Usage: with_tun.sh MODE COMMAND...
set -eu
[ -n "${IN_PRIVATE-}" ] || IN_PRIVATE=1 exec unshare --mount "$0" "$@"
mount -t tmpfs -o mode=755 tmpfs /dev/net
mknod -m "$1" /dev/net/tun c 10 200
shift
XDG_CACHE_HOME=$PWD/cache exec setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
