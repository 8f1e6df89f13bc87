# GridFTP servers with GSI. After grid-proxy-init, a user copies with globus-url-copy and gsiftp://HOST/PATH.
vgrid: 1
vars:
  servers:
  clients: all
  users: grid
  port: 2811
  settings: []
accepts:
  port: "[0-9]{1,5}"

use:
  gsi: {component: gsi, with: {hosts: [$<servers>, $<clients>], users: $<users>}}

services:
  server:
    hosts: $<servers>
    after: gsi
    needs:
      globus-gridftp-server-progs: /usr/sbin/globus-gridftp-server
      globus-gass-copy-progs: /usr/bin/globus-url-copy
    files:
      /etc/gridftp-$<full_name>.conf:
        - port $<port>
        - disable_usage_stats 1
        - log_level ERROR,WARN
        - log_transfer /grid/work/gridftp-transfers.log
        - $<settings>
    run: [globus-gridftp-server, -daemon, -c, /etc/gridftp-$<full_name>.conf]
    ready: {port: $<port>}
