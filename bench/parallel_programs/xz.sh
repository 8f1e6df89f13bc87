#!/bin/sh
# Compresses a text on two threads. xz gives its own time only in whole seconds, so the shell takes it.
set -eu
start=$(date +%s%N)
xz -T2 -1 < "$DATA/text" > /dev/null
echo "seconds=$(($(date +%s%N) - start))e-9"
