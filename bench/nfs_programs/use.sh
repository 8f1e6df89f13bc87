#!/bin/bash
# Usage: use.sh FOLDER read|write|unpack. Prints the seconds that it takes.
set -e
cd "$1"
start=$EPOCHREALTIME
case $2 in
  read) dd if=large of=/dev/null bs=1M status=none ;;
  write) dd if=/dev/zero of=written bs=1M count=64 status=none ;;
  unpack) tar xf /tmp/small.tar ;;
esac
echo "$2 $start $EPOCHREALTIME"
