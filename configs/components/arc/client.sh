#!/bin/sh
# Adds $ELEMENT, under $ALIAS, to those that this host's ARC clients ask by default.
set -eu
exec 9> /run/lock/arc-client
flock 9
settings=/etc/arc/client.conf
if [ ! -e /run/arc-client ]; then
  : > /run/arc-client
  printf '%s\n' '[common]' 'brokername = FastestQueue' > $settings
fi
cat >> $settings << END
[computing/$ALIAS]
url = https://$ELEMENT:443/arex
infointerface = org.nordugrid.arcrest
submissioninterface = org.nordugrid.arcrest
default = yes
END
