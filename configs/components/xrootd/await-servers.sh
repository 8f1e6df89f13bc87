#!/bin/sh
# Ends once the redirector offers every server.
set -eu
wanted=$(wc -l < /run/xrootd-servers)
until [ "$(xrdfs "$VGRID_HOST" locate '*' | grep -c ' Server ')" = "$wanted" ]; do
  sleep 1
done
