#!/bin/sh
# Makes an archive of 1,000 files of 4 KiB, and brings the programs into memory.
set -e
mkdir /tmp/small
cd /tmp/small
head -c 4096000 /dev/zero | split -b 4096 -a 3
tar cf ../small.tar -C .. small
dd --version > /dev/null
