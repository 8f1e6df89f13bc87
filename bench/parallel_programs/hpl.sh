#!/bin/sh
# Usage: hpl.sh ORDER. Has hpcc's HPL solve one system of that order on two ranks.
set -eu

settings() {
  sed -e "6c $1" -e '8c 128' -e '11c 1' -e '12c 2' /usr/share/doc/hpcc/examples/_hpccinf.txt
}

# hpcc cannot leave out its other tests, and sizes them by the matrix. But it reads its settings twice for those
# and then once more for HPL. So the first two readings come from pipes that give a tiny matrix. Each pipe is
# replaced while hpcc has it open and is waiting for the text.
settings "$1" > third
mkfifo hpccinf.txt second
for next in second third; do
  # shellcheck disable=SC2094
  { mv "$next" hpccinf.txt && settings 128; } > hpccinf.txt
done &

$MPIRUN -x LD_PRELOAD="$DATA/hpcc_short_messages.so" hpcc
grep -q Success=1 hpccoutf.txt
# The report rounds times to 10 ms, so the time comes from the flop rate.
awk -v order="$1" '/^WR/ && $2 == order {print "seconds=" (2 / 3 * $2 + 1.5) * $2 * $2 / $7 / 1e9}' hpccoutf.txt
