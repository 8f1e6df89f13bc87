#!/bin/sh
# Ends once the collector knows every worker and the schedd.
set -eu
wanted=$(wc -l < /etc/condor/workers)
until [ "$(condor_status -autoformat Machine | sort -u | wc -l)" = "$wanted" ] &&
  [ -n "$(condor_status -schedd -autoformat Name)" ]; do
  sleep 1
done
