#!/bin/sh
# Ends once every node has registered.
set -eu
while :; do
  states=$(sinfo --noheader --format %T | sort -u)
  case $states in
    idle) exit 0 ;;
    *inval* | *drain*) sinfo --list-reasons >&2; exit 1 ;;
  esac
  sleep 0.5
done
