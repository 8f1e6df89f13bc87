#!/bin/sh
# Takes the arguments of ssh, and runs the last one as a command inside $ROOT.
shift $(($# - 1))
exec chroot "$ROOT" /bin/sh -c "$1"
